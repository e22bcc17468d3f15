"""Streams that take turns with the null stream, as those of `hipStreamCreate` do. Torch's own never do."""

from typing import Any

import torch

handles: set[int] = set()
_busy: set[int] = set()
"""Those that have had work since the null stream last had any."""


def is_needed() -> bool:
    return bool(handles or _busy)


def before_work(stream: int) -> None:
    if stream in handles:
        _busy.add(stream)
        torch_stream(stream).wait_stream(torch_stream(0))
    while stream == 0 and _busy:
        torch_stream(0).wait_stream(torch_stream(_busy.pop()))


def torch_stream(handle: int) -> Any:
    return torch.cuda.ExternalStream(handle) if handle else torch.cuda.default_stream()

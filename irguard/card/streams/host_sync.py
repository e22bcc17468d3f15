"""`host-sync`: a wrapper that waits for the GPU, which it cannot do while a graph is being captured."""

import contextlib
from collections.abc import Callable, Iterator

import torch

from irguard.card.patching import patched
from irguard.card.streams import calls
from irguard.model import Finding, Kind

Caller = Callable[[], tuple[str | None, int | None]]


@contextlib.contextmanager
def as_if_captured(caller: Caller, found: list[Finding]) -> Iterator[None]:
    """On the virtual GPU. The wrapper is told that it is being captured, and each of its waits is added to `found`."""

    def note(what: str) -> None:
        rule = "the case is capturable, and a graph capture refuses any wait for the GPU"
        finding = Finding(Kind.HOST_SYNC, f"the wrapper {what}\n{rule}", *caller())
        if all((each.file, each.line) != (finding.file, finding.line) for each in found):
            found.append(finding)

    with patched(torch.cuda, is_current_stream_capturing=lambda: True), patched(calls, on_wait=note):
        yield

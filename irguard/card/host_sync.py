"""`host-sync`: a wrapper that waits for the GPU, which it cannot do while a graph is being captured."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import torch

from irguard.card import virtual
from irguard.card.operators import Intercepting
from irguard.card.patching import in_every_thread, patched
from irguard.card.tape import tensors_in
from irguard.model import Finding, Kind

Caller = Callable[[], tuple[str | None, int | None]]

aten = torch.ops.aten
_INDEXING = (aten.index, aten.index_put_, aten.index_put)


@contextlib.contextmanager
def as_if_captured(caller: Caller, found: list[Finding]) -> Iterator[None]:
    """On the virtual GPU. The wrapper is told that it is being captured, and each of its waits is added to `found`."""

    def note(what: str) -> None:
        rule = "the case is capturable, and a graph capture refuses any wait for the GPU"
        finding = Finding(Kind.HOST_SYNC, f"the wrapper {what}\n{rule}", *caller())
        if all((each.file, each.line) != (finding.file, finding.line) for each in found):
            found.append(finding)

    def waiting(*args: Any, **kwargs: Any) -> None:
        note("waits for the GPU, as `synchronize` and `tolist` do")

    def operate(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if any(map(virtual.is_placed, tensors_in(args))) and (what := _read_by(op, args, kwargs)):
            note(what)
        return op(*args, **kwargs)

    with (
        patched(torch.cuda, synchronize=waiting, is_current_stream_capturing=lambda: True),
        patched(torch.cuda.Stream, synchronize=waiting),
        patched(torch.cuda.Event, synchronize=waiting),
        in_every_thread(lambda: Intercepting(operate)),
    ):
        yield


def _read_by(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> str | None:
    packet = op.overloadpacket
    if torch.Tag.data_dependent_output in op.tags:
        return "reads a value from the GPU, as `.item()` and `if tensor:` do"
    if packet in _INDEXING:
        is_masked = any(index.dtype == torch.bool for index in tensors_in(args[1]))
        is_fill = packet is not aten.index and args[2].numel() == 1
        return "indexes by a mask, whose count only the GPU knows" if is_masked and not is_fill else None
    if torch.Tag.dynamic_output_shape in op.tags and kwargs.get("output_size") is None:
        return f"calls `{packet.__name__}`, the size of whose result only the GPU knows"
    to_host = packet is aten._to_copy and not virtual.makes_device_tensors()
    blocks = packet is aten.copy_ and not virtual.is_placed(args[0]) and not any(args[2:])
    return "copies a tensor to the host" if to_host or blocks else None

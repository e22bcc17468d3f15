"""Puts torch's operations, and Python's reads of tensors, in the order of the streams."""

from collections.abc import Callable
from typing import Any, TypeVar

import torch

from irguard.card import placement
from irguard.card.operators import COPIES, UNINITIALIZED, traits_of
from irguard.card.streams import accesses
from irguard.card.streams.accesses import Elements, StreamAccess
from irguard.card.streams.callers import callers
from irguard.card.streams.order import HOST
from irguard.card.streams.races import StreamRaces
from irguard.card.tape import TensorRef, is_plain, tensors_in

T = TypeVar("T")


def watched(
    races: StreamRaces,
    op: Any,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    stream: int,
    flush: Callable[[int], None],
    run: Callable[[Any, tuple[Any, ...], dict[str, Any]], T],
) -> T:
    """Have `run` do the operation, and note what it touched and allocated. `flush` runs a stream's queued launches."""
    operands = tensors_in((args, kwargs) if kwargs else args)
    placed, to_device = list(filter(placement.is_on_device, operands)), placement.makes_device_tensors()
    on_device = to_device or bool(placed)
    shared = placed
    if len(placed) < len(operands) and (not on_device or op.overloadpacket in COPIES):
        shared = [*placed, *filter(placement.is_pinned, operands)]
    if not shared and not on_device:
        return run(op, args, kwargs)
    if any(map(placement.is_placed, placed)):
        flush(stream)  # they may write the indices, and the old bytes, that are copied below
    work = races.order.issue(stream if on_device else HOST, traits_of(op).title, callers())
    touched = accesses.to_operands(op, args, kwargs, list(filter(is_plain, shared)))
    old = races.old_bytes(work, [access.storage for access in touched if access.writes])
    result = run(op, args, kwargs)
    if to_device or kwargs.get("non_blocking"):
        for tensor in _new_in(result, operands):
            storage = tensor.untyped_storage()
            if to_device:
                races.allocated(storage, stream)
            if op.overloadpacket not in UNINITIALIZED:
                touched.append(StreamAccess(storage, Elements.of(tensor), writes=True))
    races.note([(work, touched)], old)
    return result


def note_read(races: StreamRaces, tensor: torch.Tensor, stream: int, title: str) -> None:
    """For a read that is no operation, as by `tolist`."""
    work = races.order.issue(stream if placement.is_on_device(tensor) else HOST, title, callers())
    races.note([(work, [StreamAccess(tensor.untyped_storage(), Elements.of(tensor), writes=False)])], {})


def note_replayed(races: StreamRaces, title: str, stream: int, written: list[TensorRef]) -> None:
    """An operation of a graph has put its results where it did the last time."""
    work = races.order.issue(stream, title, callers())
    races.note([(work, [StreamAccess(ref.storage, Elements.of(ref.tensor()), writes=True) for ref in written])], {})


def _new_in(result: Any, operands: list[torch.Tensor]) -> list[torch.Tensor]:
    found = [each for each in tensors_in(result) if is_plain(each)]
    known = {operand.untyped_storage()._cdata for operand in operands if is_plain(operand)} if found else ()
    return [tensor for tensor in found if tensor.untyped_storage()._cdata not in known]

"""Puts torch's operations, and Python's reads of tensors, in the order of the streams."""

from collections.abc import Callable
from typing import Any, TypeVar

import torch

from irguard.card import placement
from irguard.card.operators import COPIES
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
    plain = [(tensor, tensor.untyped_storage()) for tensor in operands if is_plain(tensor)]
    if shared := [(tensor, storage) for tensor, storage in plain if placement.holds(storage)]:
        flush(stream)  # its launches may write the indices, and the old bytes, that are copied below
    to_device = placement.makes_device_tensors()
    on_device = to_device or any(map(placement.is_on_device, operands))
    if len(shared) < len(plain):
        reaches_pinned = not on_device or op.overloadpacket in COPIES
        shared = [(tensor, storage) for tensor, storage in plain if _is_shared(tensor, reaches_pinned)]
    if not shared and not on_device:
        return run(op, args, kwargs)
    use = accesses.use_of(op)
    work = races.order.issue(stream if on_device else HOST, use.title, callers())
    touched = accesses.to_operands(use, op, args, kwargs, shared)
    old = races.old_bytes(work, [it.storage for it in touched if it.writes]) if use.is_mutating else {}
    result = run(op, args, kwargs)
    if to_device or kwargs.get("non_blocking"):
        known = [storage for _, storage in plain]
        for tensor in tensors_in(result):
            if is_plain(tensor) and (storage := tensor.untyped_storage()) not in known:
                if to_device:
                    races.allocated(storage, stream)
                if use.writes_results:
                    touched.append(StreamAccess(storage, Elements.of(tensor), True))
    races.note([(work, touched)], old)
    return result


def note_arithmetic(
    races: StreamRaces, title: str, stream: int, operands: list[tuple[torch.Tensor, torch.UntypedStorage]], result: Any
) -> None:
    """As `watched`, once an operation has read all of these tensors, which are on the card, and made one there."""
    touched = [StreamAccess(storage, Elements.of(tensor), False) for tensor, storage in operands]
    if is_plain(result) and (made := result.untyped_storage()) not in [storage for _, storage in operands]:
        races.allocated(made, stream)
        touched.append(StreamAccess(made, Elements.of(result), True))
    stack = races.callers_of_backward if placement.places_by_operands() else callers()
    races.note([(races.order.issue(stream, title, stack), touched)], {})


def note_read(races: StreamRaces, tensor: torch.Tensor, stream: int, title: str) -> None:
    """For a read that is no operation, as by `tolist`."""
    work = races.order.issue(stream if placement.is_on_device(tensor) else HOST, title, callers())
    races.note([(work, [StreamAccess(tensor.untyped_storage(), Elements.of(tensor), writes=False)])], {})


def note_replayed(races: StreamRaces, title: str, stream: int, written: list[TensorRef]) -> None:
    """An operation of a graph has put its results where it did the last time."""
    work = races.order.issue(stream, title, callers())
    races.note([(work, [StreamAccess(ref.storage, Elements.of(ref.tensor()), writes=True) for ref in written])], {})


def _is_shared(tensor: torch.Tensor, reaches_pinned: bool) -> bool:
    """Whether the card's streams can meet in its memory."""
    return placement.is_on_device(tensor) or (reaches_pinned and placement.is_pinned(tensor))

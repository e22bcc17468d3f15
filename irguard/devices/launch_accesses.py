"""Tells the card's streams what each launch touched."""

from collections.abc import Callable, Iterator

import torch

from irguard.analysis.dependence import flag_reads
from irguard.card import storage_index
from irguard.card.streams.accesses import StreamAccess
from irguard.emulator.memory import pointees
from irguard.emulator.memory.footprint import Footprint
from irguard.emulator.memory.storage import GlobalMemory, Mapping
from irguard.kernel.decoded import Kernel
from irguard.kernel.operations import PLAIN, MemoryOperation
from irguard.model import Launch
from irguard.model.byte_runs import ByteRuns
from irguard.model.views import View


def accesses_of(launch: Launch, kernel: Kernel, footprint: Footprint, memory: GlobalMemory) -> list[StreamAccess]:
    """Whether an access is atomic, or reads a flag, is told for each tensor, and not for each byte."""

    def reached(chosen: Callable[[Kernel], Iterator[MemoryOperation]]) -> pointees.MappingSet:
        return pointees.accessible([(kernel, launch)], memory, chosen)

    atomic, flags = reached(_coherent), reached(_flag_reads)
    found = []
    for mapping, touch in footprint:
        if (storage := _storage_of(mapping)) is not None:
            start = storage.data_ptr()
            extents = _arguments_in(storage, launch) if touch.bytes is None else [touch.bytes]
            shift = 0 if touch.bytes is None else mapping.region.address - start
            kind = touch.writes, mapping in atomic, mapping in flags and not touch.writes
            found += [StreamAccess(storage, ByteRuns(it.starts + shift, it.ends + shift), *kind) for it in extents]
    return found


def written_arguments(launch: Launch, kernel: Kernel, memory: GlobalMemory) -> list[torch.UntypedStorage]:
    written = pointees.accessible([(kernel, launch)], memory, pointees.writes)
    storages = () if written.is_everything else map(_storage_of, written)
    return [storage for storage in storages if storage is not None]


def _storage_of(mapping: Mapping) -> torch.UntypedStorage | None:
    return storage_index.reachable(mapping.region.address)


def _arguments_in(storage: torch.UntypedStorage, launch: Launch) -> list[ByteRuns]:
    start, size = storage.data_ptr(), storage.nbytes()
    views = [view for view in launch.views if 0 <= view.address - start < size]
    return [ByteRuns.of_view(view, start) for view in views or [View(start, "", 1, (size,), (1,), frozenset())]]


def _coherent(kernel: Kernel) -> Iterator[MemoryOperation]:
    return (operation for operation in pointees.accesses(kernel) if operation.sync != PLAIN)


def _flag_reads(kernel: Kernel) -> Iterator[MemoryOperation]:
    return (operation for operation in _coherent(kernel) if operation in flag_reads(kernel))

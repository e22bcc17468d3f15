"""The latest accesses to each cell of memory.

A cell remembers its last writer, and two of its readers and two of its atomics, from different workgroups where there
is a choice.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from irguard.emulator.memory.access import Access
from irguard.emulator.memory.storage import Lds, Storage
from irguard.kernel.arrays import Array
from irguard.sanitizers.races.stamps import TIME_SHIFT, AccessMode, CellTables, stamp, to_rows, wave_of

# The names of the tables. A finding calls an access by the last word of its table's name.
WRITER = "write"
CHANGING_WRITER = "changing write"
"""The last writer that did not store the bytes already there. Only the second pass keeps it."""
READERS = ("read", "earlier read")
ATOMICS = ("atomic", "earlier atomic")
_DEFERRED_READS = 64
Floor = Callable[[Access], int]


@dataclass(eq=False)
class TimedAccess:
    """An access that is being checked."""

    access: Access
    tables: CellTables
    batch_waves: Array
    time: int
    mode: AccessMode
    floor: int
    """Stamps up to this are ordered before it."""

    @cached_property
    def waves(self) -> Array:
        return to_rows(self.access, self.batch_waves, self.batch_waves)

    @cached_property
    def stamps(self) -> Array:
        return stamp(self.time, self.waves, self.mode)

    def is_after(self, floor: int) -> bool:
        return self.time << TIME_SHIFT > floor

    def cells(self) -> Array:
        return self.tables.cells(self.access, self.batch_waves)

    def cell_bytes(self, data: Array, places: Array) -> Array:
        """From bytes for each lane to those of some of the cells, as a row of words for each."""
        cell = self.tables.cell
        by_cell = to_rows(self.access, self.batch_waves, data).reshape(-1, cell)
        return by_cell.take(places, axis=0).view(f"u{min(cell, 8)}")

    def has_same_value(self, places: Array) -> Array:
        """Which of these cells already hold what it writes."""
        access = self.access
        if access.reads or not len(places):
            return np.zeros(len(places), bool)
        new, old = self.cell_bytes(access.part_of(access.data[0]), places), self.cell_bytes(access.gather(), places)
        same: Array = (new == old).all(axis=1)
        return same


class History:
    """Of one tensor, or of one batch's LDS."""

    def __init__(self, storage: Storage) -> None:
        self.tables = CellTables(len(storage.bytes))
        self.last_write = self.last_read = 0
        self._unrecorded_reads: list[TimedAccess] = []
        """Reads that are not yet in the tables. Most are ordered by a barrier before any write overlaps them."""

    def add_read(self, read: TimedAccess, floor_of: Floor) -> None:
        self.last_read = read.time << TIME_SHIFT
        self._unrecorded_reads.append(read)
        if len(self._unrecorded_reads) > _DEFERRED_READS:
            oldest = self._unrecorded_reads.pop(0)
            if oldest.is_after(floor := floor_of(oldest.access)):
                self.record_in_pair(oldest, oldest.cells(), READERS, floor)

    def record_reads_overlapping(self, write: TimedAccess, floor_of: Floor) -> None:
        reads, self._unrecorded_reads = self._unrecorded_reads, []
        for read in reads:
            if not read.is_after(floor := floor_of(read.access)):
                continue
            if read.access.overlaps(write.access):
                self.record_in_pair(read, read.cells(), READERS, floor)
            else:
                self._unrecorded_reads.append(read)

    def record_in_pair(self, timed: TimedAccess, cells: Array, pair: tuple[str, str], floor: int) -> None:
        latest = self.tables[pair[0]]
        before = latest.take(cells)
        latest[cells] = timed.stamps
        after = latest.take(cells)
        if (after != timed.stamps).any():
            self._record_displaced(timed, cells, pair[1], np.broadcast_to(timed.stamps, cells.shape), after, floor)
        if before.max() > floor:
            self._record_displaced(timed, cells, pair[1], np.where(before > floor, before, after), after, floor)

    def _record_displaced(
        self, timed: TimedAccess, cells: Array, name: str, displaced: Array, latest: Array, floor: int
    ) -> None:
        """Put displaced stamps in the second table, unless it holds one from a wave that is further away."""
        places = np.flatnonzero(wave_of(displaced) != wave_of(latest))[::-1]
        if len(places):
            table, cells = self.tables[name], cells.ravel()[places]
            held, displaced, waves = table[cells], displaced.ravel()[places], wave_of(latest.ravel()[places])
            is_better = np.abs(wave_of(displaced) - waves) >= np.abs(wave_of(held) - waves)
            is_better |= (held <= floor) | isinstance(timed.access.storage, Lds)
            table[cells[is_better]] = displaced[is_better]

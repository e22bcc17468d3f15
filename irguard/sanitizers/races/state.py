"""What the race detector keeps from one batch to the next, and from its first pass for its second."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from irguard.emulator.memory.access import Access
from irguard.emulator.memory.pointees import MappingSet
from irguard.emulator.memory.storage import Mapping
from irguard.kernel.arrays import Array
from irguard.kernel.operations import MemoryOperation, Site
from irguard.sanitizers.races.flags import Flag
from irguard.sanitizers.races.history import History
from irguard.sanitizers.races.per_storage import PerStorage
from irguard.sanitizers.races.stamps import CellTables, wave_of
from irguard.sanitizers.races.timeline import Timeline
from irguard.sanitizers.report import Description


@dataclass(frozen=True)
class WriteAfterRead:
    """A write to cells that another wave had read, with nothing to order the two."""

    operation: MemoryOperation
    time: int
    floor: int
    """Reads up to this time are ordered before it."""
    stream: int
    start: int
    """When its launch began."""
    is_coherent: bool
    cell_size: int
    cells: Array
    """Sorted."""
    stamps: Array
    first_wave: int
    barrier_times: Array
    """`WaveClocks.barrier_times` of its batch, at the time of the write."""

    def overlaps(self, start: int, end: int) -> bool:
        return bool(start < (self.cells[-1] + 1) * self.cell_size and self.cells[0] * self.cell_size < end)

    def follows(self, stream: int, time: int) -> bool:
        """Whether an access by that stream at that time was in an earlier launch of this write's stream."""
        return stream == self.stream and time < self.start

    def writers(self, access: Access, waves: Array, time: int) -> Array:
        """For each byte that a read at that time gets: the stamp of this write if it will race, and otherwise 0."""
        cells = (access.position + np.arange(access.size)) // self.cell_size
        places = np.minimum(np.searchsorted(self.cells, cells), len(self.cells) - 1)
        stamps, width = self.stamps[places], self.barrier_times.shape[1]
        writer, reader = wave_of(stamps) - self.first_wave, waves - self.first_wave
        is_ordered = (writer // width == reader // width) & (time < self.barrier_times[writer, reader % width])
        races = access.mask & (self.cells[places] == cells) & (wave_of(stamps) != waves) & ~is_ordered
        return np.where(races, stamps, 0)


@dataclass(frozen=True)
class RacingLanes:
    """Those lanes of a load that race with another lane of their wave."""

    lanes: Array
    site: Site
    """Of the later access."""
    describe: Callable[[], Description]


class RaceState:
    def __init__(self, writable: MappingSet, with_flags: MappingSet, *, is_concurrent: bool) -> None:
        self.timeline = self.first_timeline = Timeline(is_concurrent)
        """The second pass repeats the first tick for tick, so the first's timeline tells it of later accesses too."""
        self.histories = PerStorage(writable, History)
        self.flags: PerStorage[dict[int, Flag]] = PerStorage(with_flags, lambda storage: {})
        """By position, for each tensor in which some kernel of the run reads flags."""
        self.copies: PerStorage[dict[bool, CellTables]] = PerStorage(writable, lambda storage: {})
        """For `missing-wait`, which uses the same clock."""
        self.lanes = PerStorage(writable, lambda storage: CellTables(len(storage.bytes)))
        """Where lanes are not in lockstep: the last lane to write each cell, and to read it."""
        self.racing_lanes: dict[int, list[RacingLanes]] = {}
        """By the time of the load."""
        self.has_racing_reads = False
        self.writes_after_reads: dict[Mapping | int, list[WriteAfterRead]] = {}
        """In order of time, by tensor, or for LDS by the number of its batch's first wave."""

    def start_second_pass(self) -> None:
        self.timeline = Timeline(self.timeline.is_concurrent)
        self.histories = PerStorage(self.histories.tensors, History)
        self.flags = PerStorage(self.flags.tensors, lambda storage: {})
        self.copies = PerStorage(self.copies.tensors, lambda storage: {})

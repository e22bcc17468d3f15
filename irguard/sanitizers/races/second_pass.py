"""What a run leaves for a second look at its races.

A racing read is harmless if its value is dropped, but the race may show only at a later write, when that value is long
gone. So a run in which a read raced is undone and run again, and this time the values of those reads are followed.
"""

from dataclasses import dataclass, field

import numpy as np

from irguard.emulator.memory.access import Access
from irguard.emulator.memory.storage import Mapping
from irguard.kernel.arrays import Array
from irguard.kernel.operations import MemoryOperation
from irguard.sanitizers.races.stamps import wave_of
from irguard.sanitizers.races.timeline import Timeline


@dataclass(frozen=True)
class Overtaking:
    """A write to cells that some unordered wave had read."""

    operation: MemoryOperation
    time: int
    floor: int
    """Reads up to this time are ordered before it."""
    stream: int
    start: int
    """When its launch began."""
    is_coherent: bool
    cell: int
    cells: Array
    """In order."""
    stamps: Array
    first_wave: int
    met: Array
    """For each wave of its batch, from that one on: when it last met each wave of its workgroup at a barrier."""

    def overlaps(self, start: int, end: int) -> bool:
        return bool(start < (self.cells[-1] + 1) * self.cell and self.cells[0] * self.cell < end)

    def follows(self, stream: int, time: int) -> bool:
        """Whether its stream's order puts it after what was done then."""
        return stream == self.stream and time < self.start

    def writers(self, access: Access, waves: Array, time: int) -> Array:
        """For each byte that a read at that time gets: the stamp of this write if it will race, and otherwise 0."""
        cells = (access.position + np.arange(access.size)) // self.cell
        places = np.minimum(np.searchsorted(self.cells, cells), len(self.cells) - 1)
        stamps, width = self.stamps[places], self.met.shape[1]
        writer, reader = wave_of(stamps) - self.first_wave, waves - self.first_wave
        is_over = (writer // width == reader // width) & (time < self.met[writer, reader % width])
        races = access.mask & (self.cells[places] == cells) & (wave_of(stamps) != waves) & ~is_over
        return np.where(races, stamps, 0)


@dataclass
class Hindsight:
    timeline: Timeline
    """Of the first run, which the second repeats tick for tick."""
    is_needed: bool = False
    overtakings: dict[Mapping | int, list[Overtaking]] = field(default_factory=dict)
    """In order of time, by tensor, or for LDS by the number of its batch's first wave."""

"""Which bytes of global memory have been written."""

from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from irguard.emulator.memory.access import Access
from irguard.emulator.memory.storage import Mapping, Storage, lazy_zeros
from irguard.kernel.arrays import Array
from irguard.model import Region
from irguard.model.byte_runs import ByteRuns

_FEW_RUNS = 256


class WrittenRegion:
    """Which bytes of a region hold data. Its guard bands count as written: reading them is another finding."""

    def __init__(self, region: Region, *, initialized: bool) -> None:
        self._region = region
        self._default = 0xFF * initialized
        self._marks: list[tuple[int, int, bool]] = []
        self.is_complete = initialized
        """Whether every byte surely holds data, so that there is nothing to look up."""

    def mark(self, start: int, end: int, *, initialized: bool) -> None:
        if not (self.is_complete and initialized):
            self._marks.append((start, end, initialized))
        self.is_complete &= initialized

    def missing(self, access: Access) -> Array:
        """0xFF for each byte that was never written."""
        changes = access.gather(self._current())
        return changes if self._default else ~changes

    def record(self, access: Access) -> None:
        access.mark(self._current(), 0xFF ^ self._default)

    def record_bytes(self, span: slice, mask: Array) -> None:
        if not self.is_complete:
            np.copyto(self._current().bytes[span], np.uint8(0xFF ^ self._default), where=mask.all() or mask)

    def history(self) -> tuple[Array, int]:
        """A byte for each of the region's, and the value that it has if that one holds data."""
        return self._current().bytes, 0xFF ^ self._default

    def summary(self) -> bytes:
        """Equal for two regions of one layout only if the same bytes of each hold data."""
        if self.is_complete:
            return b"all"
        if "_changes" not in vars(self) and not self._marks:
            return b"none"
        is_written = self._current().bytes == 0xFF ^ self._default
        if not is_written[self._region.start - self._region.address : self._region.end - self._region.address].any():
            return b"none"
        self.is_complete = bool(is_written.all())
        return b"all" if self.is_complete else np.packbits(is_written).tobytes()

    @cached_property
    def _changes(self) -> Storage:
        """0xFF for each byte whose state is not the default."""
        region = self._region
        self._marks[:0] = [(region.address, region.start, True), (region.end, region.address + region.size, True)]
        return Storage(lazy_zeros(region.size, np.uint8))

    def _current(self) -> Storage:
        changes, base = self._changes, self._region.address
        for start, end, initialized in self._marks:
            changes.bytes[start - base : end - base] = 0xFF * initialized ^ self._default
        self._marks.clear()
        return changes


class WrittenBytes:
    """Which bytes of each mapping hold data. It lasts from one run to the next."""

    def __init__(self) -> None:
        self._known: WeakKeyDictionary[Mapping, WrittenRegion] = WeakKeyDictionary()

    def of(self, mapping: Mapping) -> WrittenRegion:
        if mapping not in self._known:
            self._known[mapping] = WrittenRegion(mapping.region, initialized=mapping.region.initialized)
        return self._known[mapping]

    def record_runs(self, mapping: Mapping, runs: ByteRuns) -> None:
        if self.of(mapping).is_complete:
            return
        if len(runs.starts) > _FEW_RUNS:
            self.of(mapping).record_bytes(runs.span, runs.mask())
            return
        for start, end in zip(runs.starts.tolist(), runs.ends.tolist(), strict=True):
            self.mark(mapping, mapping.region.address + start, mapping.region.address + end, initialized=True)

    def mark(self, mapping: Mapping, start: int, end: int, *, initialized: bool) -> None:
        region = mapping.region
        if start <= region.start and region.end <= end:
            self._known[mapping] = WrittenRegion(region, initialized=initialized)
        else:
            self.of(mapping).mark(max(start, region.start), min(end, region.end), initialized=initialized)

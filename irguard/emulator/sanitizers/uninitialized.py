"""`uninitialized`: never-written LDS or global memory that reaches a stored result, an address or a branch."""

from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from irguard.emulator.access import Access
from irguard.emulator.addressing import Request
from irguard.emulator.arrays import Array, at
from irguard.emulator.batch import Batch
from irguard.emulator.sanitizers import names
from irguard.emulator.sanitizers.report import Account, Report
from irguard.emulator.sanitizers.shadow import lazy_zeros
from irguard.emulator.sanitizers.taint import Origin, Taint
from irguard.emulator.storage import Mapping, Storage
from irguard.model import Kind, Region


class _Written:
    """Which bytes of a region hold data. Its guard bands count as written: reading them is another finding."""

    def __init__(self, region: Region, *, initialized: bool) -> None:
        self._region = region
        self._default = 0xFF * initialized
        self._marks: list[tuple[int, int, bool]] = []
        self.is_complete = initialized
        """Whether every byte surely does, so that there is nothing to look up."""

    def mark(self, start: int, end: int, *, initialized: bool) -> None:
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
        self._known: WeakKeyDictionary[Mapping, _Written] = WeakKeyDictionary()

    def of(self, mapping: Mapping) -> _Written:
        if mapping not in self._known:
            self._known[mapping] = _Written(mapping.region, initialized=mapping.region.initialized)
        return self._known[mapping]

    def mark(self, mapping: Mapping, start: int, end: int, *, initialized: bool) -> None:
        region = mapping.region
        if start <= region.start and region.end <= end:
            self._known[mapping] = _Written(region, initialized=initialized)
        else:
            self.of(mapping).mark(max(start, region.start), min(end, region.end), initialized=initialized)


class Uninitialized(Taint[Origin]):
    def __init__(self, batch: Batch, report: Report, written: WrittenBytes) -> None:
        super().__init__(batch)
        self._batch = batch
        self._report = report
        self._written = written
        self.lds = Storage(np.full(len(batch.lds.bytes), 0xFF, np.uint8))

    def ignores(self, load: Access) -> bool:
        return self._incomplete(load) is None

    def request(self, request: Request) -> None:
        super().request(request)
        for access in request.accesses:
            if access.writes and (written := self._incomplete(access)):
                written.record(access)

    def tainted_in_memory(self, access: Access) -> Array | None:
        written = self._incomplete(access)
        return written.missing(access) if written else None

    def origins_in_memory(self, access: Access, lanes: Array) -> list[Origin]:
        if access.operation in self.origins:
            return []
        offset = int(at(access.offset, self.context.first(lanes)))
        subject, byte = names.locate(self._batch, access, offset)
        return [Origin(access.operation, subject, f"byte {byte}")]

    def reached(self, origins: list[Origin], use: str, lanes: Array) -> None:
        origin = origins[0]

        def describe() -> Account:
            where = self.context.describe(*self.context.first(lanes))
            site = origin.operation.site
            source = f"the {origin.subject} at {site.location}, first at {origin.detail}"
            return f"never-written memory reaches {use}\n{where}: it came from {source}", site

        self._report.add(Kind.UNINITIALIZED, self.context.operation.site, self.context.count(lanes), describe)

    def _incomplete(self, access: Access) -> _Written | None:
        if not isinstance(access.storage, Mapping):
            return None
        written = self._written.of(access.storage)
        return None if written.is_complete else written

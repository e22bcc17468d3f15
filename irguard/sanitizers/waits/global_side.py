"""`missing-wait` in global memory, for gfx1250's copies and TMA's loads, which no fence or barrier waits for.

Until the copying wave has waited, a load's source may still be being read, and a store's destination may be unwritten.
Another wave must then be ordered after that wait. A wave's own copies are in order with each other.
"""

from functools import lru_cache
from itertools import pairwise

import numpy as np

from irguard.emulator.execution.batch import Batch
from irguard.emulator.memory.access import Access
from irguard.emulator.memory.addressing import Request
from irguard.emulator.observer import Observer
from irguard.kernel.arrays import restrict, waves_of
from irguard.kernel.decoded import Kernel
from irguard.kernel.operations import Atomic, Copy, Counter, MemoryOperation, Operation
from irguard.sanitizers import names
from irguard.sanitizers.deferred_findings import DeferredFindings
from irguard.sanitizers.races.ordering import WaveClocks
from irguard.sanitizers.races.per_storage import PerStorage
from irguard.sanitizers.races.stamps import AccessMode, CellTables, bytes_at, stamp, to_rows, wave_of
from irguard.sanitizers.report import Description
from irguard.sanitizers.waits.copy_tables import IN_FLIGHT, LATEST, note


@lru_cache(maxsize=16)
def global_sides(kernel: Kernel) -> dict[Operation, MemoryOperation]:
    """For the LDS half of each such copy, the access to global memory that comes just before it."""
    accesses = pairwise(kernel.operations(MemoryOperation))
    counters = (Counter.ASYNC, Counter.TENSOR, Counter.BULK_LOAD)
    return {copy: before for before, copy in accesses if isinstance(copy, Copy) and copy.counter in counters}


class GlobalSideWaits(Observer):
    def __init__(
        self, batch: Batch, clocks: WaveClocks, deferred: DeferredFindings, tables: PerStorage[dict[bool, CellTables]]
    ) -> None:
        """`tables` has, for each tensor that the run may write, the copies that write it and those that read it."""
        self._batch = batch
        self._clocks = clocks
        self._deferred = deferred
        self._tables = tables
        self._sides = global_sides(batch.kernel)
        self._copying = set(self._sides.values())
        self._latest: dict[Operation, list[Access]] = {}
        self._in_flight: dict[int, tuple[Access, list[Access]]] = {}
        """By the identity of the LDS half's data, which lasts while some of its waves land before others."""

    def ignores(self, load: Access) -> bool:
        return load.storage not in self._tables

    def request(self, request: Request) -> None:
        operation = request.operation
        watched = [access for access in request.accesses if access.storage in self._tables]
        for access in watched:
            for copy_writes, tables in self._tables[access.storage].items():
                if copy_writes or access.writes:
                    self._check(access, tables, copy_writes)
        if operation in self._copying:
            self._latest[operation] = watched
        elif operation in self._sides and (sides := self._latest.pop(self._sides[operation], None)):
            for in_lds in request.accesses:
                self._in_flight[id(in_lds.data)] = in_lds, sides
                self._note(in_lds, sides, 1)

    def landed(self, access: Access) -> None:
        if id(access.data) in self._in_flight:
            issued, sides = self._in_flight.pop(id(access.data))
            self._note(access, sides, -1)
            if (rest := restrict(issued.mask, ~waves_of(access.mask))) is not None:
                self._in_flight[id(access.data)] = issued.only(rest), sides

    def _note(self, in_lds: Access, sides: list[Access], change: int) -> None:
        time = self._clocks.timeline.tick(in_lds.operation.site)
        for side in sides:
            if (mask := restrict(side.mask, waves_of(in_lds.mask))) is not None:
                tables = self._tables[side.storage].setdefault(side.writes, CellTables(len(side.storage.bytes)))
                note(tables, side.only(mask), self._clocks.waves, time, change)

    def _check(self, access: Access, tables: CellTables, copy_writes: bool) -> None:
        clocks, timeline = self._clocks, self._clocks.timeline
        if access.writes and not isinstance(access.operation, Atomic):
            changes = (access.gather() != access.part_of(access.data[0])).any(axis=3, keepdims=True)
            if (mask := restrict(access.mask, changes)) is None:
                return
            access = access.only(mask)
        cells, waves = tables.cells(access, clocks.waves), to_rows(access, clocks.waves, clocks.waves)
        copies = tables[LATEST].take(cells)
        if copies.max() <= (floor := clocks.floor(access)):
            return
        if access.operation in self._copying:
            copies[wave_of(copies % IN_FLIGHT) == waves] = 0
        in_flight = np.flatnonzero(copies >= IN_FLIGHT)
        early = clocks.unordered(copies % IN_FLIGHT, waves, floor, in_lds=False, were_reads=True)
        if not len(places := in_flight if len(in_flight) else early):
            return
        rows = places // copies.shape[1]

        def describe() -> Description:
            copy = int(copies.flat[places[0]]) % IN_FLIGHT
            offset = int(to_rows(access, clocks.waves, access.offset)[rows[0], 0])
            (subject, byte), site = names.locate(self._batch, access, offset), timeline.site(copy)
            where = timeline.describe(int(stamp(0, waves[rows[0]], AccessMode.PLAIN)[0]))
            source = f"the copy {'to' if copy_writes else 'from'} there at {site.location} by {timeline.describe(copy)}"
            fault = "has not been waited for" if len(in_flight) else "was waited for, but nothing orders this after it"
            return f"{subject}\n{where}, byte {byte}: {source} {fault}", site

        lanes = bytes_at(access, clocks.waves, cells, np.union1d(in_flight, early)).any(axis=3, keepdims=True)
        self._deferred.add(access.operation, len(np.unique(rows)), describe, np.asarray(lanes))

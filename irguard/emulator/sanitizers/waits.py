"""`missing-wait`: LDS that is used while a copy into it may still be in flight.

The copying wave must wait for the copy, and any other wave must then pass a barrier that follows that wait.
"""

import numpy as np

from irguard.emulator.access import Access
from irguard.emulator.addressing import Request
from irguard.emulator.arrays import Array
from irguard.emulator.batch import Batch
from irguard.emulator.observer import Observer
from irguard.emulator.operations import Copy
from irguard.emulator.sanitizers.ordering import Clocks
from irguard.emulator.sanitizers.report import Report
from irguard.emulator.sanitizers.stamps import Manner, Tables, spread, stamp
from irguard.emulator.storage import Lds
from irguard.findings import Kind

_IN_FLIGHT = 1 << 62
"""Added to a copy's stamp until it lands."""
_LATEST, _COUNT = "latest", "count"


class MissingWaits(Observer):
    def __init__(self, batch: Batch, report: Report, clocks: Clocks) -> None:
        self._report = report
        self._clocks = clocks
        self._tables = Tables(len(batch.lds.bytes))

    def request(self, request: Request) -> None:
        for access in request.accesses:
            if isinstance(request.operation, Copy):
                self._stamp(access, 1)
            elif isinstance(access.storage, Lds) and _LATEST in self._tables:
                self._check(access)

    def landed(self, access: Access) -> None:
        self._stamp(access, -1)

    def _stamp(self, access: Access, change: int) -> None:
        waves = self._clocks.waves
        cells = self._tables.cells(access, waves)
        self._tables[_COUNT][cells] = pending = np.maximum(self._tables[_COUNT].take(cells) + change, 0)
        stamps = stamp(self._clocks.timeline.tick(access.operation.site), spread(access, waves, waves), Manner.COPY)
        self._tables[_LATEST][cells] = stamps + (pending > 0) * _IN_FLIGHT

    def _check(self, access: Access) -> None:
        cells = self._tables.cells(access, self._clocks.waves)
        copies = self._tables[_LATEST].take(cells)
        latest = copies.max()
        if latest <= self._clocks.lds_floor:
            return
        waves = spread(access, self._clocks.waves, self._clocks.waves)
        if latest >= _IN_FLIGHT:
            self._complain(access, waves, copies, np.flatnonzero(copies >= _IN_FLIGHT), "has not been waited for")
            return
        places = self._clocks.unordered(copies, waves, in_lds=True, were_reads=False, needs_acquire=False)
        if len(places):
            self._complain(access, waves, copies, places, "was waited for, but no barrier follows that wait")

    def _complain(self, access: Access, waves: Array, copies: Array, places: Array, fault: str) -> None:
        timeline, rows = self._clocks.timeline, places // copies.shape[1]

        def describe() -> str:
            copy = int(copies.flat[places[0]]) % _IN_FLIGHT
            offset = int(spread(access, self._clocks.waves, access.offset)[rows[0], 0])
            reader = timeline.describe(int(stamp(0, waves[rows[0]], Manner.PLAIN)[0]))
            source = f"the copy at {timeline.location(copy)} by {timeline.describe(copy)}"
            return f"{access.subject_at(offset)}\n{reader}, byte {offset}: {source} {fault}"

        self._report.add(Kind.MISSING_WAIT, access.operation.site, len(np.unique(rows)), describe)

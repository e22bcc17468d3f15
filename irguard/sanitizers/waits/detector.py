"""`missing-wait`: LDS that is used while a copy into it may still be in flight.

The copying wave must wait for the copy, and any other wave must then pass a barrier that follows that wait. A read
need not wait for a copy that repeats the bytes already there, as a prefetch with a clamped index does, and
is reported only if its value is used. It gets what hardware nearly always gives: the bytes of each earlier copy.
"""

import numpy as np

from irguard.emulator.execution.batch import Batch
from irguard.emulator.memory.access import Access
from irguard.emulator.memory.addressing import Request
from irguard.emulator.memory.storage import Lds, Storage
from irguard.emulator.observer import Observer
from irguard.kernel.arrays import Array, restrict
from irguard.kernel.operations import Copy
from irguard.sanitizers import names
from irguard.sanitizers.deferred_findings import DeferredFindings
from irguard.sanitizers.races.ordering import WaveClocks
from irguard.sanitizers.races.stamps import AccessMode, CellTables, bytes_at, stamp, to_rows
from irguard.sanitizers.report import Description
from irguard.sanitizers.waits.copy_tables import COUNT, IN_FLIGHT, LATEST, note
from irguard.sanitizers.waits.safe_copies import SafeCopies

_UNLIKELY_BYTE = 0xA5


class MissingWaits(Observer):
    def __init__(self, batch: Batch, clocks: WaveClocks, deferred: DeferredFindings) -> None:
        self._deferred = deferred
        self._batch = batch
        self._clocks = clocks
        size = len(batch.lds.bytes)
        self._changing, self._repeating = CellTables(size), CellTables(size)
        """For the copies that bring new bytes, and for those that repeat the bytes already there."""
        self._safe: SafeCopies | None = SafeCopies()
        """Until the tables are first needed."""
        self._eventual = Storage(np.full(size, _UNLIKELY_BYTE, np.uint8))
        """What LDS will hold once every copy has landed."""
        self._is_overwritten = False
        """Whether a store has gone where a copy was in flight."""

    def ignores(self, load: Access) -> bool:
        return True

    def request(self, request: Request) -> None:
        for access in request.accesses:
            if not isinstance(access.storage, Lds):
                continue
            if isinstance(request.operation, Copy):
                self._issue(access)
            elif not (self._safe and self._safe.allow(access, self._clocks.floor(access))):
                self._start_tables()
                for tables in (self._changing, self._repeating) if access.writes else (self._changing,):
                    self._check(access, tables)
            if access.writes:
                access.scatter(access.data[-1], self._eventual)

    def depart(self, waves: Array) -> None:
        if self._safe:
            self._safe.forget(self._clocks.floor)

    def landed(self, access: Access) -> None:
        self._note(access, -1)
        if self._is_overwritten and COUNT in self._changing:
            # The copy would usually have landed first.
            cells = self._changing.cells(access, self._clocks.waves)
            pending = self._changing[COUNT].take(cells)
            is_last = bytes_at(access, self._clocks.waves, cells, np.flatnonzero(pending == 0))
            access.scatter(np.where(is_last, access.gather(self._eventual), access.gather()))

    def _issue(self, access: Access) -> None:
        word = f"u{min(access.size & -access.size, 8)}"
        same = access.gather(self._eventual).view(word) == access.part_of(access.data[0]).view(word)
        if same.any():
            access.repeating = same.all(axis=3, keepdims=True)
        self._note(access, 1)

    def _note(self, access: Access, change: int) -> None:
        event = self._clocks.timeline.tick(access.operation.site), access, change
        if not (self._safe and self._safe.add(event)):
            self._start_tables()
            self._enter(*event)

    def _start_tables(self) -> None:
        if self._safe:
            for event in self._safe.events():
                self._enter(*event)
            self._safe = None

    def _enter(self, time: int, access: Access, change: int) -> None:
        if (repeats := access.repeating) is None:
            note(self._changing, access, self._clocks.waves, time, change)
            return
        for tables, lanes in ((self._changing, ~repeats), (self._repeating, repeats)):
            if (mask := restrict(access.mask, lanes)) is not None:
                note(tables, access.only(mask), self._clocks.waves, time, change)

    def _check(self, access: Access, tables: CellTables) -> None:
        if LATEST not in tables:
            return
        cells = tables.cells(access, self._clocks.waves)
        copies = tables[LATEST].take(cells)
        if copies.max() <= (floor := self._clocks.floor(access)):
            return
        waves = to_rows(access, self._clocks.waves, self._clocks.waves)
        in_flight = np.flatnonzero(copies >= IN_FLIGHT)
        early = self._clocks.unordered(copies % IN_FLIGHT, waves, floor, in_lds=True, were_reads=False)
        if len(in_flight) and access.writes:
            self._is_overwritten = True
        elif len(in_flight):
            is_due = bytes_at(access, self._clocks.waves, cells, np.setdiff1d(in_flight, early))
            access.substitute = np.where(is_due, access.gather(self._eventual), access.gather())
        if len(places := np.concatenate([in_flight, np.setdiff1d(early, in_flight)])):
            fault = "has not been waited for" if len(in_flight) else "was waited for, but no barrier follows that wait"
            self._add_finding(access, cells, copies, places, fault)

    def _add_finding(self, access: Access, cells: Array, copies: Array, places: Array, fault: str) -> None:
        timeline, rows = self._clocks.timeline, places // copies.shape[1]
        waves = to_rows(access, self._clocks.waves, self._clocks.waves)

        def describe() -> Description:
            copy = int(copies.flat[places[0]]) % IN_FLIGHT
            offset = int(to_rows(access, self._clocks.waves, access.offset)[rows[0], 0])
            reader = timeline.describe(int(stamp(0, waves[rows[0]], AccessMode.PLAIN)[0]))
            (subject, byte), site = names.locate(self._batch, access, offset), timeline.site(copy)
            source = f"the copy at {site.location} by {timeline.describe(copy)}"
            return f"{subject}\n{reader}, byte {byte}: {source} {fault}", site

        affected = bytes_at(access, self._clocks.waves, cells, places)
        self._deferred.add(access.operation, len(np.unique(rows)), describe, affected)

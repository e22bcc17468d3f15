"""`race`: two waves touch the same bytes, at least one of them writes, and neither happens before the other.

A store of the bytes already there changes nothing, so it is no race. Nor is a read whose value is dropped:
second_pass.py finds out which racing reads are used. The lanes of one wave are for lanes.py to judge.
"""

import numpy as np

from irguard.emulator.execution.batch import Batch
from irguard.emulator.memory.storage import Lds
from irguard.kernel.arrays import Array
from irguard.model import Kind
from irguard.sanitizers.races.conflicts import ConflictFinder
from irguard.sanitizers.races.deferred_lds_accesses import DeferredLdsAccesses
from irguard.sanitizers.races.history import READERS, WRITER, History, TimedAccess
from irguard.sanitizers.races.ordering import WaveClocks
from irguard.sanitizers.races.stamps import TIME_SHIFT, AccessMode, time_of
from irguard.sanitizers.races.state import RaceState, WriteAfterRead
from irguard.sanitizers.report import Report


class FirstPass(ConflictFinder):
    """The first pass. It reports races between two writes, and only records that a read raced."""

    def __init__(self, batch: Batch, report: Report, clocks: WaveClocks, state: RaceState) -> None:
        super().__init__(batch, report, clocks, state)
        self._unrecorded_lds = DeferredLdsAccesses()

    def depart(self, waves: Array) -> None:
        self._unrecorded_lds.keep(lambda timed: timed.is_after(self._clocks.floor(timed.access)))

    def _check(self, timed: TimedAccess, history: History) -> None:
        if isinstance(timed.access.storage, Lds):
            latest = max(history.last_write, history.last_read) if timed.access.writes else history.last_write
            if latest <= timed.floor and self._unrecorded_lds.add(timed):
                return
            for earlier in self._unrecorded_lds.drain():
                self._record(earlier, history)
        super()._check(timed, history)

    def _record(self, timed: TimedAccess, history: History) -> None:
        """Record a deferred access, which is known to race with nothing before it."""
        if not timed.access.writes:
            history.add_read(timed, self._clocks.floor)
            return
        history.record_reads_overlapping(timed, self._clocks.floor)
        history.last_write, cells = timed.time << TIME_SHIFT, timed.cells()
        timed.tables[WRITER][cells] = timed.stamps

    def _read(self, timed: TimedAccess, history: History) -> None:
        super()._read(timed, history)
        if not timed.access.operation.is_async_read:  # a later write is for `missing-wait` to judge
            history.add_read(timed, self._clocks.floor)

    def _read_races(self, timed: TimedAccess, cells: Array, name: str, places: Array) -> None:
        self._state.has_racing_reads = True
        self.report.keep_place(Kind.RACE, timed.access.operation.site)

    def _write(self, timed: TimedAccess, history: History) -> None:
        history.record_reads_overlapping(timed, self._clocks.floor)
        if READERS[0] in timed.tables:
            cells, is_coherent = timed.cells(), timed.mode in (AccessMode.ATOMIC, AccessMode.COHERENT)
            exempt = [AccessMode.ATOMIC] if is_coherent else []
            found = [self._conflicts(timed, cells, name, exempt) for name in READERS]
            places = np.union1d(*found) if any(map(len, found)) else found[0]
            if self._allows_same_value(timed.access):
                places = places[~timed.has_same_value(places)]
            if len(places):
                self._record_write_after_read(timed, cells, places, is_coherent)
        super()._write(timed, history)

    def _record_write_after_read(self, timed: TimedAccess, cells: Array, places: Array, is_coherent: bool) -> None:
        access, clocks = timed.access, self._clocks
        raced, first = np.unique(cells.ravel()[places], return_index=True)
        stamps = timed.stamps[places[first] // cells.shape[1], 0]
        write = WriteAfterRead(
            access.operation,
            timed.time,
            floor=time_of(timed.floor),
            stream=self.context.launch.stream,
            start=clocks.start,
            is_coherent=is_coherent,
            cell_size=timed.tables.cell,
            cells=raced,
            stamps=stamps,
            first_wave=clocks.first_wave,
            barrier_times=clocks.barrier_times(),
        )
        self._state.writes_after_reads.setdefault(self._key(access), []).append(write)
        self._state.has_racing_reads = True
        self.report.keep_place(Kind.RACE, access.operation.site)

    def _write_races(self, timed: TimedAccess, cells: Array, name: str, places: Array) -> None:
        if len(places):
            lanes, site = len(np.unique(places // cells.shape[1])), timed.access.operation.site
            self.report.add(Kind.RACE, site, lanes, lambda: self._describe_conflict(timed, cells, name, places[0]))

"""`race`: two waves touch the same bytes, at least one of them writes, and neither happens before the other.

Lanes of one wave are in lockstep, and a store of the bytes already there changes nothing, so neither is a race. Nor is
a read whose value is dropped: `Races` only notes the reads that race, and `RacingReads` judges them in a second run.
"""

import numpy as np

from irguard.kernel.arrays import Array
from irguard.model import Kind
from irguard.sanitizers.races.conflicts import Conflicts, Witnesses
from irguard.sanitizers.races.deferred_lds_accesses import Backlog
from irguard.sanitizers.races.history import READERS, WRITER, History, Touch
from irguard.sanitizers.races.second_pass import Overtaking
from irguard.sanitizers.races.stamps import TIME_SHIFT, Manner, time_of
from irguard.sanitizers.report import Report


class Races(Conflicts):
    """Reports the races between writes, and leaves the others to hindsight."""

    def __init__(self, witnesses: Witnesses, report: Report) -> None:
        super().__init__(witnesses)
        self._report = report
        self._backlog = Backlog()

    def depart(self, waves: Array) -> None:
        self._backlog.keep(lambda touch: touch.is_after(self._clocks.floor(touch.access)))

    def _touch(self, touch: Touch, history: History) -> None:
        if self._is_in_lds(touch):
            latest = max(history.last_write, history.last_read) if touch.access.writes else history.last_write
            if latest <= touch.floor and self._backlog.add(touch):
                return
            for earlier in self._backlog.drain():
                self._enter(earlier, history)
        super()._touch(touch, history)

    def _enter(self, touch: Touch, history: History) -> None:
        """It is known to race with nothing before it."""
        if not touch.access.writes:
            history.add_read(touch, self._clocks.floor)
            return
        history.enter_reads_near(touch, self._clocks.floor)
        history.last_write, cells = touch.time << TIME_SHIFT, touch.cells()
        touch.tables[WRITER][cells] = touch.stamps

    def _read(self, touch: Touch, history: History) -> None:
        super()._read(touch, history)
        history.add_read(touch, self._clocks.floor)

    def _read_races(self, touch: Touch, cells: Array, name: str, places: Array) -> None:
        self._hindsight.is_needed = True
        self._report.keep_place(Kind.RACE, touch.access.operation.site)

    def _write(self, touch: Touch, history: History) -> None:
        history.enter_reads_near(touch, self._clocks.floor)
        if READERS[0] in touch.tables:
            cells, is_coherent = touch.cells(), touch.manner in (Manner.ATOMIC, Manner.COHERENT)
            found = [self._conflicts(touch, cells, name, [Manner.ATOMIC] * is_coherent) for name in READERS]
            places = np.union1d(*found) if any(map(len, found)) else found[0]
            if self._forgives_rewrites(touch.access):
                places = places[~touch.rewrites(places)]
            if len(places):
                self._overtake(touch, cells, places, is_coherent)
        super()._write(touch, history)

    def _overtake(self, touch: Touch, cells: Array, places: Array, is_coherent: bool) -> None:
        access, clocks = touch.access, self._clocks
        overtaken, first = np.unique(cells.ravel()[places], return_index=True)
        stamps = touch.stamps[places[first] // cells.shape[1], 0]
        write = Overtaking(
            access.operation,
            touch.time,
            floor=time_of(touch.floor),
            stream=self._batch.context.launch.stream,
            start=clocks.start,
            is_coherent=is_coherent,
            cell=touch.tables.cell,
            cells=overtaken,
            stamps=stamps,
            first_wave=clocks.first_wave,
            met=clocks.meetings(),
        )
        self._hindsight.overtakings.setdefault(self._key(access), []).append(write)
        self._hindsight.is_needed = True
        self._report.keep_place(Kind.RACE, access.operation.site)

    def _write_races(self, touch: Touch, cells: Array, name: str, places: Array) -> None:
        if len(places):
            lanes, site = len(np.unique(places // cells.shape[1])), touch.access.operation.site
            self._report.add(Kind.RACE, site, lanes, lambda: self._account(touch, cells, name, places[0]))

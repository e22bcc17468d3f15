"""`race`: two waves touch the same bytes, at least one of them writes, and neither happens before the other.

Lanes of one wave are in lockstep, and a store of the bytes already there changes nothing, so neither is a race. Nor is
a read whose value is dropped: `Races` only notes the reads that race, and `RacingReads` judges them in a second run.
"""

import numpy as np

from irguard.emulator.arrays import Array
from irguard.emulator.sanitizers.conflicts import Conflicts, Witnesses
from irguard.emulator.sanitizers.hindsight import Overtaking
from irguard.emulator.sanitizers.history import READERS, Event, History
from irguard.emulator.sanitizers.report import Report
from irguard.emulator.sanitizers.stamps import Manner, time_of, wave_of
from irguard.model import Kind


class Races(Conflicts):
    """Reports the races between writes, and leaves the others to hindsight."""

    def __init__(self, witnesses: Witnesses, report: Report) -> None:
        super().__init__(witnesses)
        self._report = report

    def _read(self, event: Event, history: History) -> None:
        super()._read(event, history)
        history.add_read(event)

    def _read_races(self, event: Event, cells: Array, name: str, places: Array) -> None:
        self._hindsight.is_needed = True
        self._report.keep_place(Kind.RACE, event.access.operation.site)

    def _write(self, event: Event, history: History) -> None:
        history.enter_reads_near(event)
        if READERS[0] in event.tables:
            cells, is_coherent = event.cells(), event.manner in (Manner.ATOMIC, Manner.COHERENT)
            found = [self._conflicts(event, cells, name, [Manner.ATOMIC] * is_coherent) for name in READERS]
            places = np.union1d(*found) if any(map(len, found)) else found[0]
            if self._forgives_rewrites(event.access):
                places = places[~event.rewrites(places)]
            if len(places):
                self._overtake(event, cells, places, is_coherent)
        super()._write(event, history)

    def _overtake(self, event: Event, cells: Array, places: Array, is_coherent: bool) -> None:
        access, clocks = event.access, self._clocks
        overtaken, first = np.unique(cells.ravel()[places], return_index=True)
        stamps = event.stamps[places[first] // cells.shape[1], 0]
        known, first_waves = clocks.reads_over(wave_of(stamps))
        write = Overtaking(
            access.operation,
            event.time,
            floor=time_of(event.floor),
            stream=self._batch.context.launch.stream,
            start=clocks.start,
            is_coherent=is_coherent,
            cell=event.tables.cell,
            cells=overtaken,
            stamps=stamps,
            known=known,
            first_waves=first_waves,
        )
        self._hindsight.overtakings.setdefault(self._key(access), []).append(write)
        self._hindsight.is_needed = True
        self._report.keep_place(Kind.RACE, access.operation.site)

    def _write_races(self, event: Event, cells: Array, name: str, places: Array) -> None:
        if len(places):
            lanes, site = len(np.unique(places // cells.shape[1])), event.access.operation.site
            self._report.add(Kind.RACE, site, lanes, lambda: self._account(event, cells, name, places[0]))

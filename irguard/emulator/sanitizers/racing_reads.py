"""The second look at a run in which reads raced: they are a `race` only if their values matter."""

from bisect import bisect_right
from dataclasses import replace
from itertools import islice

import numpy as np

from irguard.emulator.arrays import Array, at
from irguard.emulator.sanitizers import names
from irguard.emulator.sanitizers.conflicts import Conflicts, Witnesses
from irguard.emulator.sanitizers.hindsight import Overtaking
from irguard.emulator.sanitizers.history import CHANGER, WRITER, Event, History
from irguard.emulator.sanitizers.report import Account
from irguard.emulator.sanitizers.stamps import Manner, bytes_at, stamp
from irguard.emulator.sanitizers.suspects import Suspects


class RacingReads(Conflicts):
    def __init__(self, witnesses: Witnesses, suspects: Suspects) -> None:
        super().__init__(witnesses)
        self._suspects = suspects

    def _write(self, event: Event, history: History) -> None:
        if event.manner is not Manner.ATOMIC:
            cells = event.cells()
            is_same = event.rewrites(np.arange(cells.size)).reshape(cells.shape) & self._forgives_rewrites(event.access)
            if self._is_in_lds(event):
                is_same &= event.tables[WRITER].take(cells) != 0  # what LDS starts with is chance
            event.tables[CHANGER][cells[~is_same]] = np.broadcast_to(event.stamps, cells.shape)[~is_same]
        super()._write(event, history)

    def _read_races(self, event: Event, cells: Array, name: str, places: Array) -> None:
        if name == WRITER:
            name, places = CHANGER, np.intersect1d(places, self._conflicts(event, cells, CHANGER, []))
        if len(places):
            access, lanes = event.access, len(np.unique(places // cells.shape[1]))
            load = access.operation
            if self._suspects.accuse(load, load.site, lanes, lambda: self._account(event, cells, name, places[0])):
                spoiled = bytes_at(access, event.batch_waves, cells, places)
                self._suspects.spoil(load, spoiled, access.skip, access.size)

    def _read(self, event: Event, history: History) -> None:
        super()._read(event, history)
        writes = self._hindsight.overtakings.get(self._key(event.access), [])
        stream, position = self._batch.context.launch.stream, event.access.position
        start, end = (int(position.min()), int(position.max()) + event.access.size) if writes else (0, 0)
        for write in islice(writes, bisect_right(writes, event.time, key=lambda write: write.time), None):
            if event.time <= write.floor:
                break
            is_exempt = write.is_coherent and event.manner is Manner.ATOMIC
            if write.overlaps(start, end) and not is_exempt and not write.follows(stream, event.time):
                self._foresee(event, write)

    def _foresee(self, event: Event, write: Overtaking) -> None:
        access, context = event.access, self._batch.context
        writers = write.writers(access, event.batch_waves, event.time)
        lanes = np.asarray(writers.any(axis=3, keepdims=True))

        def describe() -> Account:
            group, wave, lane = context.first(lanes)
            byte = int(writers[group, wave, lane].argmax())
            offset = int(at(access.offset, (group, wave, lane))) + byte
            subject, place = names.locate(self._batch, replace(access, operation=write.operation), offset)
            read = int(stamp(event.time, event.batch_waves[group, wave], event.manner).item())
            return self._describe(subject, place, int(writers[group, wave, lane, byte]), "read", read)

        if lanes.any() and self._suspects.accuse(
            access.operation, write.operation.site, context.count(lanes), describe
        ):
            self._suspects.spoil(access.operation, writers != 0, access.skip, access.size)

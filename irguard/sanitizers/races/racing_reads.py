"""The second look at a run in which reads raced: they are a `race` only if their values matter."""

from bisect import bisect_right
from dataclasses import replace
from itertools import islice

import numpy as np

from irguard.kernel.arrays import Array, at
from irguard.sanitizers import names
from irguard.sanitizers.deferred_findings import Suspects
from irguard.sanitizers.races.conflicts import Conflicts, Witnesses
from irguard.sanitizers.races.history import CHANGER, WRITER, History, Touch
from irguard.sanitizers.races.second_pass import Overtaking
from irguard.sanitizers.races.stamps import Manner, bytes_at, stamp
from irguard.sanitizers.report import Account


class RacingReads(Conflicts):
    def __init__(self, witnesses: Witnesses, suspects: Suspects) -> None:
        super().__init__(witnesses)
        self._suspects = suspects

    def _write(self, touch: Touch, history: History) -> None:
        if touch.manner is not Manner.ATOMIC:
            cells = touch.cells()
            is_same = touch.rewrites(np.arange(cells.size)).reshape(cells.shape) & self._forgives_rewrites(touch.access)
            if self._is_in_lds(touch):
                is_same &= touch.tables[WRITER].take(cells) != 0  # what LDS starts with is chance
            touch.tables[CHANGER][cells[~is_same]] = np.broadcast_to(touch.stamps, cells.shape)[~is_same]
        super()._write(touch, history)

    def _read_races(self, touch: Touch, cells: Array, name: str, places: Array) -> None:
        if name == WRITER:
            name, places = CHANGER, np.intersect1d(places, self._conflicts(touch, cells, CHANGER, []))
        if len(places):
            access, lanes = touch.access, len(np.unique(places // cells.shape[1]))
            load = access.operation
            if self._suspects.accuse(load, load.site, lanes, lambda: self._account(touch, cells, name, places[0])):
                spoiled = bytes_at(access, touch.batch_waves, cells, places)
                self._suspects.spoil(load, spoiled, access.skip, access.size)

    def _read(self, touch: Touch, history: History) -> None:
        super()._read(touch, history)
        writes = self._hindsight.overtakings.get(self._key(touch.access), [])
        stream, position = self._batch.context.launch.stream, touch.access.position
        start, end = (int(position.min()), int(position.max()) + touch.access.size) if writes else (0, 0)
        for write in islice(writes, bisect_right(writes, touch.time, key=lambda write: write.time), None):
            if touch.time <= write.floor:
                break
            is_exempt = write.is_coherent and touch.manner is Manner.ATOMIC
            if write.overlaps(start, end) and not is_exempt and not write.follows(stream, touch.time):
                self._foresee(touch, write)

    def _foresee(self, touch: Touch, write: Overtaking) -> None:
        access, context = touch.access, self._batch.context
        writers = write.writers(access, touch.batch_waves, touch.time)
        lanes = np.asarray(writers.any(axis=3, keepdims=True))

        def describe() -> Account:
            group, wave, lane = context.first(lanes)
            byte = int(writers[group, wave, lane].argmax())
            offset = int(at(access.offset, (group, wave, lane))) + byte
            subject, place = names.locate(self._batch, replace(access, operation=write.operation), offset)
            read = int(stamp(touch.time, touch.batch_waves[group, wave], touch.manner).item())
            return self._describe(subject, place, int(writers[group, wave, lane, byte]), "read", read)

        if lanes.any() and self._suspects.accuse(
            access.operation, write.operation.site, context.count(lanes), describe
        ):
            self._suspects.spoil(access.operation, writers != 0, access.skip, access.size)

"""The race detector's second pass, which reports a racing read only if its value is used.

A read may turn out to race only at a later write, when its value is long gone. So a run in which a read raced is undone
and run again. This time the later writes are known, and each racing read's value is tainted and followed.
"""

from bisect import bisect_right
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from irguard.emulator.execution.batch import Batch
from irguard.emulator.memory.storage import Lds
from irguard.kernel.arrays import Array, at
from irguard.sanitizers import names
from irguard.sanitizers.deferred_findings import DeferredFindings
from irguard.sanitizers.races.conflicts import ConflictFinder
from irguard.sanitizers.races.history import CHANGING_WRITER, WRITER, History, TimedAccess
from irguard.sanitizers.races.ordering import WaveClocks
from irguard.sanitizers.races.stamps import AccessMode, bytes_at, stamp
from irguard.sanitizers.races.state import RaceState, WriteAfterRead
from irguard.sanitizers.report import Description, Report

_SECONDS_FOR_A_LATER_WRITE = 8e-5
"""A loop that races in every round has each of its reads compared with all its later writes."""


class SecondPass(ConflictFinder):
    def __init__(self, batch: Batch, clocks: WaveClocks, state: RaceState, deferred: DeferredFindings) -> None:
        super().__init__(batch, Report(), clocks, state)  # the first pass has reported all but racing reads
        self._findings = deferred

    def _write(self, timed: TimedAccess, history: History) -> None:
        if timed.mode is not AccessMode.ATOMIC:
            cells, is_allowed = timed.cells(), self._allows_same_value(timed.access)
            is_same = timed.has_same_value(np.arange(cells.size)).reshape(cells.shape) & is_allowed
            if isinstance(timed.access.storage, Lds):
                is_same &= timed.tables[WRITER].take(cells) != 0  # a match with what LDS starts with is luck
            timed.tables[CHANGING_WRITER][cells[~is_same]] = np.broadcast_to(timed.stamps, cells.shape)[~is_same]
        super()._write(timed, history)

    def _read_races(self, timed: TimedAccess, cells: Array, name: str, places: Array) -> None:
        if name == WRITER:
            name, places = CHANGING_WRITER, np.intersect1d(places, self._conflicts(timed, cells, CHANGING_WRITER, []))
        if len(places):
            access, lanes = timed.access, len(np.unique(places // cells.shape[1]))
            load, describe = access.operation, partial(self._describe_conflict, timed, cells, name, places[0])
            if self._findings.defer(load, load.site, lanes, describe):
                affected = bytes_at(access, timed.batch_waves, cells, places)
                self._findings.taint_result(load, affected, access.skip, access.size)

    def _read(self, timed: TimedAccess, history: History) -> None:
        super()._read(timed, history)
        if timed.access.operation.is_async_read:
            return
        writes = self._state.writes_after_reads.get(self._key(timed.access), [])
        stream, position = self.context.launch.stream, timed.access.position
        start, end = (int(position.min()), int(position.max()) + timed.access.size) if writes else (0, 0)
        for write in islice(writes, bisect_right(writes, timed.time, key=lambda write: write.time), None):
            if timed.time <= write.floor:
                break
            is_exempt = write.is_coherent and timed.mode is AccessMode.ATOMIC
            if write.overlaps(start, end) and not is_exempt and not write.follows(stream, timed.time):
                self._check_later_write(timed, write)

    def _check_later_write(self, timed: TimedAccess, write: WriteAfterRead) -> None:
        self.batch.charge(_SECONDS_FOR_A_LATER_WRITE)
        access, load = timed.access, timed.access.operation
        writers = write.writers(access, timed.batch_waves, timed.time)
        lanes = np.asarray(writers.any(axis=3, keepdims=True))

        def describe() -> Description:
            group, wave, lane = self.context.first(lanes)
            byte = int(writers[group, wave, lane].argmax())
            offset = int(at(access.offset, (group, wave, lane))) + byte
            subject, place = names.locate(self.batch, replace(access, operation=write.operation), offset)
            read = int(stamp(timed.time, timed.batch_waves[group, wave], timed.mode).item())
            return self._describe(subject, place, int(writers[group, wave, lane, byte]), "read", read)

        if lanes.any() and self._findings.defer(load, write.operation.site, self.context.count(lanes), describe):
            self._findings.taint_result(load, writers != 0, access.skip, access.size)

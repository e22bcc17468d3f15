"""`race` between two lanes of one wave, where the hardware does not keep them in lockstep.

A barrier or a fence orders a wave's lanes. An exchange of values between them orders the loads before it, whose values
it may carry. A racing load counts only if its value is used, which the second pass finds out.
"""

from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from irguard.emulator.execution.batch import Batch
from irguard.emulator.memory.access import Access
from irguard.emulator.memory.addressing import Request
from irguard.emulator.memory.patterns import Overlap, Pattern
from irguard.emulator.memory.storage import Storage
from irguard.kernel.arrays import EVERYWHERE, Array, restrict, rows
from irguard.kernel.operations import Copy, Counter, Ordering, Sync
from irguard.model import Kind
from irguard.sanitizers import names
from irguard.sanitizers.base import Sanitizer
from irguard.sanitizers.deferred_findings import DeferredFindings
from irguard.sanitizers.races.history import WRITER
from irguard.sanitizers.races.ordering import WaveClocks
from irguard.sanitizers.races.state import RaceState, RacingLanes
from irguard.sanitizers.report import Description, Report

_READER = "read"
_TIME_SHIFT, _WAVE_SHIFT = 35, 7
_SEVERAL = (1 << _WAVE_SHIFT) - 1
"""In place of a lane, if one instruction has loaded a cell in several. The next store there is not judged."""
_MOST_DEFERRED = 64
_RULE = "the lanes of a wave need not run in step, so they need a barrier too"


@dataclass(frozen=True)
class _Timed:
    time: int
    access: Access


class LaneRaces(Sanitizer):
    def __init__(
        self, batch: Batch, report: Report, clocks: WaveClocks, state: RaceState, deferred: DeferredFindings | None
    ) -> None:
        """`deferred` is given in the second pass."""
        super().__init__(batch, report)
        self._clocks, self._state, self._deferred = clocks, state, deferred
        self._tables = state.lanes.with_lds(batch.lds)
        self._threads = (clocks.waves << _WAVE_SHIFT) + np.arange(self.context.shape[2]).reshape(1, 1, -1, 1)
        self._floors = {name: np.zeros_like(clocks.waves) for name in (WRITER, _READER)}
        """For each wave: its accesses up to this time are ordered."""
        self._unrecorded: dict[Storage, list[_Timed]] = {}
        """Accesses that have overlapped no other so far. Most are ordered before any does."""
        self._recorded: set[Storage] = set()
        """Those whose tables may hold an access that is not ordered yet."""

    def arrive(self, waves: Array) -> None:
        self.converge(waves, orders_stores=True)

    def signal(self, barrier: int, waves: Array) -> None:
        self.converge(waves, orders_stores=True)

    def pass_phase(self, barrier: int, waves: Array, copiers: Array | None) -> None:
        self.converge(waves, orders_stores=True)

    def fence(self, sync: Sync, waves: Array) -> None:
        self.converge(waves, orders_stores=True)

    def converge(self, waves: Array, *, orders_stores: bool) -> None:
        if not (self._unrecorded or self._recorded):
            return
        if orders_stores and waves is EVERYWHERE:
            self._unrecorded, self._recorded = {}, set()
        for name in (WRITER, _READER) if orders_stores else (_READER,):
            np.copyto(self._floors[name], self._clocks.timeline.now, where=waves)

    def ignores(self, load: Access) -> bool:
        return load.storage not in self._tables

    def request(self, request: Request) -> None:
        operation = request.operation
        if operation.sync.ordering is Ordering.NONE and self.context.issuing is None and type(operation) is not Copy:
            for access in request.accesses:
                if access.storage in self._tables:
                    self._add(access, _changing(access) if access.writes else access.mask)

    def landed(self, access: Access) -> None:
        """A lane's wait is for its own copies alone."""
        if isinstance(access.operation, Copy) and access.operation.counter is not Counter.BULK_LOAD:
            self._add(access, access.mask if access.repeating is None else restrict(access.mask, ~access.repeating))

    def _add(self, access: Access, mask: Array | None) -> None:
        timed = _Timed(self._clocks.timeline.tick(access.operation.site), access)
        if self._deferred:
            for race in self._state.racing_lanes.get(timed.time, ()):
                count = self.context.count(race.lanes)
                if self._deferred.defer(access.operation, race.site, count, race.describe):
                    self._deferred.taint_result(access.operation, race.lanes)
        elif mask is not None:
            self._check(timed, mask)

    def _check(self, timed: _Timed, mask: Array) -> None:
        access, storage = timed.access, timed.access.storage
        earlier = self._unrecorded.setdefault(storage, [])
        earlier.append(timed if mask is access.mask else _Timed(timed.time, access.only(mask)))
        is_safe = storage not in self._recorded and len(earlier) < _MOST_DEFERRED and not _may_collide(access)
        if is_safe and not any(_may_race(access, other.access) for other in earlier[:-1]):
            return
        self._recorded.add(storage)
        for each in self._unrecorded.pop(storage):
            self._record(each)

    def _record(self, timed: _Timed) -> None:
        access, tables = timed.access, self._tables[timed.access.storage]
        cells = tables.cells(access, self._clocks.waves, lanes=self.context.shape[2])
        threads = self._rows(access, self._threads)
        for name in (WRITER, _READER) if access.writes else (WRITER,):
            if name in tables and (held := tables[name].take(cells)).max() >> _TIME_SHIFT > self._floors[name].min():
                other = held & (1 << _TIME_SHIFT) - 1
                races = (other >> _WAVE_SHIFT == threads >> _WAVE_SHIFT) & (other != threads)
                races &= (held >> _TIME_SHIFT > self._rows(access, self._floors[name])) & (held & _SEVERAL != _SEVERAL)
                self._found(timed, held, races, name)
        table, stamps = tables[WRITER if access.writes else _READER], (timed.time << _TIME_SHIFT) + threads
        table[cells] = stamps
        held = table.take(cells)
        if (is_shared := (held != stamps) & (held >> _WAVE_SHIFT == stamps >> _WAVE_SHIFT)).any():
            if access.writes:
                self._found(timed, held, is_shared & self._differs(access, cells, table, held), WRITER)
            else:
                table[cells[is_shared]] |= _SEVERAL

    def _differs(self, access: Access, cells: Array, table: Array, held: Array) -> Array:
        """For each cell of a store: whether the lane whose store came last has other bytes for it."""
        data = self._rows(access, access.part_of(access.data[0])).reshape(cells.size, -1)
        table[cells] = np.arange(cells.size).reshape(cells.shape)  # briefly, to pair them up
        last = table.take(cells).ravel()
        table[cells] = held
        return np.asarray((data != data[last]).any(axis=1)).reshape(cells.shape)

    def _found(self, timed: _Timed, held: Array, races: Array, name: str) -> None:
        if not races.any():
            return
        access, site = timed.access, timed.access.operation.site
        mine = np.broadcast_to(self._rows(access, self._threads), races.shape)[races]
        offset = int(np.broadcast_to(self._rows(access, access.offset), races.shape)[races][0])
        describe = partial(self._describe, access, offset, int(mine[0]), int(held[races][0]), name)
        if access.writes and name == WRITER:
            self.report.add(Kind.RACE, site, len(np.unique(mine)), describe)
            return
        loads = held[races] if access.writes else (timed.time << _TIME_SHIFT) + mine
        for time in np.unique(loads >> _TIME_SHIFT).tolist():
            lanes = np.isin(self._threads, loads - (time << _TIME_SHIFT))
            self._state.racing_lanes.setdefault(time, []).append(RacingLanes(lanes, site, describe))
        self._state.has_racing_reads = True
        self.report.keep_place(Kind.RACE, site)

    def _describe(self, access: Access, offset: int, thread: int, earlier: int, what: str) -> Description:
        subject, byte = names.locate(self.batch, access, offset)
        where = self.context.describe(*self.context.first(self._threads == thread))
        site = self._clocks.timeline.sites[earlier >> _TIME_SHIFT]
        assert site is not None
        other = f"the {what} at {site.location} by lane {earlier & _SEVERAL} of the same wave"
        return f"{subject}\n{where}, byte {byte}: nothing orders it after {other}\n{_RULE}", site

    def _rows(self, access: Access, x: Array) -> Array:
        return rows(x, access.mask, self.context.shape)


def _changing(store: Access) -> Array | None:
    """The lanes that do not store the bytes already there."""
    word = f"u{min(store.size & -store.size, 8)}"
    changes = (store.gather().view(word) != store.part_of(store.data[0]).view(word)).any(axis=3, keepdims=True)
    return store.mask if changes.all() else restrict(store.mask, changes)


def _may_race(access: Access, other: Access) -> bool:
    if not (access.writes or other.writes):
        return False
    if access.pattern and other.pattern:
        return access.pattern.overlap(other.pattern) is not Overlap.NONE
    return access.overlaps(other)


def _may_collide(access: Access) -> bool:
    """Whether two lanes of one wave may store to the same bytes."""
    if not access.writes:
        return False
    return _has_repeats(access.pattern) if access.pattern else True


@lru_cache(maxsize=4096)
def _has_repeats(pattern: Pattern) -> bool:
    offsets, lanes = np.broadcast_arrays(pattern.offset, pattern.lanes)
    return offsets.shape[2] == 1 or bool((np.diff(np.sort(offsets[lanes])) < pattern.size).any())

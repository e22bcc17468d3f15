"""Finds the earlier accesses that a new one is not ordered after."""

import numpy as np

from irguard.analysis.dependence import flag_reads, returning_atomics
from irguard.emulator.execution.batch import Batch
from irguard.emulator.memory.access import Access
from irguard.emulator.memory.addressing import Request
from irguard.emulator.memory.storage import Lds, Mapping
from irguard.kernel.arrays import Array
from irguard.kernel.operations import Copy, Ordering
from irguard.sanitizers import names
from irguard.sanitizers.base import Sanitizer
from irguard.sanitizers.races.flags import Flags
from irguard.sanitizers.races.history import ATOMICS, READERS, WRITER, History, TimedAccess
from irguard.sanitizers.races.ordering import WaveClocks
from irguard.sanitizers.races.stamps import TIME_SHIFT, AccessMode, mode_of, to_rows, wave_of
from irguard.sanitizers.races.state import RaceState
from irguard.sanitizers.report import Description, Report

_SECONDS_FOR_A_CONFLICT = 1.5e-4


class ConflictFinder(Sanitizer):
    """What both passes do. It records writes in the histories, and a subclass says what becomes of each conflict.

    `cells` has a row for each lane of an access. `places` are flat indices into it, and `name` is that of a table.
    """

    def __init__(self, batch: Batch, report: Report, clocks: WaveClocks, state: RaceState) -> None:
        super().__init__(batch, report)
        self._clocks = clocks
        self._state = state
        self._flags = Flags(batch, report, clocks, state.flags)
        self._flag_reads = flag_reads(batch.kernel)
        self._returning = returning_atomics(batch.kernel)
        self._histories = state.histories.with_lds(batch.lds) if batch.context.shape[1] > 1 else state.histories

    def ignores(self, load: Access) -> bool:
        return load.storage not in self._histories

    def request(self, request: Request) -> None:
        clocks = self._clocks
        for access in request.accesses:
            if (history := self._histories.get(access.storage)) is not None:
                time, mode = clocks.timeline.tick(access.operation.site), self._mode(access)
                if access.operation in self._returning:
                    clocks.timeline.returned.add(time)
                self._check(
                    TimedAccess(access, history.tables, clocks.waves, time, mode, clocks.floor(access)), history
                )
        # Only now, since what an access learns from a flag does not order that access itself.
        self._flags.request(request)

    def _check(self, timed: TimedAccess, history: History) -> None:
        if timed.access.writes:
            self._write(timed, history)
        else:
            self._read(timed, history)

    def _read(self, timed: TimedAccess, history: History) -> None:
        if history.last_write > timed.floor:
            cells = timed.cells()
            # Whether a copy has landed is for `missing-wait` to say.
            exempt = [AccessMode.COPY, AccessMode.SAME_VALUE]
            if timed.mode is AccessMode.ATOMIC:
                exempt.append(AccessMode.COHERENT)
            for name in (WRITER, *ATOMICS) if timed.mode is not AccessMode.ATOMIC else (WRITER,):
                if len(places := self._conflicts(timed, cells, name, exempt)):
                    self._read_races(timed, cells, name, places)

    def _write(self, timed: TimedAccess, history: History) -> None:
        cells = timed.cells()
        unordered = self._conflicts(timed, cells, WRITER, [AccessMode.COPY] if timed.mode is AccessMode.COPY else [])
        is_same = timed.has_same_value(unordered)
        self._write_races(timed, cells, WRITER, unordered[~is_same])
        history.last_write = timed.time << TIME_SHIFT
        if timed.mode is AccessMode.ATOMIC:
            history.record_in_pair(timed, cells, ATOMICS, timed.floor)
            return
        for name in ATOMICS:
            self._write_races(timed, cells, name, self._conflicts(timed, cells, name, []))
        self._record_write(timed, cells, unordered[is_same])

    def _read_races(self, timed: TimedAccess, cells: Array, name: str, places: Array) -> None:
        """At these places the table has a write that the read is not ordered after."""

    def _write_races(self, timed: TimedAccess, cells: Array, name: str, places: Array) -> None:
        """The same for a write. There may be no places."""

    def _mode(self, access: Access) -> AccessMode:
        operation = access.operation
        if operation.sync.ordering is not Ordering.NONE or operation in self._flag_reads:
            return AccessMode.ATOMIC
        if isinstance(operation, Copy):
            return AccessMode.COPY
        if access.writes and self.context.issuing is not None:
            return AccessMode.TENSOR_STORE
        return AccessMode.COHERENT if operation.sync.device_wide else AccessMode.PLAIN

    def _key(self, access: Access) -> Mapping | int:
        return access.storage if isinstance(access.storage, Mapping) else self._clocks.first_wave

    def _allows_same_value(self, access: Access) -> bool:
        """Whether a write of the bytes already there is harmless to a read.

        Not in global memory if the run has flags: bytes that an earlier launch left would hide a flag that is stale.
        """
        return isinstance(access.storage, Lds) or not self._state.flags.tensors

    def _record_write(self, timed: TimedAccess, cells: Array, same_value: Array) -> None:
        table = timed.tables[WRITER]
        table[cells] = timed.stamps
        losers = np.flatnonzero(table.take(cells) != timed.stamps)
        if len(losers):
            # Several waves write one cell in this instruction. The table briefly holds indices, to pair them up.
            table[cells] = np.arange(cells.size).reshape(cells.shape)
            winners = table[cells.ravel()[losers]]
            table[cells] = timed.stamps
            data = timed.access.part_of(timed.access.data[0])
            differ = (timed.cell_bytes(data, losers) != timed.cell_bytes(data, winners)).any(axis=1)
            self._write_races(timed, cells, WRITER, losers[differ])
            same_value = np.concatenate([same_value, losers])
        if len(same_value):
            shared = cells.ravel()[same_value]
            table[shared] += AccessMode.SAME_VALUE - timed.mode

    def _conflicts(self, timed: TimedAccess, cells: Array, name: str, exempt: list[AccessMode]) -> Array:
        """The places at which the table has an access that this one is not ordered after."""
        if name not in timed.tables:
            return np.empty(0, np.intp)
        earlier = timed.tables[name].take(cells)
        if earlier.max() <= timed.floor:
            return np.empty(0, np.intp)
        for mode in exempt:
            earlier[mode_of(earlier) == mode] = 0
        access = timed.access
        in_lds, needs_acquire = isinstance(access.storage, Lds), timed.mode is AccessMode.PLAIN and not access.writes
        places = self._clocks.unordered(
            earlier, timed.waves, timed.floor, in_lds=in_lds, were_reads=name in READERS, needs_acquire=needs_acquire
        )
        if len(places) and access.writes and self._flags.were_read(access):
            # Whoever has read a flag has seen the writes to it, whether or not their waves waited for them.
            places = self._clocks.unordered(earlier, timed.waves, 0, in_lds=False, were_reads=True, is_flag=True)
        if len(places):
            self.batch.charge(_SECONDS_FOR_A_CONFLICT)
        return places

    def _describe_conflict(self, timed: TimedAccess, cells: Array, name: str, place: int) -> Description:
        row, earlier = place // cells.shape[1], int(timed.tables[name][cells.flat[place]])
        offset = int(to_rows(timed.access, timed.batch_waves, timed.access.offset)[row, 0])
        subject, byte = names.locate(self.batch, timed.access, offset)
        return self._describe(subject, byte, int(timed.stamps[row, 0]), name.split()[-1], earlier)

    def _describe(self, subject: str, byte: int, stamp: int, what: str, earlier: int) -> Description:
        timeline = self._state.first_timeline
        other = f"the {what} at {timeline.site(earlier).location} by {timeline.describe(earlier)}"
        message = f"{subject}\n{timeline.describe(stamp)}, byte {byte}: nothing orders it after {other}"
        if what != "read" and self._clocks.has_barrier_since(wave_of(stamp), earlier):
            message += f"\na barrier lies between them, but no fence or wait for the {what} comes before it"
        return message, timeline.site(earlier)

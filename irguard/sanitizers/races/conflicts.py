"""Finds the earlier accesses that a new one is not ordered after."""

from dataclasses import dataclass

import numpy as np

from irguard.analysis.dependence import flag_reads
from irguard.emulator.execution.batch import Batch
from irguard.emulator.memory.access import Access
from irguard.emulator.memory.addressing import Request
from irguard.emulator.memory.storage import Lds, Mapping, Storage
from irguard.emulator.observer import Observer
from irguard.kernel.arrays import Array
from irguard.kernel.operations import Copy, Ordering
from irguard.sanitizers import names
from irguard.sanitizers.races.flags import Flags
from irguard.sanitizers.races.history import ATOMICS, READERS, WRITER, History, Touch
from irguard.sanitizers.races.ordering import Clocks
from irguard.sanitizers.races.second_pass import Hindsight
from irguard.sanitizers.races.stamps import TIME_SHIFT, Manner, manner_of, spread, wave_of
from irguard.sanitizers.report import Account


@dataclass(frozen=True)
class Witnesses:
    batch: Batch
    clocks: Clocks
    flags: Flags
    histories: dict[Storage, History]
    """Of the tensors that some kernel of the run may write."""
    hindsight: Hindsight


class Conflicts(Observer):
    """Keeps the histories of writes. A subclass says what becomes of each conflict."""

    def __init__(self, witnesses: Witnesses) -> None:
        batch = self._batch = witnesses.batch
        self._clocks = witnesses.clocks
        self._flags = witnesses.flags
        self._hindsight = witnesses.hindsight
        self._flag_reads = flag_reads(batch.kernel)
        self._histories = dict(witnesses.histories)
        if batch.context.shape[1] > 1:
            self._histories[batch.lds] = History(batch.lds)

    def ignores(self, load: Access) -> bool:
        return load.storage not in self._histories

    def request(self, request: Request) -> None:
        clocks = self._clocks
        for access in request.accesses:
            if (history := self._histories.get(access.storage)) is not None:
                time = clocks.timeline.tick(access.operation.site)
                touch = Touch(access, history.tables, clocks.waves, time, self._manner(access), clocks.floor(access))
                self._touch(touch, history)
        # Only now, since what an access learns from a flag does not order that access itself.
        self._flags.request(request)

    def _touch(self, touch: Touch, history: History) -> None:
        if touch.access.writes:
            self._write(touch, history)
        else:
            self._read(touch, history)

    def _read(self, touch: Touch, history: History) -> None:
        if history.last_write > touch.floor:
            cells = touch.cells()
            # Whether a copy has landed is for `missing-wait` to say.
            exempt = [Manner.COPY, Manner.AGREED] + [Manner.COHERENT] * (touch.manner is Manner.ATOMIC)
            for name in (WRITER, *ATOMICS) if touch.manner is not Manner.ATOMIC else (WRITER,):
                if len(places := self._conflicts(touch, cells, name, exempt)):
                    self._read_races(touch, cells, name, places)

    def _write(self, touch: Touch, history: History) -> None:
        cells = touch.cells()
        rivals = self._conflicts(touch, cells, WRITER, [Manner.COPY] * (touch.manner is Manner.COPY))
        agrees = touch.rewrites(rivals)
        self._write_races(touch, cells, WRITER, rivals[~agrees])
        history.last_write = touch.time << TIME_SHIFT
        if touch.manner is Manner.ATOMIC:
            history.remember(touch, cells, ATOMICS, touch.floor)
            return
        for name in ATOMICS:
            self._write_races(touch, cells, name, self._conflicts(touch, cells, name, []))
        self._become_writer(touch, cells, rivals[agrees])

    def _read_races(self, touch: Touch, cells: Array, name: str, places: Array) -> None:
        """These cells have an unordered write in the named table."""

    def _write_races(self, touch: Touch, cells: Array, name: str, places: Array) -> None:
        """The same for a write. There may be no places."""

    def _manner(self, access: Access) -> Manner:
        operation = access.operation
        if operation.sync.ordering is not Ordering.NONE or operation in self._flag_reads:
            return Manner.ATOMIC
        if isinstance(operation, Copy):
            return Manner.COPY
        return Manner.COHERENT if operation.sync.device_wide else Manner.PLAIN

    def _is_in_lds(self, touch: Touch) -> bool:
        return isinstance(touch.access.storage, Lds)

    def _key(self, access: Access) -> Mapping | int:
        return access.storage if isinstance(access.storage, Mapping) else self._clocks.first_wave

    def _forgives_rewrites(self, access: Access) -> bool:
        """Not in a handoff, where what the last launch left would hide a stale flag."""
        return isinstance(access.storage, Lds) or not self._clocks.timeline.has_flags

    def _become_writer(self, touch: Touch, cells: Array, agreed: Array) -> None:
        table = touch.tables[WRITER]
        table[cells] = touch.stamps
        losers = np.flatnonzero(table.take(cells) != touch.stamps)
        if len(losers):
            # Waves collide within this one instruction. The table briefly holds indices, to pair them up.
            table[cells] = np.arange(cells.size).reshape(cells.shape)
            winners = table[cells.ravel()[losers]]
            table[cells] = touch.stamps
            data = touch.access.part_of(touch.access.data[0])
            differ = (touch.cell_bytes(data, losers) != touch.cell_bytes(data, winners)).any(axis=1)
            self._write_races(touch, cells, WRITER, losers[differ])
            agreed = np.concatenate([agreed, losers])
        if len(agreed):
            shared = cells.ravel()[agreed]
            table[shared] += Manner.AGREED - touch.manner

    def _conflicts(self, touch: Touch, cells: Array, name: str, exempt: list[Manner]) -> Array:
        if name not in touch.tables:
            return np.empty(0, np.intp)
        earlier = touch.tables[name].take(cells)
        if earlier.max() <= touch.floor:
            return np.empty(0, np.intp)
        for manner in exempt:
            earlier[manner_of(earlier) == manner] = 0
        access = touch.access
        places = self._clocks.unordered(
            earlier,
            touch.waves,
            touch.floor,
            in_lds=isinstance(access.storage, Lds),
            were_reads=name in READERS,
            needs_acquire=touch.manner is Manner.PLAIN and not access.writes,
        )
        if len(places) and access.writes and self._flags.were_read(access):
            # Whoever has read a flag has seen the writes to it, whether or not their waves waited for them.
            places = self._clocks.unordered(earlier, touch.waves, 0, in_lds=False, were_reads=True, needs_acquire=False)
        return places

    def _account(self, touch: Touch, cells: Array, name: str, place: int) -> Account:
        row, earlier = place // cells.shape[1], int(touch.tables[name][cells.flat[place]])
        offset = int(spread(touch.access, touch.batch_waves, touch.access.offset)[row, 0])
        subject, byte = names.locate(self._batch, touch.access, offset)
        return self._describe(subject, byte, int(touch.stamps[row, 0]), name.split()[-1], earlier)

    def _describe(self, subject: str, byte: int, stamp: int, what: str, earlier: int) -> Account:
        timeline = self._hindsight.timeline
        other = f"the {what} at {timeline.site(earlier).location} by {timeline.describe(earlier)}"
        message = f"{subject}\n{timeline.describe(stamp)}, byte {byte}: nothing orders it after {other}"
        if what != "read" and self._clocks.has_met(wave_of(stamp), earlier):
            message += f"\na barrier lies between them, but no fence or wait for the {what} comes before it"
        return message, timeline.site(earlier)

"""`race`: two waves touch the same bytes, at least one of them writes, and neither happens before the other.

Each cell remembers its last writer, and two of its readers and two of its atomics, from different workgroups where
there is a choice. Lanes of one wave are in lockstep, and two writes of the same bytes agree, so neither is a race.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from irguard.emulator.access import Access
from irguard.emulator.addressing import Request
from irguard.emulator.arrays import Array
from irguard.emulator.batch import Batch
from irguard.emulator.observer import Observer
from irguard.emulator.operations import Copy, Ordering
from irguard.emulator.sanitizers import names
from irguard.emulator.sanitizers.flags import flag_reads
from irguard.emulator.sanitizers.ordering import Clocks
from irguard.emulator.sanitizers.report import Account, Report
from irguard.emulator.sanitizers.stamps import TIME_SHIFT, Manner, Tables, manner_of, spread, stamp, wave_of
from irguard.emulator.storage import Lds, Storage
from irguard.model import Kind

_WRITER = "write"
_READERS = ("read", "earlier read")
_ATOMICS = ("atomic", "earlier atomic")
_DEFERRED_READS = 64


class History:
    """Who has touched a storage."""

    def __init__(self, storage: Storage) -> None:
        self.tables = Tables(len(storage.bytes))
        self.last_write = 0
        self.deferred: list[_Event] = []
        """Reads that are not yet in the tables. Most are overtaken by a barrier before any write comes near."""


@dataclass(eq=False)
class _Event:
    access: Access
    tables: Tables
    batch_waves: Array
    time: int
    manner: Manner

    @cached_property
    def waves(self) -> Array:
        return spread(self.access, self.batch_waves, self.batch_waves)

    @cached_property
    def stamps(self) -> Array:
        return stamp(self.time, self.waves, self.manner)

    def cells(self) -> Array:
        return self.tables.cells(self.access, self.batch_waves)

    def cell_bytes(self, data: Array, places: Array) -> Array:
        """From bytes for each lane to the bytes of some of the cells."""
        return spread(self.access, self.batch_waves, data).reshape(-1, self.tables.cell)[places]


class Races(Observer):
    def __init__(self, batch: Batch, report: Report, clocks: Clocks, histories: dict[Storage, History]) -> None:
        """`histories` has the tensors that some kernel of the run may write."""
        self._batch = batch
        self._report = report
        self._clocks = clocks
        self._flag_reads = flag_reads(batch.kernel)
        self._histories = dict(histories)
        if batch.context.shape[1] > 1:
            self._histories[batch.lds] = History(batch.lds)

    def request(self, request: Request) -> None:
        for access in request.accesses:
            if (history := self._histories.get(access.storage)) is not None:
                time = self._clocks.timeline.tick(access.operation.site)
                event = _Event(access, history.tables, self._clocks.waves, time, self._manner(access))
                if access.writes:
                    self._write(event, history)
                else:
                    self._read(event, history)

    def _manner(self, access: Access) -> Manner:
        operation = access.operation
        if operation.sync.ordering is not Ordering.NONE or operation in self._flag_reads:
            return Manner.ATOMIC
        if isinstance(operation, Copy):
            return Manner.COPY
        return Manner.COHERENT if operation.sync.device_wide else Manner.PLAIN

    def _floor(self, access: Access) -> int:
        return self._clocks.lds_floor if isinstance(access.storage, Lds) else self._clocks.global_floor

    def _read(self, event: _Event, history: History) -> None:
        floor = self._floor(event.access)
        if history.last_write > floor:
            cells = event.cells()
            # Whether a copy has landed is for `missing-wait` to say.
            exempt = [Manner.COPY, Manner.AGREED] + [Manner.COHERENT] * (event.manner is Manner.ATOMIC)
            self._complain(event, cells, _WRITER, self._conflicts(event, cells, _WRITER, exempt))
            for name in _ATOMICS if event.manner is not Manner.ATOMIC else ():
                self._complain(event, cells, name, self._conflicts(event, cells, name, []))
        history.deferred.append(event)
        if len(history.deferred) > _DEFERRED_READS:
            oldest = history.deferred.pop(0)
            if oldest.time << TIME_SHIFT > floor:
                self._remember(oldest, oldest.cells(), _READERS)

    def _write(self, event: _Event, history: History) -> None:
        is_atomic = event.manner is Manner.ATOMIC
        self._record_reads(event, history)
        cells = event.cells()
        rivals = self._conflicts(event, cells, _WRITER, [Manner.COPY] * (event.manner is Manner.COPY))
        agreed = rivals[:0] if event.access.reads or not len(rivals) else rivals[self._rewrites(event, rivals)]
        self._complain(event, cells, _WRITER, _without(rivals, agreed))
        for name in _READERS:
            exempt = [Manner.ATOMIC] * (event.manner in (Manner.ATOMIC, Manner.COHERENT))
            self._complain(event, cells, name, _without(self._conflicts(event, cells, name, exempt), agreed))
        history.last_write = event.time << TIME_SHIFT
        if is_atomic:
            self._remember(event, cells, _ATOMICS)
            return
        for name in _ATOMICS:
            self._complain(event, cells, name, self._conflicts(event, cells, name, []))
        self._become_writer(event, cells, agreed)

    def _record_reads(self, write: _Event, history: History) -> None:
        floor = self._floor(write.access)
        reads = [read for read in history.deferred if read.time << TIME_SHIFT > floor]
        history.deferred = []
        for read in reads:
            if read.access.overlaps(write.access):
                self._remember(read, read.cells(), _READERS)
            else:
                history.deferred.append(read)

    def _remember(self, event: _Event, cells: Array, tables: tuple[str, str]) -> None:
        latest, floor = event.tables[tables[0]], self._floor(event.access)
        before = latest.take(cells)
        latest[cells] = event.stamps
        after = latest.take(cells)
        if (after != event.stamps).any():
            self._keep(event, cells, tables[1], np.broadcast_to(event.stamps, cells.shape), after)
        if before.max() > floor:
            self._keep(event, cells, tables[1], np.where(before > floor, before, after), after)

    def _keep(self, event: _Event, cells: Array, name: str, displaced: Array, latest: Array) -> None:
        """Put displaced stamps in the second table, unless it holds one from a wave that is further away."""
        places = np.flatnonzero(wave_of(displaced) != wave_of(latest))[::-1]
        if len(places):
            table, cells = event.tables[name], cells.ravel()[places]
            held, displaced, waves = table[cells], displaced.ravel()[places], wave_of(latest.ravel()[places])
            is_better = np.abs(wave_of(displaced) - waves) >= np.abs(wave_of(held) - waves)
            is_better |= (held <= self._floor(event.access)) | isinstance(event.access.storage, Lds)
            table[cells[is_better]] = displaced[is_better]

    def _become_writer(self, event: _Event, cells: Array, agreed: Array) -> None:
        table = event.tables[_WRITER]
        table[cells] = event.stamps
        losers = np.flatnonzero(table.take(cells) != event.stamps)
        if len(losers):
            # Waves collide within this one instruction. The table briefly holds indices, to pair them up.
            table[cells] = np.arange(cells.size).reshape(cells.shape)
            winners = table[cells.ravel()[losers]]
            table[cells] = event.stamps
            data = event.access.part_of(event.access.data[0])
            differ = (event.cell_bytes(data, losers) != event.cell_bytes(data, winners)).any(axis=1)
            self._complain(event, cells, _WRITER, losers[differ])
            agreed = np.concatenate([agreed, losers])
        if len(agreed):
            shared = cells.ravel()[agreed]
            table[shared] += Manner.AGREED - event.manner

    def _rewrites(self, event: _Event, places: Array) -> Array:
        """Which of these cells already hold what the event writes."""
        access = event.access
        new, old = event.cell_bytes(access.part_of(access.data[0]), places), event.cell_bytes(access.gather(), places)
        same: Array = (new == old).all(axis=1)
        return same

    def _conflicts(self, event: _Event, cells: Array, name: str, exempt: list[Manner]) -> Array:
        if name not in event.tables:
            return np.empty(0, np.intp)
        earlier = event.tables[name].take(cells)
        if earlier.max() <= self._floor(event.access):
            return np.empty(0, np.intp)
        for manner in exempt:
            earlier[manner_of(earlier) == manner] = 0
        return self._clocks.unordered(
            earlier,
            event.waves,
            in_lds=isinstance(event.access.storage, Lds),
            were_reads=name in _READERS,
            needs_acquire=event.manner is Manner.PLAIN and not event.access.writes,
        )

    def _complain(self, event: _Event, cells: Array, name: str, places: Array) -> None:
        if not len(places):
            return
        access, timeline, rows = event.access, self._clocks.timeline, places // cells.shape[1]

        def describe() -> Account:
            earlier = int(event.tables[name][cells.flat[places[0]]])
            offset = int(spread(access, event.batch_waves, access.offset)[rows[0], 0])
            subject, byte = names.locate(self._batch, access, offset)
            where, site = f"{timeline.describe(int(event.stamps[rows[0], 0]))}, byte {byte}", timeline.site(earlier)
            other = f"the {name.split()[-1]} at {site.location} by {timeline.describe(earlier)}"
            return f"{subject}\n{where}: nothing orders it after {other}", site

        self._report.add(Kind.RACE, access.operation.site, len(np.unique(rows)), describe)


def _without(places: Array, others: Array) -> Array:
    return np.setdiff1d(places, others) if len(places) and len(others) else places

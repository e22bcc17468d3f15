"""`race`: LDS that an ordinary store wrote, and that TMA or `wgmma` reads with no `fence.proxy.async` between the two.

Those read by another path, the "async proxy" of the PTX ISA, which no barrier orders. The fence may come before the
barrier, in the storing wave, or after it.
"""

import numpy as np

from irguard.emulator.execution.batch import Batch
from irguard.emulator.memory.access import Access
from irguard.emulator.memory.addressing import Request
from irguard.emulator.memory.storage import Lds
from irguard.emulator.observer import Observer
from irguard.kernel.operations import Copy
from irguard.sanitizers import names
from irguard.sanitizers.deferred_findings import DeferredFindings
from irguard.sanitizers.races.history import WRITER
from irguard.sanitizers.races.ordering import WaveClocks
from irguard.sanitizers.races.stamps import AccessMode, CellTables, bytes_at, stamp, time_of, to_rows, wave_of
from irguard.sanitizers.report import Description

_MOST_DEFERRED = 256


class ProxyFences(Observer):
    def __init__(self, batch: Batch, clocks: WaveClocks, deferred: DeferredFindings) -> None:
        self._batch, self._clocks, self._deferred = batch, clocks, deferred
        self._tables = CellTables(len(batch.lds.bytes))
        self._unrecorded: list[tuple[int, Access]] = []
        """Writes that are not in the table yet, with their times. Most are fenced before a read overlaps them."""
        self._last_recorded = 0

    def ignores(self, load: Access) -> bool:
        return True

    def request(self, request: Request) -> None:
        for access in request.accesses:
            if isinstance(access.storage, Lds) and access.writes:
                self._unrecorded.append((self._clocks.timeline.tick(access.operation.site), access))
                if len(self._unrecorded) > _MOST_DEFERRED:
                    self._record()
            elif access.operation.is_async_read:
                self._check(access)

    def _record(self) -> None:
        waves = self._clocks.waves
        for time, write in self._unrecorded:
            cells = self._tables.cells(write, waves)
            is_copy = isinstance(write.operation, Copy)  # it replaces what a store left, and needs no fence itself
            self._tables[WRITER][cells] = 0 if is_copy else stamp(time, to_rows(write, waves, waves), AccessMode.PLAIN)
            self._last_recorded = self._last_recorded if is_copy else time
        self._unrecorded = []

    def _check(self, read: Access) -> None:
        clocks, fenced = self._clocks, self._clocks.fenced_times()
        floor = int(fenced.min())
        self._unrecorded = [(time, write) for time, write in self._unrecorded if time >= floor]
        stores = (write for _, write in self._unrecorded if not isinstance(write.operation, Copy))
        if self._last_recorded < max(floor, 1) and not any(map(read.overlaps, stores)):
            return
        self._record()
        cells, waves = self._tables.cells(read, clocks.waves), to_rows(read, clocks.waves, clocks.waves)
        writes, width = self._tables[WRITER].take(cells), fenced.shape[1]
        known = fenced[waves - clocks.first_wave, (wave_of(writes) - clocks.first_wave) % width]
        if not len(places := np.flatnonzero((writes > 0) & (time_of(writes) >= known))):
            return
        rows = places // cells.shape[1]

        def describe() -> Description:
            timeline, write = clocks.timeline, int(writes.flat[places[0]])
            subject, byte = names.locate(self._batch, read, int(to_rows(read, clocks.waves, read.offset)[rows[0], 0]))
            reader = timeline.describe(stamp(0, int(waves[rows[0], 0]), AccessMode.PLAIN))
            other = f"the write at {timeline.site(write).location} by {timeline.describe(write)}"
            rule = "TMA and `wgmma` see a store only after `fence.proxy.async`, which is `fence_async_shared` in Gluon"
            return f"{subject}\n{reader}, byte {byte}: no fence orders it after {other}\n{rule}", timeline.site(write)

        self._deferred.add(read.operation, len(np.unique(rows)), describe, bytes_at(read, clocks.waves, cells, places))

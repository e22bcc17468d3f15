"""`missing-wait`: a write to LDS that a `wgmma` or a TMA store may still be reading.

Such a read ends when its wave waits for the group in which it was committed. Another wave must be ordered after that
wait. A `wgmma` is one operation of four waves, so the wait of any of them will do.
"""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from irguard.emulator.execution.batch import Batch
from irguard.emulator.memory.access import Access
from irguard.emulator.memory.addressing import Request
from irguard.emulator.memory.storage import Lds, Storage
from irguard.kernel.arrays import EVERYWHERE, Array, as_mask, at
from irguard.kernel.operations import ASYNC_READERS, Counter, Load
from irguard.model import Kind
from irguard.sanitizers import names
from irguard.sanitizers.base import Sanitizer
from irguard.sanitizers.races.ordering import WaveClocks
from irguard.sanitizers.races.stamps import time_of
from irguard.sanitizers.report import Description, Report

_NOT_READ, _IN_FLIGHT = -1, 1 << 62


@dataclass
class _Read:
    """The latest read of some bytes by each wave."""

    access: Access
    counter: Counter
    group: Array
    ended: Array
    """The time of its wait."""


class AsyncReads(Sanitizer):
    def __init__(self, batch: Batch, report: Report, clocks: WaveClocks) -> None:
        super().__init__(batch, report)
        self._clocks = clocks
        self._reads: dict[Hashable, _Read] = {}
        self._committed: dict[Counter, Array] = defaultdict(lambda: np.zeros_like(clocks.waves))

    def ignores(self, load: Access) -> bool:
        return True

    def request(self, request: Request) -> None:
        for access in request.accesses:
            if access.operation.is_async_read:
                self._issue(access)
            elif self._reads and access.writes and isinstance(access.storage, Lds):
                for read in self._reads.values():
                    if access.overlaps(read.access):
                        self._check(access, read)

    def mark(self, counter: Counter, waves: Array) -> None:
        self._committed[counter] += waves

    def wait(self, counter: Counter, allowed: int, waves: Array) -> None:
        if counter not in ASYNC_READERS:
            return
        now, last = self._clocks.timeline.tick(), self._committed[counter] - allowed
        for read in self._reads.values():
            if read.counter is counter:
                np.copyto(read.ended, now, where=waves & (read.group <= last) & (read.ended == _IN_FLIGHT))

    def depart(self, waves: Array) -> None:
        floor = time_of(self._clocks.lds_floor(EVERYWHERE))
        self._reads = {key: read for key, read in self._reads.items() if read.ended.max() >= floor}

    def _issue(self, access: Access) -> None:
        assert isinstance(access.operation, Load) and access.operation.counter
        counter, waves = access.operation.counter, self._clocks.waves
        key = counter, access.pattern or (access.offset.tobytes(), access.offset.shape, access.size)
        if key not in self._reads:
            self._reads[key] = _Read(access, counter, np.zeros_like(waves), np.full_like(waves, _NOT_READ))
        read, issuing = self._reads[key], access.mask.any(axis=2, keepdims=True)
        read.access = access
        np.copyto(read.group, self._committed[counter] + 1, where=issuing)
        np.copyto(read.ended, _IN_FLIGHT, where=issuing)

    def _check(self, write: Access, read: _Read) -> None:
        groups, width, _ = self.context.shape
        known = self._clocks.barrier_times().reshape(groups, width, width)
        np.einsum("gww->gw", known)[...] = _IN_FLIGHT
        # [g, w, v]: whether wave w cannot tell that the read of wave v has ended.
        is_open = read.ended.reshape(groups, 1, width) >= known
        team = ASYNC_READERS[read.counter]
        is_open = np.asarray(is_open[..., : width - width % team].reshape(groups, width, -1, team).all(axis=3))
        for place in np.flatnonzero(is_open.any(axis=(0, 1))):
            if (writers := write.mask & is_open[:, :, place, None, None]).any():
                self._compare(write, writers, read, np.arange(width).reshape(1, -1, 1, 1) // team == place)

    def _compare(self, write: Access, writers: Array, read: _Read, team: Array) -> None:
        readers = as_mask(team & (read.ended != _NOT_READ))
        assert readers is not None
        in_use = Storage(np.zeros_like(write.storage.bytes))
        read.access.only(readers).mark(in_use)
        changes = write.gather() != write.part_of(write.data[0])
        lanes = writers & (changes & (write.gather(in_use) != 0)).any(axis=3, keepdims=True)
        if not lanes.any():
            return

        def describe() -> Description:
            lane, site = self.context.first(lanes), read.access.operation.site
            subject, byte = names.locate(self.batch, write, int(at(write.offset, lane)))
            is_waited = (read.ended * team)[lane[0]].max() < _IN_FLIGHT
            fault = "was waited for, but no barrier follows that wait" if is_waited else "has not been waited for"
            where = self.context.describe(*lane)
            return f"{subject}\n{where}, byte {byte}: the asynchronous read at {site.location} {fault}", site

        self.report.add(Kind.MISSING_WAIT, write.operation.site, self.context.count(lanes), describe)

"""A barrier with phases gives the waves that waited for a phase all that was known to those that arrived in it."""

import numpy as np

from irguard.emulator.observer import Observer
from irguard.kernel.arrays import Array
from irguard.sanitizers.races.ordering import LANDED, WaveClocks
from irguard.sanitizers.races.vector_clocks import Inbox


class PhaseOrder(Observer):
    def __init__(self, clocks: WaveClocks) -> None:
        self._clocks = clocks
        self._arrived: dict[int, Array] = {}
        self._completed: dict[int, Array] = {}
        """By barrier: the times of its arrivals so far, and of those in complete phases."""
        self._inboxes: dict[tuple[int, int], dict[int, tuple[Inbox, Inbox]]] = {}
        """By barrier and workgroup, what each wave brought."""

    def signal(self, barrier: int, waves: Array) -> None:
        clocks = self._clocks
        self._arrived[barrier] = np.maximum(self._arrived.get(barrier, 0), clocks.times_of(waves))
        for wave, inboxes in clocks.inboxes_of(waves):
            self._inboxes.setdefault((barrier, clocks.group_of(wave)), {})[wave] = inboxes

    def complete_phase(self, barrier: int, groups: Array) -> None:
        self._completed[barrier] = np.maximum(self._completed.get(barrier, 0), self._arrived[barrier] * groups)

    def pass_phase(self, barrier: int, waves: Array, copiers: Array | None) -> None:
        clocks = self._clocks
        if (times := self._completed.get(barrier)) is None:
            return
        if copiers is not None:
            np.copyto(times[:, 0, :, LANDED], clocks.timeline.tick(), where=copiers[:, :, 0, 0])
        clocks.learn(waves, times)
        if self._inboxes:
            for wave in clocks.numbers(waves):
                for inboxes in self._inboxes.get((barrier, clocks.group_of(wave)), {}).values():
                    clocks.receive(wave, inboxes)

"""A cluster's barrier orders its workgroups as if each of them set a flag, and all of them polled every flag."""

from collections import Counter
from dataclasses import replace

from irguard.emulator.observer import Observer
from irguard.kernel.arrays import Array
from irguard.sanitizers.races.ordering import WaveClocks
from irguard.sanitizers.races.vector_clocks import Message


class ClusterOrder(Observer):
    def __init__(self, clocks: WaveClocks) -> None:
        self._clocks = clocks
        self._signals: Counter[int] = Counter()
        self._waits: Counter[int] = Counter()
        self._sent: dict[tuple[range, int], list[Message]] = {}
        """By cluster and phase."""

    def signal_cluster(self, waves: Array) -> None:
        for wave in self._clocks.numbers(waves):
            group = self._clocks.group_of(wave)
            self._signals[group] += 1
            phase = self._signals[group]
            message = replace(self._clocks.message_from(wave), chain=group, serial=phase)
            self._sent.setdefault((self._clocks.cluster_of(wave), phase), []).append(message)

    def leave_cluster_barrier(self, waves: Array) -> None:
        for wave in self._clocks.numbers(waves):
            self._waits[wave] += 1
            for message in self._sent.get((self._clocks.cluster_of(wave), self._waits[wave]), ()):
                self._clocks.observe(wave, message)

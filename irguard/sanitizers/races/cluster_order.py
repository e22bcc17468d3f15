"""A cluster's barrier orders its workgroups as a flag would that each of them sets and all of them poll."""

from collections import Counter
from math import prod

import numpy as np

from irguard.emulator.observer import Observer
from irguard.kernel.arrays import Array
from irguard.kernel.context import Context
from irguard.sanitizers.races.ordering import Clocks
from irguard.sanitizers.races.vector_clocks import Message


class ClusterOrder(Observer):
    def __init__(self, context: Context, clocks: Clocks) -> None:
        self._clocks = clocks
        self._waves_in_cluster = prod(context.launch.cluster_size) * context.shape[1]
        self._signals: Counter[int] = Counter()
        self._waits: Counter[int] = Counter()
        self._sent: dict[tuple[int, int], list[Message]] = {}
        """By cluster and phase."""

    def signal_cluster(self, waves: Array) -> None:
        clocks = self._clocks
        for wave in self._numbers(waves):
            group = clocks.group_of(wave)
            self._signals[group] += 1
            phase, earlier = self._signals[group], tuple(clocks.trusted(clocks.inbox(wave)))
            message = Message(clocks.horizons(wave), earlier, chain=group, serial=phase)
            self._sent.setdefault((self._cluster_of(wave), phase), []).append(message)

    def leave_cluster_barrier(self, waves: Array) -> None:
        for wave in self._numbers(waves):
            self._waits[wave] += 1
            for message in self._sent.get((self._cluster_of(wave), self._waits[wave]), ()):
                self._clocks.observe(wave, message)

    def _numbers(self, waves: Array) -> list[int]:
        return list(self._clocks.waves[np.broadcast_to(waves, self._clocks.waves.shape)].tolist())

    def _cluster_of(self, wave: int) -> int:
        return (wave - self._clocks.first_wave) // self._waves_in_cluster

"""gfx1250's clusters of workgroups, which start together and share a barrier. From LLVM's AMDGPUUsage.rst."""

from math import prod

import numpy as np

from irguard.emulator.execution.grid import Grid
from irguard.kernel.arrays import EVERYWHERE, Array
from irguard.kernel.context import Context
from irguard.model import Dim3


def workgroups_of(clusters: Array, extent: Dim3) -> Array:
    """The ids of the workgroups of each cluster in turn."""
    return np.asarray(clusters[:, None] * extent + Grid(extent).take(prod(extent))).reshape(-1, 3)


class ClusterBarrier:
    """One wave of each workgroup signals it, and any wave may wait for it. Finished workgroups drop out."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._signals = np.zeros((context.shape[0], 1, 1, 1), np.int64)
        self._waits = np.zeros((1, 1, 1, 1), np.int64)

    def signal(self, waves: Array) -> None:
        count = np.broadcast_to(waves, (*self._context.shape[:2], 1, 1)).sum(axis=1, keepdims=True)
        if count.max() > 1:
            self._context.unsupported("several waves of one workgroup signal the cluster's barrier")
        self._signals = self._signals + count

    def depart(self, waves: Array) -> None:
        self._waits = self._waits + waves

    def released(self, live: Array) -> Array:
        if (size := prod(self._context.launch.cluster_size)) == 1:
            return EVERYWHERE
        signals = np.where(live.any(axis=(1, 2), keepdims=True), self._signals, np.iinfo(np.int64).max)
        completed = signals.reshape(-1, size).min(axis=1).repeat(size).reshape(-1, 1, 1, 1)
        return np.asarray(self._waits < completed)

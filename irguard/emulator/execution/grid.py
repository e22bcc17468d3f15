"""The order in which a launch's workgroups start."""

from itertools import product
from math import prod

import numpy as np

from irguard.kernel.arrays import Array
from irguard.model import Dim3

_EDGE_DEPTH = 8
"""Kernels remap ids across an MI300's eight dies, so the last tile can belong to any of the last eight workgroups."""
_PROBES = 16
REVERSED = 0
"""The start order that is no shuffle. Any larger number seeds one."""


class Grid:
    """Every workgroup, x fastest."""

    def __init__(self, extent: Dim3) -> None:
        self.extent = extent
        self.next, self.end = 0, prod(extent)
        """The places in that order of those that are left."""

    @property
    def remaining(self) -> int:
        return self.end - self.next

    def take(self, limit: int) -> Array:
        """Up to `limit` ids, shaped (workgroup, 3)."""
        linear = np.arange(self.next, min(self.next + limit, self.end))
        self.next += len(linear)
        return np.stack(np.unravel_index(self._at(linear), self.extent, order="F"), axis=1)

    def _at(self, places: Array) -> Array:
        return places


class ReorderedGrid(Grid):
    """Every workgroup, in another order within each `window` of them: those that the card holds at once.

    Each `run` of neighbours stays together, so that a chain of workgroups that wait for each other needs few polls.
    """

    def __init__(self, extent: Dim3, order: int, window: int, run: int) -> None:
        super().__init__(extent)
        self._order, self._window, self._run = order, window, run

    def _at(self, places: Array) -> Array:
        windows = range(int(places[0]) // self._window, int(places[-1]) // self._window + 1)
        return np.asarray(np.concatenate([self._ids(window) for window in windows])[places - windows[0] * self._window])

    def _ids(self, window: int) -> Array:
        ids = np.arange(window * self._window, min((window + 1) * self._window, prod(self.extent)))
        if self._order == REVERSED:
            return ids[::-1]
        generator = np.random.default_rng([self._order, window])
        runs = np.split(ids, range(self._run, len(ids), self._run))
        return np.concatenate([generator.permutation(runs[place]) for place in generator.permutation(len(runs))])


class SampledGrid(Grid):
    """The workgroups at the edges of the grid. More are added for as long as those wait, or write nothing."""

    def __init__(self, extent: Dim3) -> None:
        super().__init__(extent)
        longest = extent.index(max(extent))
        ends = [_ends(length, _EDGE_DEPTH if axis == longest else 1) for axis, length in enumerate(extent)]
        self._queue = [(x, y, z) for z, y, x in product(*reversed(ends))]
        self._chosen = set(self._queue)
        self._radius = 1
        self._has_probed = False
        self.writers: set[Dim3] = set()
        """Those that have written to global memory."""

    @property
    def remaining(self) -> int:
        return len(self._queue)

    def take(self, limit: int) -> Array:
        taken, self._queue = self._queue[:limit], self._queue[limit:]
        return np.array(taken)

    def widen(self, waiting: Array) -> bool:
        """Add workgroups that the waiting ones may need; say whether there were any."""
        # A peer is nearly always a neighbour along one axis, as in split-K. Any other is found by running them all.
        while not self._queue and self._radius < 2 * max(self.extent):
            for x, y, z in waiting.tolist():
                self._add([(i, y, z) for i in self._near(x, 0)])
                self._add([(x, i, z) for i in self._near(y, 1)])
                self._add([(x, y, i) for i in self._near(z, 2)])
            self._radius *= 2
        while not self._queue and super().remaining:
            self._add([(x, y, z) for x, y, z in super().take(len(self._chosen)).tolist()])
        return bool(self._queue)

    def look_for_work(self) -> None:
        """Find the last workgroup that writes, which has the highest addresses. A MoE's grid ends in idle ones."""
        if not self.writers and self._has_probed:
            return
        self._has_probed = True
        tops = [max((group[axis] for group in self.writers), default=0) for axis in range(3)]
        for axis, top in enumerate(tops):
            idle = min((group[axis] for group in self._chosen if group[axis] > top and self.writers), default=None)
            if self.writers and idle is None:
                continue
            last = self.extent[axis] - 1 if idle is None else idle
            between = np.linspace(top, last, _PROBES + 2).astype(int).tolist()
            places = [[0, each] for each in tops]
            places[axis] = [*range(max(top - _EDGE_DEPTH + 1, 0), top + 1)] if idle == top + 1 else between
            self._add(sorted({(x, y, z) for x, y, z in product(*places)}))

    def _near(self, index: int, axis: int) -> range:
        return range(max(index - self._radius, 0), min(index + self._radius + 1, self.extent[axis]))

    def _add(self, groups: list[Dim3]) -> None:
        self._queue += [group for group in groups if group not in self._chosen]
        self._chosen.update(groups)


def _ends(length: int, depth: int) -> list[int]:
    return sorted({*range(min(depth, length)), *range(max(length - depth, 0), length)})

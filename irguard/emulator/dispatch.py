"""One launch in progress: it starts batches for as long as the card has room for them."""

from collections.abc import Callable
from math import prod

import numpy as np

from irguard.emulator.arrays import Array, as_mask
from irguard.emulator.batch import Batch
from irguard.emulator.context import Context
from irguard.emulator.grid import Grid, SampledGrid
from irguard.emulator.kernel import Kernel
from irguard.emulator.storage import GlobalMemory, LdsLayout
from irguard.model import Finding, Kind, Launch, LaunchError, Target

_MAX_THREADS = 1024
_WAVES_PER_COMPUTE_UNIT = 32
_BATCH_LANES = 1 << 14
"""Enough to hide the cost of a NumPy call, and few enough that a value stays in the CPU's cache."""


class Dispatch:
    def __init__(
        self,
        launch: Launch,
        kernel: Kernel,
        identifier: int,
        target: Target,
        memory: GlobalMemory,
        symbols: dict[str, int],
        *,
        sampled: bool,
    ) -> None:
        self.launch = launch
        self.resident: list[Batch] = []
        self.kernel = kernel
        self._identifier = identifier
        self._memory = memory
        self._layout = LdsLayout(kernel.variables, launch.dynamic_lds)
        self._symbols = symbols | {name: array.start for name, array in self._layout.arrays.items()}
        _validate(launch, self._layout, target)
        self._grid = (SampledGrid if sampled else Grid)(launch.grid)
        self._waves, self._lanes = -(-prod(launch.block) // target.wave_size), target.wave_size
        per_unit = min(_WAVES_PER_COMPUTE_UNIT // self._waves, target.lds_bytes // max(self._layout.size, 1))
        self._capacity = target.compute_units * per_unit

    @property
    def is_finished(self) -> bool:
        return not self.resident and not self._grid.remaining

    @property
    def unstarted(self) -> int:
        return self._grid.remaining

    def advance(self, step_budget: int, watch: Callable[[Batch], None] | None) -> bool:
        """Run until finished or waiting; say whether any workgroup started or any batch ended."""
        before = len(self.resident)
        self.resident = [batch for batch in self.resident if not batch.run(step_budget)]
        progressed = len(self.resident) < before
        while self._grid.remaining and (room := self._capacity - len(self._waiting_groups())) > 0:
            batch = self._batch(self._grid.take(min(room, max(_BATCH_LANES // (self._waves * self._lanes), 1))))
            if watch:
                watch(batch)
            if not batch.run(step_budget):
                self.resident.append(batch)
            progressed = True
        return progressed

    def widen(self) -> bool:
        """Sample more workgroups, if only some were to run."""
        return not self._grid.remaining and self._grid.widen(self._waiting_groups())

    def _waiting_groups(self) -> Array:
        return np.concatenate([np.empty((0, 3), int), *[batch.unfinished_groups for batch in self.resident]])

    def _batch(self, group_ids: Array) -> Batch:
        threads = np.arange(self._waves * self._lanes).reshape(1, self._waves, self._lanes, 1)
        active = as_mask(threads < prod(self.launch.block))
        assert active is not None
        context = Context(self.launch, self._identifier, group_ids, (len(group_ids), self._waves, self._lanes), active)
        return Batch(self.kernel, context, self._memory, self._layout, self._symbols)


def _validate(launch: Launch, layout: LdsLayout, target: Target) -> None:
    subject = f"launch of `{launch.kernel}`"
    if min(launch.grid) < 1 or any(
        size * count >= 2**32 for size, count in zip(launch.block, launch.grid, strict=True)
    ):
        rule = "a grid needs from 1 workgroup to 2^32 - 1 threads along each axis"
        raise LaunchError(Finding(Kind.ERROR, f"{subject} with the grid {launch.grid}\n{rule}"))
    if min(launch.block) < 1 or prod(launch.block) > _MAX_THREADS:
        rule = f"a block needs from 1 to {_MAX_THREADS} threads"
        raise LaunchError(Finding(Kind.ERROR, f"{subject} with the block {launch.block}\n{rule}"))
    if launch.dynamic_lds < 0 or layout.size > target.lds_bytes:
        rule = f"{target.arch} has {target.lds_bytes} for a workgroup"
        raise LaunchError(Finding(Kind.RESOURCE_LIMIT, f"{subject} with {layout.size} bytes of LDS\n{rule}"))

"""One launch in progress: it starts batches for as long as the card has room for them."""

from collections.abc import Callable, Sequence
from functools import cached_property
from math import prod

import numpy as np

from irguard.emulator.execution.batch import Batch
from irguard.emulator.execution.clusters import workgroups_of
from irguard.emulator.execution.grid import Grid, ReorderedGrid, SampledGrid
from irguard.emulator.legality import refusal
from irguard.emulator.memory.access import Access
from irguard.emulator.memory.addressing import Request
from irguard.emulator.memory.patterns import Patterns
from irguard.emulator.memory.storage import GlobalMemory, LdsLayout, Mapping
from irguard.emulator.observer import Observer
from irguard.kernel.arrays import Array, as_mask
from irguard.kernel.context import Context
from irguard.kernel.decoded import Kernel
from irguard.model import Dim3, Finding, Kind, Launch, LaunchError, Resources, Target
from irguard.model.targets import SIMDS

Watch = Callable[[Batch], None]
"""Called with each batch before it starts."""

BATCH_LANES = 1 << 14
"""Enough to hide the cost of a NumPy call, and few enough that a value stays in the CPU's cache."""
_TURNS_TO_SEE_A_FLAG = 3
"""A first poll may get a stale value, and a turn may end between a poll and its test."""


class _WritingClusters(Observer):
    """Notes the clusters that write to global memory."""

    def __init__(self, context: Context, writers: set[Dim3]) -> None:
        self._context = context
        self._writers = writers

    def ignores(self, load: Access) -> bool:
        return True

    def request(self, request: Request) -> None:
        context = self._context
        for access in request.accesses:
            if access.writes and isinstance(access.storage, Mapping):
                groups = context.group_ids[np.broadcast_to(access.mask.any(axis=(1, 2, 3)), context.shape[:1])]
                self._writers.update((x, y, z) for x, y, z in (groups // context.launch.cluster_size).tolist())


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
        shortcuts: bool,
        resources: Callable[[Launch], Resources] | None,
        start_order: int | None = None,
    ) -> None:
        self.launch = launch
        self.resident: list[Batch] = []
        self.kernel = kernel
        self._identifier = identifier
        self.memory = memory
        self.is_sampled = sampled
        self.prices: Sequence[float] | None = None
        """If the native engine takes it, what each block is charged, whichever engine then runs it."""
        self._patterns = Patterns() if shortcuts else None
        self.layout = LdsLayout(kernel.variables, launch.dynamic_lds)
        self.symbols = symbols | {name: array.start for name, array in self.layout.arrays.items()}
        _check_lds(launch, self.layout, target)
        x, y, z = (count // size for count, size in zip(launch.grid, launch.cluster_size, strict=True))
        self._grid = (SampledGrid if sampled else Grid)((x, y, z))
        """Of clusters. In a launch without clusters, each workgroup counts as one."""
        self._cluster = prod(launch.cluster_size)
        self._waves, self._lanes = -(-prod(launch.block) // target.wave_size), target.wave_size
        self.target, self._resources = target, resources
        if launch.is_cooperative and prod(launch.grid) > self._capacity:
            rule = f"it is cooperative, and the card holds only {self._capacity:,} such workgroups at once"
            raise refusal(launch, "grid", rule)
        if start_order is not None and not sampled:
            window = max(self._capacity // self._cluster, 1)
            self._grid = ReorderedGrid((x, y, z), start_order, window, self._batch_size)

    @property
    def is_finished(self) -> bool:
        return not self.resident and not self._grid.remaining

    @property
    def lanes_per_group(self) -> int:
        """With those that only fill its last wave."""
        return self._waves * self._lanes

    @property
    def unstarted(self) -> int:
        return self._grid.remaining * self._cluster

    def identifies(self, batch: Batch) -> bool:
        return batch.context.launch is self.launch and batch.context.dispatch_id == self._identifier

    def has_only(self, batch: Batch) -> bool:
        """Whether every workgroup of the grid that is not in this batch has finished."""
        return self._grid.next == prod(self._grid.extent) and all(each is batch for each in self.resident)

    @cached_property
    def _batch_size(self) -> int:
        """How many clusters a batch has, as long as no workgroup waits for another."""
        return self._admit(prod(self._grid.extent), waiting=0)

    @property
    def batch_count(self) -> int:
        return -(-prod(self._grid.extent) // self._batch_size)

    def skip_to(self, batch: int) -> None:
        self._grid.next = min(batch * self._batch_size, prod(self._grid.extent))

    def stop_before(self, batch: int) -> None:
        self._grid.end = min(batch * self._batch_size, prod(self._grid.extent))

    def advance(self, step_budget: int, watchers: Sequence[Watch]) -> bool:
        """Run until finished or waiting; say whether any workgroup started or any batch ended."""
        before = len(self.resident)
        self.resident = [batch for batch in self.resident if not _resume(batch, step_budget)]
        progressed = len(self.resident) < before
        while self._grid.remaining and (count := self._admit(self._grid.remaining, len(self._waiting_groups()))) > 0:
            batch = self.batch(workgroups_of(self._grid.take(count), self.launch.cluster_size))
            for watch in watchers:
                watch(batch)
            if isinstance(self._grid, SampledGrid):
                batch.attach(_WritingClusters(batch.context, self._grid.writers))
            if not batch.run(step_budget):
                self.resident.append(batch)
            progressed = True
        if isinstance(self._grid, SampledGrid) and self.is_finished:
            self._grid.look_for_work()
        return progressed

    def widen(self) -> bool:
        """In a sampled run, add workgroups that the waiting ones may need; say whether there were any."""
        if not isinstance(self._grid, SampledGrid) or self._grid.remaining:
            return False
        return self._grid.widen(self._waiting_groups() // self.launch.cluster_size)

    def _admit(self, remaining: int, waiting: int) -> int:
        """How many of the remaining clusters can start as a batch, beside so many waiting workgroups."""
        wanted = min(max(BATCH_LANES // (self.lanes_per_group * self._cluster), 1), remaining)
        # A kernel may rely on the card to start, sooner or later, the earlier workgroups for which it waits.
        is_unlimited = isinstance(self._grid, ReorderedGrid)
        if is_unlimited or waiting + wanted * self._cluster <= self.target.compute_units:
            return wanted
        return min(wanted, (self._capacity - waiting) // self._cluster)

    @cached_property
    def _capacity(self) -> int:
        """In workgroups. Only the back end knows the registers, and it is slow, so this is asked for late."""
        unit = self.target.unit
        waves = unit.waves_per_simd
        if self._resources and (self.kernel.polled or self.launch.is_cooperative):
            used = self._resources(self.launch)
            waves = unit.waves_with(used.vgprs + used.agprs, used.sgprs)
        per_unit = min(waves * SIMDS // self._waves, unit.lds_bytes // max(self.layout.size, 1))
        return self.target.compute_units * max(per_unit, 1)

    def _waiting_groups(self) -> Array:
        return np.concatenate([np.empty((0, 3), int), *[batch.unfinished_groups for batch in self.resident]])

    def batch(self, group_ids: Array) -> Batch:
        threads = np.arange(self.lanes_per_group).reshape(1, self._waves, self._lanes, 1)
        active = as_mask(threads < prod(self.launch.block))
        assert active is not None
        context = Context(self.launch, self._identifier, group_ids, (len(group_ids), self._waves, self._lanes), active)
        batch = Batch(self.kernel, context, self.memory, self.layout, self.symbols, self._patterns)
        batch.prices = self.prices
        return batch


def _resume(batch: Batch, step_budget: int) -> bool:
    """Say whether it has finished. It runs on while its waves keep ending, so that other batches need not poll."""
    turns = 1
    while turns:
        live = batch.live
        if batch.run(step_budget):
            return True
        turns = turns - 1 if batch.live is live else _TURNS_TO_SEE_A_FLAG
    return False


def _check_lds(launch: Launch, layout: LdsLayout, target: Target) -> None:
    if launch.dynamic_lds < 0 or layout.size > target.lds_bytes:
        subject, rule = f"launch of `{launch.kernel}`", f"{target.arch} has {target.lds_bytes} for a workgroup"
        raise LaunchError(Finding(Kind.RESOURCE_LIMIT, f"{subject} with {layout.size} bytes of LDS\n{rule}"))

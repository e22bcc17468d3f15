"""Some workgroups of one launch, which run together."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Protocol, TypeVar

import numpy as np

from irguard.emulator.execution.clusters import ClusterBarrier
from irguard.emulator.execution.lane_groups import LaneGroup, LaneScheduler
from irguard.emulator.execution.named_barriers import NamedBarriers
from irguard.emulator.execution.phases import PhaseBarriers
from irguard.emulator.memory.operations import MemoryUnit
from irguard.emulator.memory.patterns import Patterns
from irguard.emulator.memory.storage import GlobalMemory, Lds, LdsLayout
from irguard.emulator.observer import Observer, Tracker, listening
from irguard.ir import types
from irguard.kernel import arrays
from irguard.kernel import operations as ops
from irguard.kernel.arrays import EVERYWHERE, NOTHING, Array, as_mask, restrict, waves_of
from irguard.kernel.context import Context
from irguard.kernel.decoded import Kernel
from irguard.kernel.graph import Block, Edge, Step
from irguard.model import Finding, Kind

AnyObserver = TypeVar("AnyObserver", bound=Observer)

_SPINS_BEFORE_YIELDING = 16
_STEPS_BETWEEN_REPORTS = 2000


class Loops(Protocol):
    """What watches a batch's loops, to end the launch at one that never ends."""

    def enter(self, header: Block) -> None:
        """Some lanes come to a loop from outside it."""

    def begin_round(self, lanes: LaneGroup) -> None:
        """These lanes are about to run a loop's header."""

    def open_ended(self, block: Block) -> Finding | None:
        """For a batch that is stopped here: the loop that took most of its time, if no counter bounds that loop."""


class Batch:
    def __init__(
        self,
        kernel: Kernel,
        context: Context,
        memory: GlobalMemory,
        layout: LdsLayout,
        symbols: dict[str, int],
        patterns: Patterns | None,
    ) -> None:
        self.kernel = kernel
        self.context = context
        self.memory = memory
        self.lds = Lds(layout, context.shape[0])
        self.symbols = symbols
        """The address of each global variable."""
        self.live = context.active
        """The lanes that have not returned."""
        self.steps = 0
        self.prices: Sequence[float] | None = None
        self.on_block: Callable[[Block, Array], None] | None = None
        """Called with the lanes that are about to run a block."""
        self.charge: Callable[[float], None] = lambda seconds: None
        """For a sanitizer: count work that the cost of a block does not foresee. It may stop the launch."""
        self.on_progress: Callable[[], None] = lambda: None
        """Called at the start, and then every so many steps."""
        self.loops: Loops | None = None
        self.steps_of: Callable[[Block], Sequence[Step]] | None = None
        """While it is set, it gives the steps to run in place of a block's own."""
        self._next_report = 0
        self.taken: set[Edge] = set()
        """The edges that some lane has taken."""
        self._observers: list[Observer] = []
        self._trackers: list[Tracker] = []
        self._trackers_of: dict[ops.Operation, list[Tracker]] = {}
        self._on_branch: list[Callable[..., None]] = []
        self._has_shown_branch = False
        """Whether the trackers have been shown a branch. Until then they await no block."""
        self.memory_unit = MemoryUnit(kernel, context, memory, self.lds, patterns)
        self._arrivals = np.zeros((1, 1, 1, 1), np.int64)
        self._cluster_barrier = ClusterBarrier(context)
        self.phases = PhaseBarriers(context, self.memory_unit, self._observers)
        self._named_barriers = NamedBarriers(context, self._observers)
        self._scheduler = LaneScheduler()
        self.waiting = self._scheduler.waiting
        self._scheduler.add(LaneGroup(kernel.blocks[0], self.live, list(kernel.registers), []))

    def attach(self, observer: AnyObserver) -> AnyObserver:
        """Call it before the first `run`. Each hook calls the observers in the order in which they were attached."""
        self._observers.append(observer)
        if isinstance(observer, Tracker):
            self._trackers.append(observer)
            self.waiting[0].shadows.append({})
            for operation in observer.watched:
                self._trackers_of.setdefault(operation, []).append(observer)
        return observer

    @property
    def unfinished_groups(self) -> Array:
        return self.context.group_ids[np.broadcast_to(self.live.any(axis=(1, 2, 3)), self.context.shape[:1])]

    def run(self, step_budget: int) -> bool:
        """Run until every wave has finished or must wait for another batch; say whether all have finished."""
        if not self.steps:
            self._observe()
        for waiting in self.waiting:
            waiting.parked = False
        with np.errstate(all="ignore"):
            while (lane_group := self._scheduler.next(self._released)) is not None:
                self._execute(lane_group)
                if self.steps > self._next_report:
                    self._report(step_budget)
        if not self.waiting:
            # They refer to this batch, and would keep its LDS and their shadows until the next garbage collection.
            self._observers.clear()
            self._trackers.clear()
            self._trackers_of.clear()
            self.loops = self.steps_of = self.on_block = None
            self._observe()
        return not self.waiting

    def evaluate(self, operation: ops.Operation) -> Array:
        """The value of one whose inputs are all constants, without running anything."""
        return self._perform(operation, [self.kernel.registers[value.slot] for value in operation.inputs])

    def _report(self, step_budget: int) -> None:
        if self.steps > step_budget:
            where = self.context.describe(*self.context.first(self.context.active))
            message = f"`{self.kernel.name}` did not end within {step_budget} steps\n{where} is still looping"
            self.context.fail(Kind.ERROR, message)
        self._next_report = min(self.steps + _STEPS_BETWEEN_REPORTS, step_budget)
        self.on_progress()

    def _observe(self) -> None:
        self.memory_unit.observe(self._observers)
        self._on_branch = listening(self._observers, "branch")

    def _execute(self, lane_group: LaneGroup) -> None:
        block, context = lane_group.block, self.context
        context.active = lane_group.mask
        if block.heads_loop and self.loops:
            self.loops.begin_round(lane_group)
        if self.on_block:
            self.on_block(block, lane_group.mask)
        if block.barrier and block.barrier.is_for_cluster:
            context.operation = block.barrier
            self._cluster_barrier.depart(waves_of(lane_group.mask))
            for observer in self._observers:
                observer.leave_cluster_barrier(waves_of(lane_group.mask))
        elif block.barrier and block.barrier.is_for_phase:
            context.operation = block.barrier
            self.phases.depart(waves_of(lane_group.mask))
        elif block.barrier and block.barrier.is_named:
            context.operation = block.barrier
            self._named_barriers.depart()
        elif block.barrier:
            context.operation = block.barrier
            for observer in self._observers:
                observer.depart(waves_of(lane_group.mask))
        self._run_steps(block, lane_group)
        self.steps += len(block.steps) + 1
        context.operation = block.branch
        self._leave(block, lane_group)

    def _run_steps(self, block: Block, lane_group: LaneGroup) -> None:
        registers, all_shadows, trackers_of = lane_group.registers, lane_group.shadows, self._trackers_of
        if all_shadows and getattr(self._trackers[0], "shadows", None) is not all_shadows[0]:
            for tracker, shadows in zip(self._trackers, all_shadows, strict=True):
                tracker.shadows = shadows
        if self._has_shown_branch:
            for tracker in self._trackers:
                if block in tracker.awaited:
                    tracker.enter(block)
        shadowed: set[int] = set().union(*all_shadows) if any(all_shadows) else set()
        for operation, function, fetch, inputs, slot in self.steps_of(block) if self.steps_of else block.steps:
            args, trackers = fetch(registers), trackers_of.get(operation)
            if shadowed:
                if slot in shadowed:
                    shadowed.remove(slot)
                    for shadows in all_shadows:
                        shadows.pop(slot, None)
                if not shadowed.isdisjoint(inputs):
                    trackers = [t for t in self._trackers if operation in t.watched or t.shadows.keys() & inputs]
                    self.memory_unit.show_next(operation)
            registers[slot] = result = function(*args) if function else self._perform(operation, args)
            if trackers and isinstance(operation, ops.Compute):
                self.context.operation = operation
                for tracker in trackers:
                    if (shadow := tracker.computed(operation, args, result)) is not None:
                        tracker.shadows[slot] = shadow
                        shadowed.add(slot)
            elif not function and any(all_shadows) and any(slot in shadows for shadows in all_shadows):
                shadowed.add(slot)

    def _perform(self, operation: ops.Operation, args: Sequence[Array]) -> Array:
        self.context.operation = operation
        return self._perform_where(operation, args) if operation.is_predicated else self._handle(operation, args)

    def _perform_where(self, operation: ops.Operation, args: Sequence[Array]) -> Array:
        context, outer = self.context, self.context.active
        if (lanes := restrict(outer, args[-1])) is None:
            result = _zeros(operation.result.type) if operation.result else NOTHING
        else:
            context.active = lanes
            result = self._handle(operation, args[:-1])
            context.active = outer
        for tracker in self._trackers:
            if operation.inputs[-1].slot in tracker.shadows:
                tracker.predicate(operation)
        return result

    def _handle(self, operation: ops.Operation, args: Sequence[Array]) -> Array:
        own = _HANDLERS.get(type(operation))
        result = own(self, operation, args) if own else self.memory_unit.perform(operation, args)
        return NOTHING if result is None else result

    def _call(self, operation: ops.Compute | ops.Effect, args: Sequence[Array]) -> Array | None:
        return operation.function(self.context, *args)

    def _parameter(self, operation: ops.Parameter, _: Sequence[Array]) -> Array:
        assert operation.result is not None
        type = operation.result.type
        size = types.store_size(type)
        given = self.context.launch.args[operation.index]
        if len(given) < operation.offset + size:
            raise operation.site.unsupported(
                f"argument {operation.index} is a structure that the card's driver fills, such as a tensor descriptor"
            )
        data = np.frombuffer(given, np.uint8, size, operation.offset)
        return arrays.bitcast(data.reshape(1, 1, 1, size), types.Vector(types.I8, size), type)

    def _address_of(self, operation: ops.AddressOf, _: Sequence[Array]) -> Array:
        return arrays.from_bits(types.Pointer(operation.variable.space), [self.symbols[operation.variable.name]])

    def _arrive(self, operation: ops.Arrive, args: Sequence[Array]) -> None:
        waves = waves_of(self.context.active & args[0] if args else self.context.active)
        if operation.is_for_cluster:
            self._cluster_barrier.signal(waves)
            for observer in self._observers:
                observer.signal_cluster(waves)
            return
        self._arrivals = self._arrivals + waves
        for observer in self._observers:
            observer.arrive(waves)

    def _use_barrier(self, operation: ops.UseBarrier, args: Sequence[Array]) -> None:
        self._named_barriers.use(operation.action, *args)

    def _released(self, barrier: ops.Depart) -> Array:
        """The waves whose last barrier every live wave of their workgroup has reached."""
        if barrier.is_for_cluster:
            return self._cluster_barrier.released(self.live)
        if barrier.is_for_phase:
            return self.phases.released
        if barrier.is_named:
            return self._named_barriers.released()
        arrivals = np.where(waves_of(self.live), self._arrivals, np.iinfo(np.int64).max)
        released: Array = self._arrivals <= arrivals.min(axis=1, keepdims=True)
        return released

    def _leave(self, block: Block, lane_group: LaneGroup) -> None:
        if not block.edges:
            self._retire(lane_group.mask)
        elif not block.branch.inputs:
            self._follow(lane_group, block.edges[0])
        else:
            if any(lane_group.shadows):
                self._has_shown_branch = True
                for hook in self._on_branch:
                    hook(block.branch)
            selector = lane_group.registers[block.branch.inputs[0].slot]
            if selector.size == 1 and block.branch.site.name != "switch":
                self._follow(lane_group, block.edges[0 if selector.item() else 1])
                return
            *others, (edge, mask) = _choices(block, selector, lane_group.mask)
            for other, lanes in others:
                self._follow(lane_group.split(lanes), other)
            lane_group.mask = mask
            self._follow(lane_group, edge)

    def _follow(self, lane_group: LaneGroup, edge: Edge) -> None:
        lane_group.take(edge)
        self.taken.add(edge)
        if edge.enters_loop and self.loops:
            self.loops.enter(edge.target)
        if edge.polls:
            lane_group.spins += 1
            is_unchanged = lane_group.seen_version == self.memory.version
            lane_group.parked = is_unchanged or lane_group.spins % _SPINS_BEFORE_YIELDING == 0
            lane_group.seen_version = self.memory.version
        self._scheduler.add(lane_group)

    def _retire(self, lanes: Array) -> None:
        remaining = restrict(self.live, ~lanes)
        self.live = ~EVERYWHERE if remaining is None else remaining
        if (waves := as_mask(waves_of(lanes) & ~waves_of(self.live))) is not None:
            self.memory_unit.retire(waves)
            for observer in self._observers:
                observer.retire(waves)


_HANDLERS: dict[type, Callable[[Batch, Any, Sequence[Array]], Array | None]] = {
    ops.Compute: Batch._call,
    ops.Effect: Batch._call,
    ops.Parameter: Batch._parameter,
    ops.AddressOf: Batch._address_of,
    ops.Arrive: Batch._arrive,
    ops.InitializeBarrier: lambda batch, operation, args: batch.phases.initialize(operation, args),
    ops.Signal: lambda batch, operation, args: batch.phases.signal(operation, args),
    ops.AwaitPhase: lambda batch, operation, args: batch.phases.begin_wait(operation, args),
    ops.UseBarrier: Batch._use_barrier,
}


@cache
def _zeros(type: types.Type) -> Array:
    return arrays.from_bits(type, [0] * types.count_of(type))


def _choices(block: Block, selector: Array, lanes: Array) -> list[tuple[Edge, Array]]:
    """The edges that some lane takes, with those lanes."""
    if block.branch.site.name == "switch":
        matches = [selector == case for case in block.branch.cases]
        conditions = [~np.isin(selector, block.branch.cases), *matches]
    else:
        conditions = [selector, ~selector]
    masks = [restrict(lanes, condition) for condition in conditions]
    return [(edge, mask) for edge, mask in zip(block.edges, masks, strict=True) if mask is not None]

"""Makes long loops jump from their first round to their last few, where a persistent kernel's offsets are highest.

A value steers if an address, a branch or a divisor is computed from it, directly or through memory. Each that does gets
what it would hold in that later round. A loop is left alone if one cannot be worked out, or if the loop writes memory
from which one is read. So the launch makes no access that it would not make with the whole loop.

That misses memory which is written through one argument or loaded pointer and read through another, and memory which a
later launch reads. Sums and other data go stale, which is why this serves only sampled runs.

The index of a double buffer cannot be worked out, but need not be. If the LDS addresses are independent of all else
that steers, they go on from where the first round left them. An LDS access in the last rounds or after the loop then
has an early round's address, which is harmless if the addresses repeat, and can give a false finding if they do not.
"""

from collections.abc import Sequence
from dataclasses import replace

from irguard.analysis.provenance import Roots, roots_in
from irguard.ir import Instruction, types
from irguard.kernel import graph
from irguard.kernel.builder import Builder
from irguard.kernel.decoded import Kernel, load_kernel
from irguard.kernel.graph import Block, Loop
from irguard.kernel.operations import (
    DIVISIONS,
    PLAIN,
    Atomic,
    Compute,
    Effect,
    Load,
    MemoryOperation,
    Operation,
    Signal,
    Site,
    Value,
)
from irguard.model import Target

_LAST_ROUNDS = 3
_MAX_PIPELINE_DEPTH = 8
"""Through how many rounds a value is followed, where each hands it to the next as a software pipeline does."""


class _CannotSkip(Exception):
    """The loop's count of rounds, or what a value holds in a later round, cannot be worked out."""


def load_with_skipped_loops(text: str, name: str, target: Target, shortcuts: bool = True) -> Kernel:
    return load_kernel(text, name, target, shortcuts, _skip_middle_rounds)


def _skip_middle_rounds(blocks: list[Block], target: Target) -> None:
    operations = graph.operations(blocks)
    # Workgroups that talk to each other may count each other's rounds.
    if any(map(_synchronizes, operations)):
        return
    lds_addresses = [value for op in operations for value in _lds_addresses(op)]
    others = [value for op in operations for value in _other_steering_inputs(op)]
    others += [value for block in blocks for value in block.branch.inputs]
    roots = roots_in(blocks)
    steers_lds, steers_others = _steering(lds_addresses, roots), _steering(others, roots)
    steering = steers_lds | steers_others
    for loop in graph.find_loops(blocks):
        if any(isinstance(op, MemoryOperation) and op.data and op in steering for op in loop.operations):
            continue
        has_jump = _try_jump(loop, target, steering)
        if not has_jump and _lds_is_independent(loop, steers_lds, steers_others):
            _try_jump(loop, target, steers_others)


def _try_jump(loop: Loop, target: Target, steering: set[Operation]) -> bool:
    try:
        _Jump(loop, target).insert(steering)
    except _CannotSkip:
        return False
    return True


def _lds_is_independent(loop: Loop, steers_lds: set[Operation], steers_others: set[Operation]) -> bool:
    """Whether no value that the loop carries steers both LDS and something else, and nothing else is steered by LDS."""
    carried = {phi.definition for _, edge in loop.back_edges for phi, _ in edge.moves}
    is_steered_by_lds = any(isinstance(op, MemoryOperation) and op.is_in_lds for op in steers_others)
    return carried.isdisjoint(steers_lds & steers_others) and not is_steered_by_lds


def _synchronizes(operation: Operation) -> bool:
    is_marked = "atomic" in operation.site.name or not {"atomic", "volatile"}.isdisjoint(operation.site.flags)
    return (
        isinstance(operation, Atomic | Signal) or is_marked or (isinstance(operation, Load) and operation.sync != PLAIN)
    )


def _steering(values: Sequence[Value], roots: dict[MemoryOperation, Roots]) -> set[Operation]:
    """The operations that the values are computed from, and the writes to memory that any of those may read."""

    def may_overlap(a: MemoryOperation, b: MemoryOperation) -> bool:
        return bool(roots[a] & roots[b]) if roots[a] and roots[b] else a.inputs[0].type == b.inputs[0].type

    writes = [access for access in roots if access.data]
    steering = set(graph.sources(values))
    while True:
        loads = [op for op in steering if isinstance(op, Load)]
        steering_writes = [
            write for write in writes if write not in steering and any(may_overlap(write, op) for op in loads)
        ]
        if not steering_writes:
            return steering
        steering.update(steering_writes, graph.sources(value for write in steering_writes for value in write.data))


def _lds_addresses(operation: Operation) -> tuple[Value, ...]:
    """An `Effect` counts since it may set `m0`, which is the LDS address of a copy."""
    if isinstance(operation, MemoryOperation) and operation.is_in_lds:
        return operation.address
    return operation.inputs if isinstance(operation, Effect) else ()


def _other_steering_inputs(operation: Operation) -> tuple[Value, ...]:
    """Addresses outside LDS, their masks, and divisors."""
    if isinstance(operation, MemoryOperation) and not operation.is_in_lds:
        return (*operation.address, operation.inputs[-1]) if operation.is_predicated else operation.address
    if isinstance(operation, Compute) and operation.meaning in DIVISIONS:
        return operation.inputs[1:]
    return ()


class _Jump:
    """The operations that end a round of a loop with one back edge, and one exit that every round passes."""

    def __init__(self, loop: Loop, target: Target) -> None:
        exits = [block for block in loop.blocks if not loop.blocks.issuperset(block.successors)]
        (self._latch, self._back), *others = loop.back_edges
        if others or exits not in ([loop.header], [self._latch]):
            raise _CannotSkip
        phis = [phi for edge in loop.edges for phi, _ in edge.moves]
        self._varying = {*phis, *(operation.result for operation in loop.operations)}
        # Unoptimised IR computes some values anew in each round, and gets the same.
        pure = [op for op in loop.operations if isinstance(op, Compute) and not op.contextual]
        while same := self._varying & {op.result for op in pure if self._varying.isdisjoint(op.inputs)}:
            self._varying -= same
        self._carried = dict(self._back.moves)
        self._steps = {phi: steps for phi in self._carried if (steps := self._steps_of(phi))}
        self._later: dict[tuple[Value, int], Value] = {}
        site = Site("add", self._latch.branch.site.module, None)
        self._b = Builder(target, site, Instruction(site.name), (), [])
        self._skipped = self._wide("sub", self._rounds_left(exits[0]), _LAST_ROUNDS)

    def insert(self, steering: set[Operation]) -> None:
        is_long = self._compare("sgt", self._skipped, _MAX_PIPELINE_DEPTH)
        chosen = {
            phi: self._b.emit("select", phi.type, is_long, self._in_later_round(source, 0), source)
            for phi, source in self._carried.items()
            if phi.definition in steering and source in self._varying
        }
        self._latch.operations += self._b.emitted
        self._back.moves = [(phi, source) for phi, source in self._back.moves if phi not in chosen]
        for phi, source in chosen.items():
            self._back.move(phi, source)

    def _steps_of(self, phi: Value) -> list[Compute]:
        """The operations that move it by the same amount in every round, the last first."""
        steps, value = [], self._carried[phi]
        while value is not phi:
            at = value.definition
            if not (
                isinstance(at, Compute) and at.meaning in ("add", "sub", "step") and isinstance(phi.type, types.Scalar)
            ):
                return []
            moved = [each for each in at.inputs if each in self._varying]
            if len(moved) != 1 or (at.meaning != "add" and moved[0] is not at.inputs[0]):
                return []
            steps.append(at)
            value = moved[0]
        return steps

    def _amount(self, steps: Sequence[Compute]) -> Value:
        total = self._b.constant(types.I64, 0)
        for step in steps:
            (amount,) = [each for each in step.inputs if each not in self._varying]
            scaled = self._wide("mul", self._widened(amount), step.stride)
            total = self._wide("sub" if step.meaning == "sub" else "add", total, scaled)
        return total

    def _rounds_left(self, exit: Block) -> Value:
        """Until the counter reaches its bound, the test that ends the loop gives what it gave in this round."""
        test = exit.branch.inputs[0].definition
        if test is None or test.site.name != "icmp" or not isinstance(test.inputs[0].type, types.Int):
            raise _CannotSkip
        counter, bound = sorted(test.inputs, key=lambda each: each not in self._varying)
        steps = next((steps for phi, steps in self._steps.items() if counter in (phi, steps[0].result)), None)
        if steps is None or bound in self._varying:
            raise _CannotSkip
        cast = "zext" if test.site.flags[0].startswith("u") else "sext"
        left, amount = self._wide("sub", self._widened(bound, cast), self._widened(counter, cast)), self._amount(steps)
        # A step of 0 skips no round.
        return self._wide("sdiv", left, self._wide("select", self._compare("eq", amount, 0), 1 << 62, amount))

    def _in_later_round(self, value: Value, lag: int) -> Value:
        """What it holds once the rounds are skipped, or `lag` rounds before that."""
        if value in self._varying and (value, lag) not in self._later:
            self._later[value, lag] = self._work_out(value, lag)
        return self._later.get((value, lag), value)

    def _work_out(self, value: Value, lag: int) -> Value:
        if steps := self._steps.get(value):
            total = self._wide("mul", self._wide("sub", self._skipped, lag), self._amount(steps))
            if steps[0].meaning == "step":
                return self._b.offset(value, total)
            # Summed in 64 bits, so that it wraps only if the loop's own sums would have, and at the line of those.
            return replace(self._b, site=steps[0].site).emit(
                "trunc", value.type, self._wide("add", self._widened(value), total)
            )
        if value in self._carried and lag < _MAX_PIPELINE_DEPTH:
            return self._in_later_round(self._carried[value], lag + 1)
        at = value.definition
        if not isinstance(at, Compute) or (at.contextual and at.meaning not in DIVISIONS):
            raise _CannotSkip
        inputs = tuple(self._in_later_round(each, lag) for each in at.inputs)
        return self._b.define(replace(at, inputs=inputs, result=Value(value.type)))

    def _widened(self, value: Value, cast: str = "sext") -> Value:
        return value if value.type == types.I64 else self._wide(cast, value)

    def _wide(self, opcode: str, *args: Value | int) -> Value:
        values = [self._b.constant(types.I64, arg) if isinstance(arg, int) else arg for arg in args]
        return self._b.emit(opcode, types.I64, *values)

    def _compare(self, predicate: str, value: Value, number: int) -> Value:
        return self._b.emit("icmp", types.I1, value, self._b.constant(types.I64, number), flags=(predicate,))

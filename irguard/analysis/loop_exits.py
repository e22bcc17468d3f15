"""What decides whether a lane leaves a loop, and which of those values are counters."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from irguard.ir import types
from irguard.kernel import graph
from irguard.kernel.decoded import Kernel
from irguard.kernel.graph import Block, Edge, Loop
from irguard.kernel.operations import DIVISIONS, Compute, Effect, MemoryOperation, Operation, Phi, Site, Value


@dataclass(frozen=True)
class Counters:
    """Values that a round adds a fixed amount to, as long as the tests keep their results and `others` stay equal."""

    tests: dict[Operation, list[Operation]]
    """The comparisons of such values, each with the widenings that its operands have been through."""
    others: tuple[Value, ...]
    """The carried values that are no counters."""


@lru_cache(maxsize=256)
def exits_of(kernel: Kernel, loop: Loop, writes: frozenset[Operation] = frozenset()) -> "LoopExits":
    return LoopExits(kernel, loop, writes)


class LoopExits:
    def __init__(self, kernel: Kernel, loop: Loop, writes: frozenset[Operation]) -> None:
        """`writes` are the loop's writes to memory that a deciding read may see."""
        self._kernel, self._loop = kernel, loop
        self._blocks = [block for block in kernel.blocks if block in loop.blocks]
        self._next_round = Block()
        self.branches = [block.branch for block in self._blocks if not loop.blocks.issuperset(block.successors)]
        """Those that can leave the loop."""
        self._incoming: dict[Value, list[tuple[Block, Value]]] = {}
        """For each phi of the loop: the blocks of the loop that give it a value, and that value."""
        phis: dict[Block, dict[Operation, None]] = {block: {} for block in self._blocks}
        for block in self._blocks:
            for edge in (edge for edge in block.edges if edge.target in loop.blocks):
                for phi, source in edge.moves:
                    assert phi.definition is not None
                    self._incoming.setdefault(phi, []).append((block, source))
                    phis[edge.target][phi.definition] = None
        self._home = {op: block for block in self._blocks for op in (*phis[block], *block.operations, block.branch)}
        deciding = self._with_causes({*self.branches, *writes})
        self.deciding = [operation for operation in self._home if operation in deciding]
        """The loop's operations that those branches depend on, by data or by control, in running order."""
        self.carried = [op.result for op in phis[loop.header] if op in deciding and op.result]
        """The deciding values that one round hands to the next."""
        self.reads = [op for op in self.deciding if isinstance(op, MemoryOperation) and op.result]
        self.crosses_lanes = any(_reads_context(op) and op.inputs for op in self.deciding)

    @cached_property
    def is_understood(self) -> bool:
        """Whether lanes enter only at the header, and no deciding value can come from a hardware register."""
        blocks, header = self._loop.blocks, self._loop.header
        entered = {each for block in self._kernel.blocks if block not in blocks for each in block.successors}
        sets_registers = any(isinstance(operation, Effect) for operation in self._home)
        return entered & blocks == {header} and not (sets_registers and any(map(_reads_context, self.deciding)))

    @cached_property
    def depends_on_memory(self) -> bool:
        """Also on what was read before the loop."""
        inputs = [value for operation in self.deciding for value in operation.inputs]
        return any(isinstance(operation, MemoryOperation) for operation in graph.sources(inputs))

    @cached_property
    def site(self) -> Site:
        """The best line to show for the loop. A branch that the compiler made up may have none."""
        operations = [*self.branches, *(block.branch for block, _ in self._loop.back_edges), *self._home]
        return next((op.site for op in operations if op.site.location.line), operations[0].site)

    @cached_property
    def counters(self) -> Counters | None:
        """None unless every deciding value is either made from counters by sums, or the same in every round."""
        moving, tests = self._moving, {}
        inner = [loop for loop in self._kernel.loops if loop is not self._loop and loop.header in self._loop.blocks]
        for operation in self.deciding:
            if moving.isdisjoint(self._inputs(operation)):
                continue
            if any(self._home[operation] in loop.blocks for loop in inner):
                return None
            if _is_test(operation):
                tests[operation] = self._widenings(operation)
            elif operation.result not in moving:
                return None
        if self.crosses_lanes or not all(self._is_counter(phi, moving) for phi in self.carried if phi in moving):
            return None
        return Counters(tests, tuple(phi for phi in self.carried if phi not in moving))

    @cached_property
    def bounds(self) -> Counters | None:
        """The tests of a counter that can each end the loop alone, as a `for` loop's does, whatever else may end it."""
        tests = [
            test
            for test in self.deciding
            if _is_test(test) and self._is_counting(test) and any(self._must_leave(test, it) for it in (False, True))
        ]
        return Counters({test: self._widenings(test) for test in tests}, ()) if tests else None

    def _widenings(self, test: Operation) -> list[Operation]:
        causes = graph.sources(test.inputs, lambda op: op.inputs if op.result in self._moving else ())
        return [op for op in causes if op.result in self._moving and _widens(op, self._moving)]

    def _is_counting(self, test: Operation) -> bool:
        """Whether it depends only on counters, and no path through a round leaves one of those as it was."""
        sources = graph.sources(test.inputs, lambda op: self._inputs(op) if op in self._home else ())
        causes = [op for op in sources if op in self._home]
        chosen = {value for op in causes if _meaning(op) in ("phi", "select") for value in self._inputs(op)}
        is_plain = all(isinstance(op, Compute) or op.result in self._moving for op in causes)
        return is_plain and chosen.isdisjoint(self.carried) and not self._moving.isdisjoint(test.inputs)

    def _must_leave(self, test: Operation, result: bool) -> bool:
        """Whether no path leads to another round once the test has this result."""
        known: dict[Value | None, bool] = {test.result: result}

        def truth(value: Value) -> bool | None:
            return known.get(value) if value.constant is None else bool(value.constant.any())

        for operation in self.deciding:
            if operation.result and operation.result.type == types.I1 and operation.result not in self.carried:
                outcome = _truth_of(operation, [truth(value) for value in self._inputs(operation)])
                if outcome is not None:
                    known[operation.result] = outcome

        def onward(block: Block) -> list[Block]:
            is_two_way = len(block.edges) == 2 and not block.branch.cases
            taken = truth(block.branch.inputs[0]) if is_two_way else None
            return self._onward(block.edges if taken is None else [block.edges[0 if taken else 1]])

        return self._next_round not in graph.blocks_before(None, [self._loop.header], onward)

    @cached_property
    def _moving(self) -> set[Value]:
        """The counters, and the deciding values that are linear in them."""
        moving = {phi for phi in self.carried if self._is_counter(phi, set())}
        for operation in self.deciding:
            if operation.result and operation.result not in self.carried:
                is_moving = [value in moving for value in self._inputs(operation)]
                if any(is_moving) and _is_linear(operation, is_moving):
                    moving.add(operation.result)
        return moving

    def _is_counter(self, phi: Value, moving: set[Value]) -> bool:
        """Whether each path through a round adds to it only amounts that are not among `moving`."""
        sums = {phi}
        for operation in self.deciding:
            if operation.result and operation.result not in self.carried:
                inputs, meaning = self._inputs(operation), _meaning(operation)
                if meaning in ("phi", "select"):
                    is_sum = sums.issuperset(inputs[1:] if meaning == "select" else inputs)
                else:
                    places = [place for place, value in enumerate(inputs) if value in sums or value in moving]
                    is_sum = places in _SUMMED.get(meaning, ()) and inputs[places[0]] in sums
                if is_sum:
                    sums.add(operation.result)
        return _is_integer(phi) and all(source in sums for _, source in self._incoming[phi])

    def _inputs(self, operation: Operation) -> Sequence[Value]:
        """A phi's are those that come from inside the loop."""
        if isinstance(operation, Phi) and operation.result:
            return [source for _, source in self._incoming[operation.result]]
        return operation.inputs

    def _with_causes(self, operations: set[Operation]) -> set[Operation]:
        choices = dict(self._choices())
        while True:
            queue = list(operations)
            for operation in queue:
                for value in self._inputs(operation):
                    if value.definition and value.definition in self._home and value.definition not in operations:
                        operations.add(value.definition)
                        queue.append(value.definition)
            homes = {self._home[operation] for operation in operations}
            phis = [self._incoming[op.result] for op in operations if isinstance(op, Phi) and op.result]
            causes = {
                block.branch
                for block, between in choices.items()
                if not between.isdisjoint(homes)
                or any(len({source for at, source in phi if at is block or at in between}) > 1 for phi in phis)
            }
            if causes <= operations:
                return operations
            operations |= causes

    def _choices(self) -> Iterator[tuple[Block, set[Block]]]:
        """Each block whose branch can go two ways within a round, and the blocks before those ways join."""
        onward = {block: self._onward(block.edges) for block in (*self._blocks, self._next_round)}
        joins = graph.immediate_post_dominators(onward)
        for block in self._blocks:
            if len(onward[block]) > 1:
                yield block, graph.blocks_before(joins[block], onward[block], onward.__getitem__)

    def _onward(self, edges: Sequence[Edge]) -> list[Block]:
        targets = [edge.target for edge in edges if edge.target in self._loop.blocks]
        return [self._next_round if target is self._loop.header else target for target in targets]


_SUMMED = {"add": ([0], [1]), "sub": ([0],), "step": ([0],)}
"""The operand that the result moves along with."""


def _meaning(operation: Operation) -> str:
    if operation.site.name == "or" and "disjoint" in operation.site.flags:
        return "add"
    return "phi" if isinstance(operation, Phi) else operation.meaning if isinstance(operation, Compute) else ""


def _truth_of(operation: Operation, inputs: Sequence[bool | None]) -> bool | None:
    """What an `i1` is, if that follows from those of its inputs that are known."""
    name, possible = operation.site.name, set(inputs)
    if name in ("and", "or") and (decisive := name == "or") in possible:
        return decisive
    if name == "xor":
        return None if None in possible else inputs[0] != inputs[1]
    if name == "select":
        possible = set(inputs[1:]) if inputs[0] is None else {inputs[1 if inputs[0] else 2]}
    elif not (name in ("and", "or", "freeze") or isinstance(operation, Phi)):
        return None
    return possible.pop() if len(possible) == 1 else None


def _is_integer(value: Value) -> bool:
    return isinstance(value.type, types.Int | types.Pointer) and 1 < value.type.bits <= 64


def _is_test(operation: Operation) -> bool:
    return isinstance(operation, Compute) and operation.site.name == "icmp" and _is_integer(operation.inputs[0])


def _is_linear(operation: Operation, is_moving: Sequence[bool]) -> bool:
    meaning = _meaning(operation)
    if operation.result is None or not _is_integer(operation.result):
        return False
    if meaning in ("mul", "shl"):
        return not (all(is_moving) if meaning == "mul" else is_moving[1])
    return meaning in ("add", "sub", "step", "trunc", "sext", "zext", "select", "phi")


def _widens(operation: Operation, moving: set[Value]) -> bool:
    """Whether its last input is a moving value that it extends. The result is linear only until that input wraps."""
    if _meaning(operation) not in ("sext", "zext", "step") or operation.result is None:
        return False
    narrow = operation.inputs[-1]
    return narrow in moving and types.bits_of(narrow.type) < types.bits_of(operation.result.type)


def _reads_context(operation: Operation) -> bool:
    return isinstance(operation, Compute) and operation.contextual and operation.meaning not in DIVISIONS

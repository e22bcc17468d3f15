"""Which reads are of flags that other waves set, what depends on them, and what a branch decides.

A wave that polls a flag is ordered after the flag's writer on every run. A wave that reads a counter once is ordered
after it only on runs where it happened to read late, so that order counts only for what depends on the value read.
"""

from dataclasses import dataclass
from functools import lru_cache

from irguard.ir import types
from irguard.kernel import graph
from irguard.kernel.decoded import Kernel
from irguard.kernel.graph import Block
from irguard.kernel.operations import Atomic, Branch, Compute, Load, MemoryOperation, Operation, Store, Value
from irguard.kernel.passes.polling import is_shared_read


@lru_cache(maxsize=16)
def flag_reads(kernel: Kernel) -> frozenset[MemoryOperation]:
    """The atomics and coherent loads that acquire, or whose value reaches an integer comparison."""
    reads = [op for op in kernel.operations(MemoryOperation) if is_shared_read(op)]
    if not reads:
        return frozenset()
    tests = [value for op in kernel.operations(Compute) if _is_integer_test(op) for value in op.inputs]
    deciding = set(graph.sources(tests, graph.within_registers))
    if any(isinstance(op, Load) and op.is_in_lds for op in deciding):
        stored = [op.data[0] for op in kernel.operations(Store) if op.is_in_lds]
        relayed = [value for value in stored if not types.is_float(value.type)]
        deciding.update(graph.sources(relayed, graph.within_registers))
    return frozenset(
        op for op in reads if op.sync.ordering.acquires or op in kernel.polled or (op in deciding and not op.is_in_lds)
    )


@lru_cache(maxsize=16)
def returning_atomics(kernel: Kernel) -> frozenset[Operation]:
    """The atomics whose old value is used. The wave waits for that, so each is done as surely as a load is."""
    atomics: frozenset[Operation] = frozenset(kernel.operations(Atomic))
    return atomics and atomics & {value.definition for op in kernel.operations(Operation) for value in op.inputs}


def _is_integer_test(operation: Compute) -> bool:
    has_float = any(types.is_float(value.type) for value in operation.inputs)
    return operation.result is not None and operation.result.type == types.I1 and not has_float


@lru_cache(maxsize=16)
def chance_reads(kernel: Kernel) -> tuple[set[Operation], set[Operation]]:
    """The flag reads that no loop waits on, so that timing decides what they see, and what depends on them."""
    chance: set[Operation] = set()
    dependents: set[Operation] = set()
    for read in flag_reads(kernel) - kernel.polled:
        operations, blocks = _dependents(kernel, read)
        if not any(edge.polls for block in blocks for edge in block.edges):
            chance.add(read)
            dependents |= operations
    return chance, dependents


def _dependents(kernel: Kernel, read: Operation) -> tuple[set[Operation], set[Block]]:
    values: set[Value | None] = {read.result}
    operations: set[Operation] = set()
    controlled: set[Block] = set()
    deciding: set[Block] = set()
    is_relayed, size = False, -1
    while size < (size := len(values) + len(operations) + len(controlled)):
        for block in kernel.blocks:
            for operation in block.operations:
                is_relay = is_relayed and isinstance(operation, Load) and operation.is_in_lds
                if is_relay or block in controlled or not values.isdisjoint(operation.inputs):
                    values.add(operation.result)
                    operations.add(operation)
                    is_relayed |= _writes_lds(operation)
            if block not in deciding and not values.isdisjoint(block.branch.inputs):
                deciding.add(block)
                controlled |= _controlled_by(kernel, block)
            moves = [move for edge in block.edges for move in edge.moves]
            values.update(phi for phi, source in moves if source in values or block in controlled or block in deciding)
    return operations, controlled


def _writes_lds(operation: Operation) -> bool:
    return isinstance(operation, MemoryOperation) and not isinstance(operation, Load) and operation.is_in_lds


@dataclass(frozen=True)
class Choice:
    """A branch that only chooses between values, as a `select` does."""

    join: Block
    phis: tuple[Value, ...]
    """Those of `join` that depend on the way taken."""


@lru_cache(maxsize=256)
def choice_at(kernel: Kernel, branch: Branch) -> Choice | None:
    """None if the branch also decides whether a lane loops, ends, meets other lanes or touches memory.

    The device library's loops and tables do not count, since its functions only compute a value.
    """
    branching = next(block for block in kernel.blocks if block.branch is branch)
    between = _controlled_by(kernel, branching)
    edges = [(block, edge) for block in (branching, *between) for edge in block.edges if _can_run(edge.target)]
    joins = {edge.target for _, edge in edges} - between
    loops = any(edge.target in between and edge.target.rank <= block.rank for block, edge in edges)
    if (loops and not branch.site.is_in_library) or len(joins) != 1 or not all(map(_only_computes, between)):
        return None
    (join,) = joins
    sources: dict[Value, set[Value]] = {}
    for phi, source in (move for _, edge in edges if edge.target is join for move in edge.moves):
        sources.setdefault(phi, set()).add(source)
    return Choice(join, tuple(phi for phi, given in sources.items() if len(given) > 1))


def _only_computes(block: Block) -> bool:
    return all(map(_is_pure, block.operations)) and bool(block.edges) and block.barrier is None


def _is_pure(operation: Operation) -> bool:
    if isinstance(operation, Load):
        return operation.reads_library_table
    uses_librarys_own_array = operation.site.is_in_library and operation.site.name in ("alloca", "load", "store")
    return isinstance(operation, Compute) and (not operation.contextual or uses_librarys_own_array)


def _controlled_by(kernel: Kernel, branching: Block) -> set[Block]:
    """The blocks between a branch and the block where its paths join."""
    return graph.blocks_before(_joins(kernel)[branching], _successors(branching), _successors)


@lru_cache(maxsize=16)
def _joins(kernel: Kernel) -> dict[Block, Block | None]:
    return graph.immediate_post_dominators({block: _successors(block) for block in kernel.blocks})


def _successors(block: Block) -> list[Block]:
    return [successor for successor in block.successors if _can_run(successor)]


def _can_run(block: Block) -> bool:
    """Not the default of a switch that LLVM has proved to cover every value."""
    return not block.operations or block.operations[0].site.name != "unreachable"

"""Which reads are of flags, what depends on them, and what a branch decides. This is static.

A wave that polls a flag has the order that it brings on every run. One that reads a counter once has it only if it
came late, so that order counts only for what the kernel does because of the value.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from operator import and_

from irguard.ir import types
from irguard.kernel import graph
from irguard.kernel.decoded import Kernel
from irguard.kernel.graph import Block
from irguard.kernel.operations import PLAIN, Atomic, Branch, Compute, Load, MemoryOperation, Operation, Store, Value


@lru_cache(maxsize=16)
def flag_reads(kernel: Kernel) -> frozenset[MemoryOperation]:
    """The atomics and coherent loads that acquire, or that something is decided by."""
    reads = [op for op in kernel.operations(MemoryOperation) if isinstance(op, Load | Atomic) and op.sync != PLAIN]
    if not reads:
        return frozenset()
    tests = [value for op in kernel.operations(Compute) if _is_integer_test(op) for value in op.inputs]
    deciding = set(graph.sources(tests, _within_registers))
    if any(isinstance(op, Load) and op.is_in_lds for op in deciding):
        relayed = [op.inputs[-1] for op in kernel.operations(Store) if op.is_in_lds and is_integer(op.inputs[-1])]
        deciding.update(graph.sources(relayed, _within_registers))
    return frozenset(
        op for op in reads if op.sync.ordering.acquires or op in kernel.polled or (op in deciding and not op.is_in_lds)
    )


def is_integer(value: Value) -> bool:
    return not isinstance(types.element_of(value.type), types.Float)


def _is_integer_test(operation: Compute) -> bool:
    return operation.result is not None and operation.result.type == types.I1 and all(map(is_integer, operation.inputs))


def _within_registers(operation: Operation) -> Sequence[Value]:
    return () if isinstance(operation, MemoryOperation) else operation.inputs


@lru_cache(maxsize=16)
def chance_reads(kernel: Kernel) -> tuple[set[Operation], set[Operation]]:
    """The reads that lead to no polling, and the operations that depend on those."""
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
                    values.update([operation.result] if operation.result else [])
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
    """None if the branch also decides whether a lane loops, ends, meets other lanes or touches memory."""
    branching = next(block for block in kernel.blocks if block.branch is branch)
    between = _controlled_by(kernel, branching)
    edges = [(block, edge) for block in (branching, *between) for edge in block.edges]
    joins = {edge.target for _, edge in edges} - between
    loops = any(edge.target in between and edge.target.rank <= block.rank for block, edge in edges)
    if loops or len(joins) != 1 or not all(map(_only_computes, between)):
        return None
    (join,) = joins
    sources: dict[Value, set[Value]] = {}
    for phi, source in (move for _, edge in edges if edge.target is join for move in edge.moves):
        sources.setdefault(phi, set()).add(source)
    return Choice(join, tuple(phi for phi, given in sources.items() if len(given) > 1))


def _only_computes(block: Block) -> bool:
    is_pure = all(isinstance(operation, Compute) and not operation.contextual for operation in block.operations)
    return is_pure and bool(block.edges) and block.barrier is None


def _controlled_by(kernel: Kernel, branching: Block) -> set[Block]:
    """The blocks between a branch and the first that all of its ways lead to."""
    inevitable = _inevitable(kernel)[branching] & ~_bits([branching])
    found: set[Block] = set()
    stack = branching.successors
    while stack:
        block = stack.pop()
        if block not in found and not inevitable & _bits([block]):
            found.add(block)
            stack += block.successors
    return found


@lru_cache(maxsize=16)
def _inevitable(kernel: Kernel) -> dict[Block, int]:
    """Each block's post-dominators."""
    sets, before = dict.fromkeys(kernel.blocks, _bits(kernel.blocks)), None
    while sets != before:
        before = dict(sets)
        for block in reversed(kernel.blocks):
            sets[block] = _bits([block]) | reduce(and_, [sets[after] for after in block.successors] or [0])
    return sets


def _bits(blocks: Iterable[Block]) -> int:
    return sum(1 << block.rank for block in blocks)

"""Finds the loops that may be waiting for another wave, so that the emulator can run that wave meanwhile."""

from collections.abc import Sequence

from irguard.kernel import graph
from irguard.kernel.graph import Edge, Loop
from irguard.kernel.operations import PLAIN, Atomic, Load, Operation, Store, Value


def mark(loop: Loop, used: set[Value]) -> set[Operation]:
    """Sets `polls` and `is_unbounded` if the loop polls, and gives the reads on which it spins."""
    shared = {operation for operation in loop.operations if is_shared_read(operation) and operation.result in used}
    back = [edge for _, edge in loop.back_edges]
    conditions = [value for block in loop.blocks for value in block.branch.inputs]
    deciding = set(graph.sources(conditions, graph.within_registers)) if shared else set()
    # One lane often polls for the workgroup, and tells the others through LDS.
    relayed = any(isinstance(op, Load) and op.is_in_lds for op in deciding)
    if not (relayed or shared & deciding) and any(edge.moves for edge in back):
        return set()
    has_stores = any(isinstance(operation, Store) for operation in loop.operations)
    loop.header.is_unbounded = not (has_stores or _counts_rounds(back, conditions))
    for edge in back:
        edge.polls = True
    return set(filter(is_shared_read, deciding))


def _counts_rounds(back: Sequence[Edge], conditions: Sequence[Value]) -> bool:
    """Whether a branch depends on a phi that is computed from its own value in the round before."""
    deciding = set(graph.sources(conditions))
    moves = [move for edge in back for move in edge.moves]
    return any(phi.definition in deciding and phi.definition in graph.sources([source]) for phi, source in moves)


def is_shared_read(operation: Operation) -> bool:
    return isinstance(operation, Load | Atomic) and operation.sync != PLAIN

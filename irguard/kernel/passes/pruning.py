"""Deletes the computations that no effect depends on."""

from collections.abc import Sequence

from irguard.kernel import graph
from irguard.kernel.graph import Block
from irguard.kernel.operations import AddressOf, Compute, Operation, Parameter, Value


def _is_removable(operation: Operation) -> bool:
    return isinstance(operation, Compute | Parameter | AddressOf)


def prune(blocks: Sequence[Block]) -> set[Value]:
    """Gives the values that are still read."""
    effects = [op for block in blocks for op in (*block.operations, block.branch) if not _is_removable(op)]
    used = {value for operation in effects for value in operation.inputs}
    for operation in graph.sources(used):
        used.update(operation.inputs)
    for block in blocks:
        block.operations = [op for op in block.operations if op.result in used or not _is_removable(op)]
        for edge in block.edges:
            edge.moves = [(phi, source) for phi, source in edge.moves if phi in used]
    return used

"""Deletes the computations that no effect depends on."""

from collections.abc import Sequence

from irguard.kernel import graph
from irguard.kernel.graph import Block
from irguard.kernel.operations import AddressOf, Compute, Parameter, Value

_REMOVABLE = Compute | Parameter | AddressOf


def prune(blocks: Sequence[Block]) -> set[Value]:
    """Gives the values that are still read."""
    effects = [op for block in blocks for op in (*block.operations, block.branch) if not isinstance(op, _REMOVABLE)]
    used = {value for operation in effects for value in operation.inputs}
    for operation in graph.sources(used):
        used.update(operation.inputs)
    for block in blocks:
        block.operations = [op for op in block.operations if op.result in used or not isinstance(op, _REMOVABLE)]
        for edge in block.edges:
            edge.moves = [(phi, source) for phi, source in edge.moves if phi in used]
    return used

"""Matrix instructions in one block that have the same operand unpack it only once."""

from collections.abc import Hashable, Sequence

from irguard.kernel.graph import Block
from irguard.kernel.matrix_product import Unpacking
from irguard.kernel.operations import Compute, Value


def share(blocks: Sequence[Block]) -> None:
    """What is then unused is left to be pruned."""
    for block in blocks:
        first: dict[Hashable, Value] = {}
        same: dict[Value, Value] = {}
        for operation in block.operations:
            if same and not same.keys().isdisjoint(operation.inputs):
                operation.inputs = tuple(same.get(value, value) for value in operation.inputs)
            if isinstance(operation, Compute) and isinstance(operation.function, Unpacking) and operation.result:
                same[operation.result] = first.setdefault((operation.function, operation.inputs), operation.result)

"""Which arguments and variables each address can have been computed from."""

from collections.abc import Sequence
from functools import lru_cache

from irguard.ir import types
from irguard.kernel import graph
from irguard.kernel.decoded import Kernel
from irguard.kernel.operations import Compute, MemoryOperation, Operation, Value

Roots = frozenset[Operation]
_NONE: Roots = frozenset()


@lru_cache(maxsize=16)
def roots(kernel: Kernel) -> dict[MemoryOperation, Roots]:
    return roots_in(kernel.blocks)


def roots_in(blocks: Sequence[graph.Block]) -> dict[MemoryOperation, Roots]:
    """For each access: 64-bit parameters, addresses of variables, and reads of what may be a pointer."""
    found: dict[Value, Roots] = {}
    changed = True
    while changed:
        changed = False
        for block in blocks:
            for operation in block.operations:
                if operation.result and (mine := _roots_of(operation, operation.result, found)):
                    found[operation.result] = mine
            for phi, source in (move for edge in block.edges for move in edge.moves):
                if not found.get(source, _NONE) <= found.get(phi, _NONE):
                    found[phi] = found[source] | found.get(phi, _NONE)
                    changed = True
    return {op: found.get(op.inputs[0], _NONE) for op in graph.operations(blocks) if isinstance(op, MemoryOperation)}


def _roots_of(operation: Operation, result: Value, found: dict[Value, Roots]) -> Roots:
    if not isinstance(operation, Compute) or operation.meaning == "read":
        element = types.element_of(result.type)
        is_address = isinstance(element, types.Pointer) or element == types.I64
        return frozenset([operation]) if is_address else _NONE
    inputs = operation.inputs[:1] if operation.meaning == "descriptor" else operation.inputs
    parts = [found[value] for value in inputs if value in found]
    if not parts or types.element_of(result.type) == types.I1:
        return _NONE
    if operation.meaning == "step" and inputs[1] in found:
        # A 64-bit index that was read from memory is no pointer.
        parts[-1] = frozenset(root for root in parts[-1] if not isinstance(root, MemoryOperation | Compute))
    return parts[0].union(*parts[1:]) if len(parts) > 1 else parts[0]

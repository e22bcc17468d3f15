"""Whether a kernel would do the same with its tensors at other addresses."""

from functools import lru_cache

from irguard.analysis.provenance import roots
from irguard.ir import types
from irguard.kernel.decoded import Kernel
from irguard.kernel.operations import Compute, MemoryOperation, Moves, Operation, Parameter, Value


@lru_cache(maxsize=64)
def is_relocatable(kernel: Kernel, pointers: frozenset[Parameter]) -> bool:
    """It is if every access is at an offset from one of these parameters, and nothing else depends on their values."""
    for access, of in roots(kernel).items():
        if not access.is_in_lds and (of.isdisjoint(pointers) or not all(isinstance(root, Parameter) for root in of)):
            return False
    addresses = {parameter.result for parameter in pointers if parameter.result}
    operations = [op for block in kernel.blocks for op in (*block.operations, block.branch)]
    moves = [move for edge in kernel.edges for move in edge.moves]
    count = 0
    while count < (count := len(addresses)):
        addresses.update(phi for phi, source in moves if source in addresses)
        for operation in operations:
            if places := [place for place, value in enumerate(operation.inputs) if value in addresses]:
                if not _keeps_address(operation, places):
                    return False
                if isinstance(operation, Compute) and operation.result:
                    addresses.add(operation.result)
    return True


def _keeps_address(operation: Operation, places: list[int]) -> bool:
    """Whether, with addresses as those inputs, it only accesses memory there, or gives an address at some offset."""
    if isinstance(operation, MemoryOperation):
        return places == [0] and not operation.is_in_lds
    if not isinstance(operation, Compute) or operation.result is None:
        return False
    if operation.meaning in ("step", "sub", "descriptor"):
        return places == [0]
    if operation.meaning == "add":
        return len(places) == 1
    is_copy = isinstance(operation.flow, Moves) and operation.meaning in ("", "select")
    return is_copy and _is_wide(operation.result) and set(places) <= set(getattr(operation.flow, "operands", ()))


def _is_wide(value: Value) -> bool:
    return types.element_of(value.type).bits >= 64

"""The tensors that an address can point into, for the arguments of one launch."""

from collections.abc import Iterable, Sequence

from irguard.analysis.provenance import Roots, roots
from irguard.emulator.memory.storage import GlobalMemory, Mapping
from irguard.kernel import operations as ops
from irguard.kernel.decoded import Kernel
from irguard.kernel.operations import MemoryOperation
from irguard.model import Launch


def tensors(of: Roots, launch: Launch, memory: GlobalMemory) -> list[Mapping]:
    """The mappings that the roots point into, or none if that cannot be told."""
    if not all(isinstance(root, ops.Parameter) for root in of):
        return []
    parameters = sorted((root for root in of if isinstance(root, ops.Parameter)), key=lambda p: (p.index, p.offset))
    addresses = [address_in(parameter, launch) for parameter in parameters]
    return [mapping for mapping in map(memory.find, addresses) if mapping]


def address_in(parameter: ops.Parameter, launch: Launch) -> int:
    return int.from_bytes(launch.args[parameter.index][parameter.offset : parameter.offset + 8], "little")


def accessible(
    operations: Iterable[MemoryOperation], kernel: Kernel, launch: Launch, memory: GlobalMemory
) -> Sequence[Mapping]:
    """Every mapping that the operations can touch without going out of bounds."""
    found = []
    for of in {roots(kernel)[operation] for operation in operations if not operation.is_in_lds}:
        if not (mappings := tensors(of, launch, memory)):
            return memory.mappings
        found += mappings
    return found


def writable(kernel: Kernel, launch: Launch, memory: GlobalMemory) -> Sequence[Mapping]:
    writes = [op for op in kernel.operations(MemoryOperation) if not isinstance(op, ops.Load)]
    return accessible(writes, kernel, launch, memory)

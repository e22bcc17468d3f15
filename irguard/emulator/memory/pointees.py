"""The tensors that an address can point into, for the arguments of one launch."""

from collections.abc import Callable, Iterable, Iterator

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


class MappingSet:
    """Some mappings, or with None all of memory, which is listed only if the set is iterated."""

    def __init__(self, memory: GlobalMemory, known: set[Mapping] | None) -> None:
        self._members: GlobalMemory | set[Mapping] = memory if known is None else known
        self.is_everything = known is None

    def __contains__(self, storage: object) -> bool:
        return storage in self._members

    def __iter__(self) -> Iterator[Mapping]:
        return iter(self._members)

    def __bool__(self) -> bool:
        return bool(self._members)


def accessible(
    launches: Iterable[tuple[Kernel, Launch]],
    memory: GlobalMemory,
    chosen: Callable[[Kernel], Iterable[MemoryOperation]],
) -> MappingSet:
    """Every mapping that the chosen operations of the launches can touch without going out of bounds."""
    found: set[Mapping] = set()
    for kernel, launch in launches:
        for of in {roots(kernel)[operation] for operation in chosen(kernel) if not operation.is_in_lds}:
            if not (mappings := tensors(of, launch, memory)):
                return MappingSet(memory, None)
            found.update(mappings)
    return MappingSet(memory, found)


def accesses(kernel: Kernel) -> Iterator[MemoryOperation]:
    return kernel.operations(MemoryOperation)


def reads(kernel: Kernel) -> Iterator[MemoryOperation]:
    return (operation for operation in accesses(kernel) if isinstance(operation, ops.Load | ops.Atomic))


def writes(kernel: Kernel) -> Iterator[MemoryOperation]:
    return (operation for operation in accesses(kernel) if not isinstance(operation, ops.Load))

"""Lowers loads, stores, copies and waits, and notes what each pointer is used for."""

from collections.abc import Sequence
from dataclasses import dataclass

from irguard.analysis import provenance
from irguard.analysis.dependence import flag_reads
from irguard.emulator.memory.addressing import WIDEST_INSTRUCTION
from irguard.emulator.memory.aliasing import waits_for
from irguard.emulator.memory.storage import LdsLayout
from irguard.ir import types
from irguard.kernel import operations as ops
from irguard.kernel.decoded import Kernel
from irguard.kernel.operations import Counter, MemoryOperation, Ordering
from irguard.model import Target, targets
from irguard.native.assembler import Assembler, Bytes, Lacking
from irguard.sanitizers.alignment import alignment_needed
from irguard.vm.structures import MOST_WORDS, Form

_MOST_COPY_KINDS = 31
_COPY_WAITS = {
    Counter.VM: "wait_for_count",
    Counter.MARK: "wait_for_marks",
    Counter.KNOWN_COPIES: "wait_for_tracked_copies",
}


@dataclass
class Pointee:
    """What a group of accesses may touch through one argument or variable. With no root, that is all of LDS."""

    root: ops.Parameter | ops.AddressOf | None
    is_in_lds: bool
    cell: int = WIDEST_INSTRUCTION
    """Each access is expected to cover whole cells of so many bytes."""
    is_read: bool = False
    is_written: bool = False


class Accesses:
    def __init__(self, kernel: Kernel, target: Target, assembler: Assembler) -> None:
        if flag_reads(kernel):
            raise Lacking("flags")
        self._kernel, self._target, self._a = kernel, target, assembler
        self.pointees: list[Pointee] = []
        self._places: dict[tuple[provenance.Roots, bool], range] = {}
        self._copy_kinds = _copy_kinds(kernel)

    def lower(self, operation: MemoryOperation, args: Sequence[Bytes]) -> Bytes:
        is_copy, is_load = isinstance(operation, ops.Copy), isinstance(operation, ops.Load)
        if isinstance(operation, ops.Atomic) or operation.sync.ordering is not Ordering.NONE:
            raise Lacking("an atomic")
        if operation.size > 4 * MOST_WORDS or operation.is_async_read:
            raise Lacking(f"this access of {operation.size} bytes")
        if isinstance(operation, ops.Copy) and not (operation.counter is Counter.VM and operation.is_in_lds):
            raise Lacking("this kind of copy")
        name = "copy_to_lds" if is_copy else ("load" if is_load else "store") + ("_lds" if operation.is_in_lds else "")
        counter = operation.counter if isinstance(operation, ops.Load) else self._kernel.memory_model.store_counter
        places = self._places_of(operation)
        numbers = [self._form(operation), operation.size, alignment_needed(operation), places.start, len(places)]
        numbers += [counter is Counter.VM, self._copy_kinds.get(operation, 0)]
        inputs = [word for arg in args for word in self._a.words(arg)]
        return self._a.emit(name, inputs, numbers, size=operation.size if is_load else 0)

    def wait(self, wait: ops.Wait) -> None:
        """To leave out a wait, as this does for stores unless it is for all of them, can only add suspicions."""
        if wait.counter is Counter.LDS and not wait.allowed:
            self._a.emit("wait_for_lds")
        if wait.counter is self._kernel.memory_model.store_counter and not wait.allowed:
            self._a.emit("wait_for_stores")
        if self._kernel.has_copies and wait.counter in _COPY_WAITS:
            self._a.emit(_COPY_WAITS[wait.counter], numbers=[wait.allowed])

    def _form(self, operation: MemoryOperation) -> Form:
        sizes, arch = [types.store_size(value.type) for value in operation.address], self._target.arch
        if operation.is_in_lds:
            return Form.LDS_POINTER
        if sizes == [8]:
            return Form.POINTER
        if sizes != [16, 4, 4] or arch in targets.GFX1250:
            raise Lacking("this form of address")
        if isinstance(operation, ops.Load) and operation.counter is None:
            return Form.SCALAR_BUFFER
        return Form.CDNA_BUFFER if arch in targets.CDNA else Form.RDNA_BUFFER

    def _places_of(self, operation: MemoryOperation) -> range:
        """Of its pointees."""
        key = roots, is_in_lds = provenance.roots(self._kernel)[operation], operation.is_in_lds
        if key not in self._places:
            variables = [root for root in roots if isinstance(root, ops.AddressOf)]
            known: list[ops.Parameter | ops.AddressOf | None]
            known = [root for root in variables if (root.variable.space == types.LDS) == is_in_lds]
            known += [root for root in roots if isinstance(root, ops.Parameter) and not is_in_lds]
            if not known and not is_in_lds:
                raise Lacking("a pointer that was read from memory")
            first = len(self.pointees)
            self.pointees += [Pointee(root, is_in_lds) for root in known or [None]]
            self._places[key] = range(first, len(self.pointees))
        # An access that claims no alignment nearly always has that of its size.
        bits = operation.size | (operation.align if operation.align > 1 else 0)
        for pointee in map(self.pointees.__getitem__, self._places[key]):
            pointee.cell = min(pointee.cell, bits & -bits)
            pointee.is_read |= isinstance(operation, ops.Load)
            pointee.is_written |= not isinstance(operation, ops.Load)
        return self._places[key]


def _copy_kinds(kernel: Kernel) -> dict[MemoryOperation, int]:
    """A bit for each copy that the compiler tracks, and for each other access to LDS the bits of those it waits for."""
    copies = [copy for copy in kernel.operations(ops.Copy) if copy.tracked]
    if not copies:
        return {}
    layout = LdsLayout(kernel.variables, 0)
    accesses = [op for op in kernel.operations(MemoryOperation) if op.is_in_lds and not isinstance(op, ops.Copy)]
    kinds: dict[tuple[bool, ...], int] = {}
    bits: dict[MemoryOperation, int] = {}
    for copy in copies:
        bits[copy] = kinds.setdefault(tuple(waits_for(access, copy, layout) for access in accesses), 1 << len(kinds))
    if len(kinds) > _MOST_COPY_KINDS:
        raise Lacking("so many kinds of copy")
    for place, access in enumerate(accesses):
        bits[access] = sum(bit for waits, bit in kinds.items() if waits[place])
    return bits

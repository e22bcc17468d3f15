"""From a memory operation's operands to the bytes that it touches. No access that it makes is outside a mapping."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from irguard.emulator.memory.access import Access, alignment_of
from irguard.emulator.memory.patterns import Pattern, Patterns
from irguard.emulator.memory.storage import GlobalMemory, Lds, Mapping
from irguard.ir import types
from irguard.kernel.addresses import LDS_APERTURE, NOWHERE, is_masked
from irguard.kernel.arrays import EVERYWHERE, Array, extremes, restrict, signed
from irguard.kernel.buffer_descriptors import Descriptor
from irguard.kernel.context import Context
from irguard.kernel.operations import Atomic, Load, MemoryOperation

_FLAT_POINTER = types.Pointer(types.FLAT)
_DWORD = 4
WIDEST_INSTRUCTION = 16


@dataclass(frozen=True)
class Stray:
    """Lanes whose bytes are in no mapping, or past the end of LDS."""

    address: Array
    mask: Array
    size: int
    in_lds: bool


@dataclass(eq=False, slots=True)
class Request:
    """One execution of a memory operation. Active lanes in no access and not stray were clipped or masked."""

    operation: MemoryOperation
    args: Sequence[Array]
    accesses: list[Access]
    strays: list[Stray]


class Addressing:
    def __init__(self, context: Context, memory: GlobalMemory, lds: Lds, patterns: Patterns | None) -> None:
        self._patterns = patterns
        self._context = context
        self._memory = memory
        self._lds = lds
        self._descriptors: dict[int, tuple[Array, Descriptor]] = {}

    def resolve(self, operation: MemoryOperation, args: Sequence[Array]) -> Request:
        request = Request(operation, args, [], [])
        size, mask = operation.size, self._context.active
        if operation.buffered:
            for address, lanes, part, skip in self._in_range(operation, args, size):
                self._global(request, address, lanes, part, skip)
        elif operation.is_in_lds:
            self._in_lds(request, args[0], mask, size)
        elif operation.inputs[0].type == _FLAT_POINTER:
            is_shared = args[0] >> 32 == LDS_APERTURE >> 32
            if (shared := restrict(mask, is_shared)) is not None:
                self._in_lds(request, signed(args[0]) - LDS_APERTURE, shared, size)
            if (others := restrict(mask, ~is_shared)) is not None:
                self._global(request, signed(args[0]), others, size, 0)
        else:
            self._global(request, signed(args[0]), mask, size, 0)
        return request

    def unclipped(self, operation: MemoryOperation, args: Sequence[Array]) -> Array | None:
        """Each lane's global address, unsigned, unless a descriptor may clip some."""
        if not operation.buffered:
            return args[0]
        address = self._descriptor(operation, args[0]).locate_whole(args[1], args[2], operation.size)
        return None if address is None else address.view(np.uint64)

    def _descriptor(self, operation: MemoryOperation, words: Array) -> Descriptor:
        slot = operation.inputs[0].slot
        if slot not in self._descriptors or self._descriptors[slot][0] is not words:
            self._descriptors[slot] = words, Descriptor.of(words, self._context)
        descriptor = self._descriptors[slot][1]
        is_scalar = isinstance(operation, Load) and operation.counter is None
        return descriptor.for_scalar_loads() if is_scalar else descriptor

    def _in_range(
        self, operation: MemoryOperation, args: Sequence[Array], size: int
    ) -> Iterator[tuple[Array, Array, int, int]]:
        descriptor, mask = self._descriptor(operation, args[0]), self._context.active
        if (whole := descriptor.locate_whole(args[1], args[2], size)) is not None:
            yield whole, mask, size, 0
            return
        address, room = descriptor.locate(args[1], args[2])
        if room.min() >= size:
            yield address, mask, size, 0
            return
        is_split = size > _DWORD and not isinstance(operation, Atomic) and (mask & (room > 0) & (room < size)).any()
        step = _DWORD if is_split else size
        for skip in range(0, size, step):
            end = min(skip + step, size)
            instruction_end = max(end, min(types.round_up(end, WIDEST_INSTRUCTION), size))
            if (lanes := restrict(mask, room >= min(end + descriptor.margin, instruction_end))) is not None:
                yield address + skip, lanes, end - skip, skip

    def _in_lds(self, request: Request, address: Array, mask: Array, size: int) -> None:
        patterns = self._patterns if len(address) == 1 else None
        key = patterns and patterns.key(address, mask, size)
        if patterns and (known := patterns.known.get(key)):
            operation, data = request.operation, request.args[1:]
            place = known.offset, mask, known.low, known.high
            request.accesses.append(Access(operation, self._lds, *place, size, 0, data, known.alignment, known))
            return
        address = address.astype(np.int64, copy=False)
        safe, low, high = _extent(address, mask)
        if high + size <= self._lds.layout.size:
            request.accesses.append(access := _access(request, self._lds, safe, mask, low, high, size, 0))
            if patterns:
                waves = self._context.shape[1]
                access.pattern = Pattern(safe, patterns.lanes(mask), waves, low, high, size, access.alignment)
                patterns.add(key, access.pattern)
            return
        fits = address + size <= self._lds.layout.size
        if (stray := mask & ~fits & ~is_masked(address)).any():
            request.strays.append(Stray(address, stray, size, in_lds=True))
        if (inside := restrict(mask, fits)) is not None:
            self._in_lds(request, address, inside, size)

    def _global(self, request: Request, address: Array, mask: Array, size: int, skip: int) -> None:
        safe, low, high = _extent(address, mask)
        mapping = self._memory.find(low)
        if mapping and high + size <= mapping.region.address + mapping.region.size:
            base = mapping.region.address
            request.accesses.append(_access(request, mapping, safe - base, mask, low - base, high - base, size, skip))
            return
        stray = mask & (address != NOWHERE)
        for mapping in self._mappings_at(address, stray):
            base = mapping.region.address
            fits = (address >= base) & (address <= base + mapping.region.size - size)
            if (inside := restrict(stray, fits)) is not None:
                safe, low, high = _extent(address, inside)
                access = _access(request, mapping, safe - base, inside, low - base, high - base, size, skip)
                request.accesses.append(access)
                stray = stray & ~fits
        if stray.any():
            request.strays.append(Stray(address, stray, size, in_lds=False))

    def _mappings_at(self, address: Array, lanes: Array) -> Iterator[Mapping]:
        """Those in which the lanes' addresses lie, without a look at the mappings between them."""
        every, chosen = np.broadcast_arrays(address, lanes)
        left = every[chosen]
        while len(left):
            lowest = int(left.min())
            if mapping := self._memory.find(lowest):
                yield mapping
            end = mapping.region.address + mapping.region.size if mapping else self._memory.next_start(lowest)
            left = left[:0] if end is None else left[left >= end]


def _access(
    request: Request, storage: Mapping | Lds, offset: Array, mask: Array, low: int, high: int, size: int, skip: int
) -> Access:
    operation = request.operation
    data = request.args[len(operation.address) :]
    return Access(operation, storage, offset, mask, low, high, size, skip, data, alignment_of(offset))


def _extent(address: Array, mask: Array) -> tuple[Array, int, int]:
    """The addresses with some active lane's in each idle lane, and the least and greatest of them."""
    if mask is not EVERYWHERE:
        # A lane that is active for any workgroup keeps its address, so that a compact address stays compact.
        shared = tuple(axis for axis in range(3) if address.shape[axis] < mask.shape[axis])
        lanes = mask.any(axis=shared, keepdims=True) if shared else mask
        if not lanes.all():
            example = np.unravel_index(int(lanes.argmax()), lanes.shape)
            address = np.where(lanes, address, address[example])
    return address, *extremes(address)

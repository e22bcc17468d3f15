"""Buffer descriptors, and their range check.

The layouts are the V# of AMD's instruction set guides ("Buffer Resource"). The rules are those of its rocjitsu, in
addr_calc_buffer.h and cdna5/addr_calc.cpp, for accesses with no index.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from irguard.kernel.arrays import Array, binary
from irguard.kernel.context import Context
from irguard.model import targets

UNLIMITED = 1 << 46
ADD_LANE_ID = 1 << 23
CDNA_DATA_FORMAT, _RDNA_FORMAT = 15 << 15, 63 << 12
"""A descriptor whose format is 0 is unbound, even for accesses that convert nothing."""
_CHECKS_STRIDE, _CHECKS_BYTES = 0, 3
"""Values of RDNA's OOB_SELECT. The other two check only that the descriptor is not empty."""


@dataclass(frozen=True)
class Descriptor:
    base: Array
    records: Array
    """Its size in bytes, which is all that a scalar load checks."""
    limit: Array
    """Where the range ends for a vector access."""
    scalar_weight: Array | None = None
    """1 where the scalar offset counts toward the range, and 0 elsewhere; None if it always does."""
    margin: int = 0
    """An instruction that does not fit as a whole keeps only the dwords that have this many more bytes in range."""

    @classmethod
    def of(cls, words: Array, context: Context) -> "Descriptor":
        low, high, records, flags = (words[..., index : index + 1].astype(np.int64) for index in range(4))
        arch = context.launch.program.arch
        if arch in targets.GFX1250:
            _refuse(context, flags >> 28)
            records = high >> 25 | records << 7 | (flags & 63) << 39
            return cls(low | (high & (1 << 25) - 1) << 32, records, records, margin=4)
        base = low | (high & 0xFFFF) << 32
        _refuse(context, high >> 31 | flags & ADD_LANE_ID | flags >> 30)
        if arch in targets.CDNA:
            return cls(base, records, records * (flags & CDNA_DATA_FORMAT != 0))
        mode, stride = flags >> 28 & 3, high >> 16 & 0x3FFF
        limit = np.where(mode == _CHECKS_BYTES, records, np.where(mode == _CHECKS_STRIDE, stride, UNLIMITED))
        return cls(base, records, limit * ((records != 0) & (flags & _RDNA_FORMAT != 0)), mode == _CHECKS_BYTES)

    def locate(self, offset: Array, scalar_offset: Array) -> tuple[Array, Array]:
        """Each lane's address, and how many bytes from there are in range."""
        total = np.add(offset, scalar_offset, dtype=np.int64)
        if self.scalar_weight is None:
            return self.base + total, self.limit - total
        return self.base + total, self.limit - scalar_offset * self.scalar_weight - offset

    def locate_whole(self, offset: Array, scalar_offset: Array, size: int) -> Array | None:
        """Each lane's address, if the largest offsets show that all of every lane's bytes are in range."""
        if offset.item(offset.argmax()) + scalar_offset.item(scalar_offset.argmax()) + size > self._least_limit:
            return None
        return binary(np.add)(self.base + scalar_offset, offset.astype(np.int64))

    @cached_property
    def _least_limit(self) -> int:
        return int(self.limit.min())

    def for_scalar_loads(self) -> "Descriptor":
        return Descriptor(self.base, self.records, self.records)


def _refuse(context: Context, is_unsupported: Array) -> None:
    if is_unsupported.any() and (context.active & (is_unsupported != 0)).any():
        context.unsupported("a descriptor that swizzles, adds the lane's number, or is not that of a raw buffer")

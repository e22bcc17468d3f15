"""Buffer descriptors, and their range check.

The layout is the V# of AMD's CDNA3 and RDNA3 ISA guides ("Buffer Resource"). As in AMD's rocjitsu
(addr_calc_buffer.h), the offset wraps at 32 bits, the scalar offset counts toward the check on CDNA only, and each
dword of an access is checked by itself.
"""

from dataclasses import dataclass

import numpy as np

from irguard.emulator.arrays import Array
from irguard.emulator.context import Context

_ADD_LANE_ID = 1 << 23
_OOB_SELECT_SHIFT = 28
_OOB_ONLY_IF_EMPTY = 2
UNLIMITED = 1 << 40


@dataclass(frozen=True)
class Descriptor:
    base: Array
    records: Array
    """Bytes in range."""
    checks_scalar_offset: bool

    @classmethod
    def of(cls, words: Array, context: Context) -> "Descriptor":
        low, high, records, flags = (words[..., index : index + 1].astype(np.int64) for index in range(4))
        is_cdna = context.shape[2] == 64
        exotic = (high >> 16) | (flags & _ADD_LANE_ID)
        if exotic.any() and (context.active & (exotic != 0)).any():
            context.unsupported("a descriptor with a stride, swizzling or ADD_TID_ENABLE")
        if not is_cdna:
            unchecked = (flags >> _OOB_SELECT_SHIFT & 3 == _OOB_ONLY_IF_EMPTY) & (records != 0)
            records = np.where(unchecked, UNLIMITED, records)
        return cls(low | (high & 0xFFFF) << 32, records, is_cdna)

    def locate(self, offset: Array, scalar_offset: Array) -> tuple[Array, Array]:
        """Each lane's address, and how many bytes from there are in range."""
        total = np.add(offset, scalar_offset, dtype=np.int64)
        return self.base + total, self.records - (total if self.checks_scalar_offset else offset)

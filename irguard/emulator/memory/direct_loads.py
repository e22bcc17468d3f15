"""A fast path for a load in a loop, once every observer `ignores` it."""

import numpy as np

from irguard.emulator.memory.storage import Mapping, Storage
from irguard.ir import types
from irguard.kernel.arrays import Array
from irguard.kernel.operations import Load

_SIGN = 1 << 63


class DirectLoad:
    def __init__(self, operation: Load, mapping: Mapping) -> None:
        """Its size must be a power of two."""
        region, size = mapping.region, operation.size
        start = types.round_up(region.start, size)
        self._items = Storage(mapping.bytes[start - region.address : region.end - region.address]).items(size, size)
        self._dtype = operation.dtype
        numbers = start, _SIGN | size - 1, size.bit_length() - 1
        self._start, self._forbidden, self._shift = (np.array(number, np.uint64) for number in numbers)

    def read(self, address: Array) -> Array | None:
        """The value, unless some lane's address is misaligned or outside the tensor."""
        offset = address - self._start
        if np.count_nonzero(offset & self._forbidden):
            return None
        try:
            return self._items.take((offset >> self._shift).view(np.int64)).view(self._dtype)
        except IndexError:
            return None

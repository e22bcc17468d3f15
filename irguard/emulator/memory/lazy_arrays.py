"""Arrays that cost memory only where they are written."""

import mmap
from typing import Any

import numpy as np

from irguard.kernel.arrays import Array

_SMALL = 1 << 26
_NO_RESERVE = getattr(mmap, "MAP_NORESERVE", 0x4000)


def lazy_zeros(count: int, dtype: Any) -> Array:
    size = count * np.dtype(dtype).itemsize
    if size < _SMALL:
        return np.zeros(count, dtype)
    return np.frombuffer(mmap.mmap(-1, size, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _NO_RESERVE), dtype)

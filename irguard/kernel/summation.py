"""A matrix product with one order of summation. BLAS chooses its order by the CPU, so its last bits vary."""

from math import prod

import numpy as np

from irguard.kernel.arrays import Array
from irguard.vm.library import library
from irguard.vm.structures import TILE_COLUMNS, TILE_ROWS


def times_transposed(a: Array, b: Array) -> Array:
    """Over the last two axes, in f32 or f64. It starts at zero, and adds each rounded product in the order of k."""
    (height, depth), width = a.shape[-2:], b.shape[-2]
    leading = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    total = np.zeros((*leading, height, width), np.result_type(a, b))
    if height % TILE_ROWS or width % TILE_COLUMNS or (vm := library()) is None:
        for k in range(depth):
            total += a[..., :, None, k] * b[..., None, :, k]
        return total
    a, b = np.ascontiguousarray(a, total.dtype), np.ascontiguousarray(b, total.dtype)
    pairs = np.empty((*leading, 2), np.int64)
    for side, matrices in enumerate((a, b)):
        pairs[..., side] = np.arange(prod(matrices.shape[:-2])).reshape(matrices.shape[:-2])
    addresses = (each.ctypes.data for each in (a, b, pairs))
    multiply = vm.vm_multiply64 if total.dtype == np.float64 else vm.vm_multiply32
    multiply(*addresses, prod(leading), height, width, depth, total.ctypes.data)
    return total

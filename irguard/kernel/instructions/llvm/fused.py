"""Fused multiply-add.

Up to f32 it is computed in f64 and then rounded, which differs from a single rounding in about one case in 2^29. In f64
it is exact, since the device library's functions rely on that.
"""

import numpy as np

from irguard.kernel.arrays import Array
from irguard.kernel.builder import Builder, instruction
from irguard.kernel.named import Named
from irguard.kernel.operations import Value


@instruction("llvm.fma", "llvm.fmuladd")
def fused_multiply_add(b: Builder) -> Value:
    return b.arithmetic(Named("fma", fused), *b.args)


def fused(x: Array, y: Array, z: Array) -> Array:
    if x.itemsize == 8:
        return _in_double(x, y, z)
    return np.asarray(x.astype(np.float64) * y.astype(np.float64) + z.astype(np.float64)).astype(x.dtype)


def _in_double(*operands: Array) -> Array:
    """By Dekker's exact product, in x87's 64-bit mantissas, whose exponents no product of doubles can leave."""
    x, y, z = (operand.astype(np.longdouble) for operand in operands)
    product, product_error = product_and_error(x, y)
    rough, sum_error = sum_and_error(product, z)
    total, error = sum_and_error(rough, sum_error + product_error)
    # The errors would turn an infinity into NaN, and a negative zero into a positive one.
    total = np.where(np.isfinite(rough) & (total != rough), total, rough)
    nearest = total.astype(np.float64)
    # If the total lies halfway between two doubles, the error says which is nearer.
    other = 2 * total - nearest
    is_nearer = np.isfinite(other) & (other.astype(np.float64) == other) & ((other - nearest) * error > 0)
    return np.where(is_nearer, other.astype(np.float64), nearest)


def product_and_error(x: Array, y: Array) -> tuple[Array, Array]:
    """Of long doubles."""
    (x_high, x_low), (y_high, y_low) = _halves(x), _halves(y)
    product = x * y
    return product, x_high * y_high - product + x_high * y_low + x_low * y_high + x_low * y_low


def _halves(x: Array) -> tuple[Array, Array]:
    scaled = x * (2**32 + 1)
    high = scaled - (scaled - x)
    return high, x - high


def sum_and_error(x: Array, y: Array) -> tuple[Array, Array]:
    total = x + y
    part = total - x
    return total, (x - (total - part)) + (y - part)

"""IEEE 754's four roundings. A result is rounded to nearest, and then moved by one place if that went the wrong way."""

from collections.abc import Callable

import numpy as np

from irguard.kernel.arrays import BFLOAT16, Array, unsigned
from irguard.kernel.instructions.llvm.conversions import to_nearest
from irguard.kernel.instructions.llvm.fused import fused, product_and_error, sum_and_error

MODES = ("rn", "rz", "rm", "rp")
TO_WHOLE: dict[str, Callable[[Array], Array]] = {"rni": np.rint, "rzi": np.trunc, "rmi": np.floor, "rpi": np.ceil}


def directed(nearest: Array, excess: Array, mode: str) -> Array:
    """`excess` has the sign of the exact value less `nearest`."""
    is_negative = np.signbit(nearest)
    up = (excess > 0) & (is_negative if mode == "rz" else mode == "rp")
    down = (excess < 0) & (~is_negative if mode == "rz" else mode == "rm")
    away, towards_zero = np.where(is_negative, down, up), np.where(is_negative, up, down)
    return np.asarray((unsigned(nearest) + away - towards_zero).view(nearest.dtype))


def _excess(x: Array, y: Array, z: Array, estimate: Array) -> Array:
    """Of x * y + z over the estimate, or at least its sign."""
    wide = np.longdouble if x.itemsize == 8 else np.float64
    x, y, z = x.astype(wide), y.astype(wide), z.astype(wide)
    product, lost = product_and_error(x, y) if wide is np.longdouble else (x * y, np.zeros((), wide))
    total, error = sum_and_error(product, z)
    return np.asarray(total - estimate.astype(wide) + np.nan_to_num(error + lost))


def multiply_add(mode: str, x: Array, y: Array, z: Array) -> Array:
    if mode == "rm":  # an exact zero is then negative
        return -multiply_add("rp", -x, y, -z)
    if x.dtype == BFLOAT16:  # it has no other rounding
        return to_nearest(x.astype(np.float64) * y.astype(np.float64) + z.astype(np.float64), x.dtype)
    nearest = fused(x, y, z)
    return nearest if mode == "rn" else directed(nearest, _excess(x, y, z, nearest), mode)


def add(mode: str, x: Array, y: Array) -> Array:
    return x + y if mode == "rn" else multiply_add(mode, x, np.ones((1, 1, 1, 1), x.dtype), y)


def multiply(mode: str, x: Array, y: Array) -> Array:
    nearest = x * y
    return nearest if mode == "rn" else directed(nearest, _excess(x, y, np.zeros(()), nearest), mode)


def divide(mode: str, x: Array, y: Array) -> Array:
    nearest = x / y
    return nearest if mode == "rn" else directed(nearest, _excess(-nearest, y, x, np.zeros(())) * np.sign(y), mode)


def square_root(mode: str, x: Array) -> Array:
    nearest = np.sqrt(x)
    return nearest if mode == "rn" else directed(nearest, _excess(-nearest, nearest, x, np.zeros(())), mode)

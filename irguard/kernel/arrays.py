"""How a value of each LLVM type is held.

Every value is an array shaped (workgroup, wave, lane, element), and is never changed once made. Any of the first
three axes has length 1 while the value is the same along it. Integers and pointers are unsigned, `i1` is `bool`, and
a scalar of more than 64 bits is a row of 32-bit words.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from irguard.ir.types import Float, Type, bits_of, count_of, element_of

Array = NDArray[Any]

NOTHING: Array = np.empty(0)
"""What a register holds when it holds no value."""
EVERYWHERE: Array = np.ones((1, 1, 1, 1), bool)
"""The mask of all lanes. Other masks are never all true, so `is` can test for it."""

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
_FLOATS: dict[str, np.dtype[Any]] = {
    "half": np.dtype("f2"),
    "bfloat": BFLOAT16,
    "float": np.dtype("f4"),
    "double": np.dtype("f8"),
}
_SIGNED = {size: np.dtype(f"i{size}") for size in (1, 2, 4, 8)}
_UNSIGNED = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}


@cache
def dtype_of(type: Type) -> np.dtype[Any]:
    element = element_of(type)
    if isinstance(element, Float):
        return _FLOATS[element.name]
    if element.bits == 1:
        return np.dtype(bool)
    return _UNSIGNED[next((size for size in (1, 2, 4, 8) if element.bits <= 8 * size), 4)]


def words_of(type: Type) -> int:
    """How much of the last axis one element takes."""
    bits = element_of(type).bits
    return 1 if bits <= 64 else -(-bits // 32)


def width_of(type: Type) -> int:
    """The length of the last axis."""
    return count_of(type) * words_of(type)


def is_dense(type: Type) -> bool:
    """Whether the array's bytes are the value's bytes, which is not so for `i1` or `i4`."""
    return bits_of(type) == 8 * dtype_of(type).itemsize * width_of(type)


def signed(x: Array) -> Array:
    return x.view(_SIGNED[x.itemsize])


def unsigned(x: Array) -> Array:
    return x.view(_UNSIGNED[x.itemsize])


def extremes(x: Array) -> tuple[int, int]:
    """The least and the greatest integer. On a small array this is four times as quick as `min` and `max`."""
    return x.item(x.argmin()), x.item(x.argmax())


@cache
def binary(ufunc: np.ufunc) -> Callable[[Array, Array], Array]:
    """The same function. NumPy is slow to set up a broadcast, but not for an operand with no axes."""

    def call(x: Array, y: Array) -> Any:
        if y.size == 1:
            return ufunc(x, y) if x.size == 1 else ufunc(x, y.reshape(()))
        return ufunc(x.reshape(()), y) if x.size == 1 else ufunc(x, y)

    return call


def reinterpret(x: Array, dtype: Any) -> Array:
    """The same bytes as another dtype, which may change the length of the last axis."""
    if x.shape[-1] > 1 and x.strides[-1] != x.itemsize:
        x = np.ascontiguousarray(x)
    return np.asarray(x.view(dtype))


def bitcast(x: Array, source: Type, target: Type) -> Array:
    """Like `reinterpret`, for types that need not be dense. Bits that `source` lacks are zeros."""
    if is_dense(source) and is_dense(target) and bits_of(source) == bits_of(target):
        return reinterpret(x, dtype_of(target))
    bits = np.unpackbits(reinterpret(x, np.uint8), axis=-1, bitorder="little")
    bits = bits.reshape(*x.shape[:3], count_of(source), -1)[..., : element_of(source).bits].reshape(*x.shape[:3], -1)
    bits = _padded(bits, bits_of(target)).reshape(*x.shape[:3], count_of(target), -1)
    bits = _padded(bits, 8 * dtype_of(target).itemsize * words_of(target))
    return reinterpret(np.packbits(bits.reshape(*x.shape[:3], -1), axis=-1, bitorder="little"), dtype_of(target))


def _padded(bits: Array, length: int) -> Array:
    padded = np.zeros((*bits.shape[:-1], length), np.uint8)
    padded[..., : bits.shape[-1]] = bits[..., :length]
    return padded


def from_bits(type: Type, elements: Sequence[int]) -> Array:
    """A value that is the same everywhere, from the bits of each element."""
    dtype = dtype_of(type)
    size = dtype.itemsize * words_of(type)
    return np.frombuffer(b"".join(bits.to_bytes(size, "little") for bits in elements), dtype).reshape(1, 1, 1, -1)


def concatenate(*parts: Array) -> Array:
    """Join along the last axis, broadcasting the others."""
    groups, waves, lanes, _ = map(max, zip(*[part.shape for part in parts], strict=True))
    joined = np.empty((groups, waves, lanes, sum(part.shape[3] for part in parts)), parts[0].dtype)
    start = 0
    for part in parts:
        place = joined[..., start : start + part.shape[3]]
        if _has_rows(part):
            _as_rows(place)[...] = _as_rows(part)
        else:
            place[...] = part
        start += part.shape[3]
    return joined


def choose(condition: Array, x: Array, y: Array) -> Array:
    """`np.where`, made quick for a condition on whole lanes."""
    if condition.size == 1:
        return x if condition.item() else y
    if condition.shape[3] == 1 and _has_rows(x) and _has_rows(y):
        return reinterpret(np.where(condition, _as_rows(x), _as_rows(y)), x.dtype)
    return np.where(condition, x, y)


def _has_rows(x: Array) -> bool:
    return x.shape[3] > 1 and x.strides[3] == x.itemsize


def _as_rows(x: Array) -> Array:
    """Each lane's elements as one item, since NumPy loops slowly over a short last axis."""
    return x.view(f"V{x.shape[3] * x.itemsize}")


def compact(x: Array) -> Array:
    """Shrink each of the first three axes along which nothing varies."""
    for axis in range(3):
        if x.shape[axis] > 1 and (x == (first := x[(slice(None),) * axis + (slice(1),)])).all():
            x = first
    return x


def as_mask(lanes: Array) -> Array | None:
    """`EVERYWHERE` if all of the lanes are true, `None` if none is, and otherwise the lanes."""
    count = np.count_nonzero(lanes)
    if count == lanes.size:
        return EVERYWHERE
    return compact(lanes) if count else None


def restrict(mask: Array, lanes: Array) -> Array | None:
    """The part of a mask where `lanes` is true."""
    return as_mask(lanes if mask is EVERYWHERE else mask & lanes)


def covers(mask: Array, other: Array) -> bool:
    """Whether a mask has every lane of the other."""
    return mask is other or mask is EVERYWHERE or not np.count_nonzero(other & ~mask)


def rows(x: Array, mask: Array, shape: tuple[int, ...]) -> Array:
    """The elements of each lane in the mask, as rows. `shape` has the workgroups, waves and lanes."""
    x = expanded(x, shape)
    if mask is not EVERYWHERE:
        # Whole workgroups or waves are far quicker to pick than lanes.
        axes = 3 if mask.shape[2] > 1 else 2 if mask.shape[1] > 1 else 1
        chosen = np.flatnonzero(expanded(mask, (*shape[:axes], 1, 1)[:3]))
        x = x.reshape(-1, *x.shape[axes:]).take(chosen, axis=0)
    return x.reshape(-1, x.shape[-1])


def expanded(x: Array, shape: tuple[int, ...]) -> Array:
    """With its first three axes at these lengths."""
    for axis in (2, 1, 0):
        if x.shape[axis] != shape[axis]:
            x = x.repeat(shape[axis], axis)
    return x


def waves_of(mask: Array) -> Array:
    """Whether any lane of each wave is in the mask."""
    return mask if mask.shape[2] == 1 else np.asarray(mask.any(axis=2, keepdims=True))


def at(x: Array, lane: tuple[int, int, int]) -> Any:
    """The first element that one lane of one wave of one workgroup has."""
    return x[(*[index if length > 1 else 0 for index, length in zip(lane, x.shape, strict=False)], 0)]

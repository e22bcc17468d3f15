"""D = A B + C, for any way of spreading the four matrices over a wave's registers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from math import prod

import numpy as np

from irguard.ir import types
from irguard.kernel.arrays import BFLOAT16, Array, reinterpret
from irguard.kernel.builder import Builder
from irguard.kernel.context import Context
from irguard.kernel.lanes import require_whole_waves
from irguard.kernel.minifloats import E8M0, Minifloat, minifloat, packed_integers
from irguard.kernel.named import NARROW, Named
from irguard.kernel.operations import Value
from irguard.kernel.summation import times_transposed

ElementDecoder = Callable[[Array], Array]
"""From bytes to the floats that they hold, along the last axis."""

NARROW_FORMATS = ("fp8", "bf8", "fp6", "bf6", "fp4")
_FLOATS = {"f16": np.dtype("f2"), "bf16": BFLOAT16, "f32": np.dtype("f4"), "f64": np.dtype("f8")}


def float_decoder(b: Builder, name: str) -> ElementDecoder:
    if name == "xf32":
        return Named(name, _xf32)
    return Named(name, _wide_decoder(name)) if name in _FLOATS else narrow_decoder(minifloat(name, b.target))


def narrow_decoder(format: "Minifloat | _SmallIntegers") -> ElementDecoder:
    return Named(NARROW, format.unpack, format)


def _xf32(octets: Array) -> Array:
    """An f32 whose mantissa is truncated to 10 bits, by the MI300 instruction set guide. A NaN stays one."""
    floats = octets.view(np.float32)
    return np.where(np.isnan(floats), floats, (octets.view(np.uint32) & np.uint32(0xFFFFE000)).view(np.float32))


@cache
def _wide_decoder(name: str) -> ElementDecoder:
    if name == "f16":
        # NumPy converts halves one at a time, which is slower than looking them up.
        values = np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)
        return lambda octets: values.take(octets.view(np.uint16))
    wide = np.float64 if name == "f64" else np.float32
    return lambda octets: octets.view(_FLOATS[name]).astype(wide, copy=False)


@dataclass(frozen=True)
class _SmallIntegers:
    """No instruction's sum of products reaches 2**24, so float32 is exact."""

    bits: int
    is_signed: bool

    @property
    def values(self) -> Array:
        """As a minifloat's."""
        return self.unpack(np.arange(1 << self.bits, dtype=np.uint8)[:, None])[:, 0]

    def unpack(self, octets: Array) -> Array:
        if self.bits == 8:
            return octets.view(np.int8 if self.is_signed else np.uint8).astype(np.float32)
        return packed_integers(octets, self.bits, self.is_signed).astype(np.float32)


@cache
def integer_decoder(bits: int, is_signed: bool) -> ElementDecoder:
    return narrow_decoder(_SmallIntegers(bits, is_signed))


@dataclass(frozen=True)
class Scale:
    """E8M0 bytes, each for an equal part of a row."""

    value: Value
    lanes: Array
    """Shaped (block, row, lane): the lanes that hold a row's bytes, in the order of k."""
    used: slice
    """Of a lane's bytes."""


@dataclass(frozen=True)
class Factor:
    """A, or B transposed. Each lane's bytes are a few runs of equal size, and a row of the matrix is a list of runs."""

    value: Value
    decode: ElementDecoder
    runs: Array
    """Shaped (block, row, run): which run of the wave, counting through the lanes."""
    runs_per_lane: int = 1
    size: int | None = None
    """How many of a lane's bytes are used, if not all."""
    scale: Scale | None = None


def narrow_factor(b: Builder, value: Value, code: int, lanes: Array, per_lane: int) -> Factor:
    """An operand of an `f8f6f4` instruction. A row's lanes take turns along k: 16 elements of 8 bits, or else 32."""
    if code >= len(NARROW_FORMATS):
        b.unsupported(f"{code} is not a matrix format")
    format = minifloat(NARROW_FORMATS[code], b.target)
    size = per_lane * format.bits // 8
    if types.store_size(value.type) < size:
        b.unsupported(f"{value.type} cannot hold {per_lane} elements of {NARROW_FORMATS[code]}")
    turns = per_lane // (16 if format.bits == 8 else 32)
    runs = np.concatenate([turns * lanes + turn for turn in range(turns)], axis=2)
    return Factor(value, narrow_decoder(format), runs, turns, size)


@dataclass(frozen=True)
class _Rows:
    """Picks the rows of a matrix out of a value, as bytes."""

    lanes: int
    used: tuple[int | None, int | None]
    runs: Array = field(compare=False)
    runs_per_lane: int
    order: bytes
    """`runs`, in a form that can be compared."""

    @classmethod
    def of(cls, b: Builder, used: slice, runs: Array, runs_per_lane: int) -> "_Rows":
        return cls(b.target.wave_size, (used.start, used.stop), runs, runs_per_lane, runs.tobytes())

    def __call__(self, value: Array) -> Array:
        octets = reinterpret(value, np.uint8)[..., slice(*self.used)]
        groups, waves, lanes, size = octets.shape
        if lanes != self.lanes:
            octets = np.repeat(octets, self.lanes, axis=2)
        by_run = octets.reshape(groups, waves, -1, size // self.runs_per_lane)
        return by_run.take(self.runs, axis=2).reshape(groups, waves, *self.runs.shape[:2], -1)


@dataclass(frozen=True)
class Unpacking:
    """From a factor's registers and any scales to its matrices as floats, row after row across the wave's lanes."""

    rows: _Rows
    shape: tuple[int, ...]
    """Blocks, and rows in each."""
    decode: ElementDecoder
    scale_rows: _Rows | None

    def __call__(self, value: Array, scale: Array | None = None) -> Array:
        matrices = self.decode(self.rows(value))
        if self.scale_rows and scale is not None:
            matrices = _scaled(matrices, self.scale_rows(scale))
        return matrices.reshape(*matrices.shape[:2], self.rows.lanes, -1)

    def matrices(self, unpacked: Array) -> Array:
        return unpacked.reshape(*unpacked.shape[:2], *self.shape, -1)


def unpack(b: Builder, factor: Factor) -> tuple[Unpacking, Value]:
    rows, scale = _Rows.of(b, slice(factor.size), factor.runs, factor.runs_per_lane), factor.scale
    scale_rows = _Rows.of(b, scale.used, scale.lanes, 1) if scale else None
    unpacking = Unpacking(rows, factor.runs.shape[:2], factor.decode, scale_rows)
    inputs = (factor.value, scale.value) if scale else (factor.value,)
    type = _unpacked_type(unpacking, tuple(value.type for value in inputs))

    def taint(_: Sequence[Array], taints: Sequence[Array]) -> Array:
        """A whole row, for any of its bytes."""
        lines = rows(taints[0]).max(axis=4, keepdims=True)
        if unpacking.scale_rows:
            lines = lines | unpacking.scale_rows(taints[1]).max(axis=4, keepdims=True)
        columns = rows.lanes * type.count // prod(unpacking.shape)
        return np.repeat(lines != 0, columns, axis=4).reshape(*lines.shape[:2], rows.lanes, -1)

    return unpacking, b.compute(unpacking, *inputs, type=type, flow=taint)


@cache
def _unpacked_type(unpacking: Unpacking, inputs: tuple[types.Type, ...]) -> types.Vector:
    sample = unpacking(*[np.zeros((1, 1, 1, types.store_size(type)), np.uint8) for type in inputs])
    return types.Vector(types.F64 if sample.itemsize == 8 else types.F32, sample.shape[3])


def multiply_add(b: Builder, left: Factor, right: Factor, addend: Value, *, blocks_inside: bool = False) -> Value:
    """The product's elements go to the lanes of register 0, then those of register 1, and so on.

    They are taken block by block, or with `blocks_inside` row by row. So the order of the rows in `left.runs` is what
    sets the layout of C and D, and no result is ever shuffled.
    """
    lanes = b.target.wave_size
    (rows, a), (columns, b_transposed) = unpack(b, left), unpack(b, right)

    def to_registers(product: Array) -> Array:
        ordered = product.swapaxes(2, 3) if blocks_inside else product
        return ordered.reshape(*product.shape[:2], -1, lanes).swapaxes(2, 3)

    def run(context: Context, x: Array, y: Array, c: Array) -> Array:
        require_whole_waves(context)
        product = to_registers(times_transposed(rows.matrices(x), columns.matrices(y)))
        if c.dtype == np.uint32:
            product = product.astype(np.int32).view(np.uint32)
        fits = product.shape == c.shape and product.dtype == c.dtype
        total: Array = np.add(product, c, out=product) if fits else (product + c).astype(c.dtype, copy=False)
        return total

    def taint(_: Sequence[Array], taints: Sequence[Array]) -> Array:
        lines = rows.matrices(taints[0])[..., :1] | columns.matrices(taints[1])[..., :1].swapaxes(3, 4)
        return np.logical_or(to_registers(lines), taints[2])

    return b.compute(Named("multiply add", run), a, b_transposed, addend, type=addend.type, flow=taint, contextual=True)


def _scaled(matrix: Array, scales: Array) -> Array:
    # float64, because two scales may cancel where either alone leaves the range of float32.
    blocks = (
        matrix.reshape(*matrix.shape[:4], scales.shape[4], -1) * E8M0.values.take(scales).astype(np.float64)[..., None]
    )
    return np.reshape(blocks, (*blocks.shape[:4], -1))

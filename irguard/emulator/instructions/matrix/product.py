"""D = A B + C, for any way of spreading the four matrices over a wave's registers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from irguard.emulator.arrays import BFLOAT16, Array
from irguard.emulator.builder import Builder
from irguard.emulator.context import Context
from irguard.emulator.instructions.dot_products import packed_integers
from irguard.emulator.instructions.lanes import require_whole_waves
from irguard.emulator.minifloats import E8M0, minifloat
from irguard.emulator.operations import Moves, Value
from irguard.ir import types

Decoder = Callable[[Array], Array]
"""From bytes to the floats that they hold, along the last axis."""

NARROW_FORMATS = ("fp8", "bf8", "fp6", "bf6", "fp4")
_FLOATS = {"f16": np.dtype("f2"), "bf16": BFLOAT16, "f32": np.dtype("f4"), "f64": np.dtype("f8")}


def float_decoder(b: Builder, name: str) -> Decoder:
    if name not in _FLOATS:
        return minifloat(name, b.target).unpack
    wide = np.float64 if name == "f64" else np.float32
    return lambda octets: octets.view(_FLOATS[name]).astype(wide, copy=False)


def integer_decoder(bits: int, is_signed: bool) -> Decoder:
    """No instruction's sum of products reaches 2**24, so float32 is exact, and BLAS can do the work."""
    return lambda octets: packed_integers(octets, bits, is_signed).astype(np.float32)


def as_bytes(b: Builder, value: Value) -> Value:
    return b.bitcast(value, types.Vector(types.I8, types.store_size(value.type)))


@dataclass(frozen=True)
class Scale:
    """E8M0 bytes, each for an equal part of a row."""

    value: Value
    lanes: Array
    """Shaped (block, row, lane): the lanes that hold a row's bytes, in the order of k."""


@dataclass(frozen=True)
class Factor:
    """A, or B transposed. Each lane's bytes are a few runs of equal size, and a row of the matrix is a list of runs."""

    value: Value
    decode: Decoder
    runs: Array
    """Shaped (block, row, run): which run of the wave, counting through the lanes."""
    runs_per_lane: int = 1
    scale: Scale | None = None


def narrow_factor(b: Builder, value: Value, code: int, lanes: Array, per_lane: int) -> Factor:
    """An operand of an `f8f6f4` instruction. A row's lanes take turns along k: 16 elements of 8 bits, or else 32."""
    if code >= len(NARROW_FORMATS):
        b.unsupported(f"{code} is not a matrix format")
    format = minifloat(NARROW_FORMATS[code], b.target)
    size = per_lane * format.bits // 8
    if types.store_size(value.type) < size:
        b.unsupported(f"{value.type} cannot hold {per_lane} elements of {NARROW_FORMATS[code]}")
    used = b.compute(lambda x: x[..., :size], as_bytes(b, value), type=types.Vector(types.I8, size), flow=Moves())
    turns = per_lane // (16 if format.bits == 8 else 32)
    return Factor(used, format.unpack, np.concatenate([turns * lanes + turn for turn in range(turns)], axis=2), turns)


@dataclass(frozen=True)
class _Rows:
    """Picks the rows of a matrix out of a value."""

    lanes: int
    runs: Array
    runs_per_lane: int

    def __call__(self, octets: Array) -> Array:
        groups, waves, lanes, size = octets.shape
        if lanes != self.lanes:
            octets = np.repeat(octets, self.lanes, axis=2)
        by_run = octets.reshape(groups, waves, -1, size // self.runs_per_lane)
        return by_run.take(self.runs, axis=2).reshape(groups, waves, *self.runs.shape[:2], -1)


def multiply_add(b: Builder, left: Factor, right: Factor, addend: Value, *, blocks_inside: bool = False) -> Value:
    """The product's elements go to the lanes of register 0, then those of register 1, and so on.

    They are taken block by block, or with `blocks_inside` row by row. So the order of the rows in `left.runs` is what
    sets the layout of C and D, and no result is ever shuffled.
    """
    lanes = b.target.wave_size
    factors = (left, right)
    rows, columns = (_Rows(lanes, factor.runs, factor.runs_per_lane) for factor in factors)
    scaled = [side for side, factor in enumerate(factors) if factor.scale]
    scale_rows = [_Rows(lanes, factor.scale.lanes, 1) for factor in factors if factor.scale]
    decode_left, decode_right = left.decode, right.decode

    def to_registers(product: Array) -> Array:
        ordered = product.swapaxes(2, 3) if blocks_inside else product
        return ordered.reshape(*product.shape[:2], -1, lanes).swapaxes(2, 3)

    def run(context: Context, x: Array, y: Array, c: Array, *scales: Array) -> Array:
        require_whole_waves(context)
        matrices = [decode_left(rows(x)), decode_right(columns(y))]
        for side, pick, scale in zip(scaled, scale_rows, scales, strict=True):
            matrices[side] = _scaled(matrices[side], pick(scale))
        product = to_registers(np.matmul(matrices[0], matrices[1].swapaxes(3, 4)))
        if c.dtype == np.uint32:
            product = product.astype(np.int32).view(np.uint32)
        total: Array = product + c
        return total.astype(c.dtype, copy=False)

    def taint(_: Sequence[Array], taints: Sequence[Array]) -> Array:
        x, y, c, *scales = taints
        lines = [rows(x).max(axis=4, keepdims=True), columns(y).max(axis=4, keepdims=True)]
        for side, pick, scale in zip(scaled, scale_rows, scales, strict=True):
            lines[side] = lines[side] | pick(scale).max(axis=4, keepdims=True)
        return np.logical_or(to_registers(lines[0] | lines[1].swapaxes(3, 4)), c)

    scale_bytes = [factor.scale.value for factor in factors if factor.scale]
    operands = (as_bytes(b, left.value), as_bytes(b, right.value), addend, *scale_bytes)
    return b.compute(run, *operands, type=addend.type, flow=taint, contextual=True)


def _scaled(matrix: Array, scales: Array) -> Array:
    # float64, because two scales may cancel where either alone leaves the range of float32.
    blocks = (
        matrix.reshape(*matrix.shape[:4], scales.shape[4], -1) * E8M0.values.take(scales).astype(np.float64)[..., None]
    )
    return np.reshape(blocks, (*blocks.shape[:4], -1))

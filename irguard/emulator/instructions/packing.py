"""Conversions to and from packed narrow formats, from the pseudocode in AMD's CDNA4 instruction set guide.

No conversion to 8 bits saturates, as under the default mode, in which FP16_OVFL is clear.
"""

import numpy as np

from irguard.emulator.arrays import Array, concatenate, dtype_of, reinterpret, unsigned
from irguard.emulator.builder import Builder
from irguard.emulator.context import Context
from irguard.emulator.minifloats import E8M0, Minifloat, minifloat
from irguard.emulator.operations import Moves, Value
from irguard.emulator.registry import instruction
from irguard.ir import types
from irguard.model import targets

_WITH_FP8 = targets.CDNA3_AND_UP + targets.RDNA4 + targets.GFX1250
_BYTE_FORMATS = ("fp8", "bf8")
_SCALED_PAIRS = [(narrow, wide) for narrow in (*_BYTE_FORMATS, "fp4") for wide in ("f32", "f16", "bf16")]


def pair(b: Builder, first: Value, second: Value) -> Value:
    type = types.Vector(types.element_of(first.type), 2)
    return b.compute(concatenate, first, second, type=type, flow=Moves((0, 1)))


def _power_of_two(scale: Array) -> Array:
    """Only a scale's exponent counts."""
    return E8M0.unpack((unsigned(scale) >> 23).astype(np.uint8))


def _pack(b: Builder, format: Minifloat, values: Value, old: Value, place: int) -> Value:
    """`old` with two values encoded in the pair of fields at `place`."""

    def encode(context: Context, x: Array) -> Array:
        if format.bits < 8 and (np.isnan(x) & context.active).any():
            context.unsupported("it converts a NaN to a format that has none")
        return format.encode(x)

    start, field = 2 * format.bits * place, 2**format.bits - 1
    kept = 0xFFFFFFFF ^ (4**format.bits - 1) << start

    def insert(codes: Array, old: Array) -> Array:
        codes = codes.astype(np.uint32) & field
        both = codes[..., :1] | (codes[..., 1:] << format.bits)
        return np.asarray((old & kept) | (both << start))

    codes = b.compute(encode, values, type=types.Vector(types.I8, 2), contextual=True)
    word = b.compute(insert, codes, b.bitcast(old, types.I32), type=types.I32, flow=Moves((0, 1)))
    return b.bitcast(word, b.type)


def _unpack(b: Builder, format: Minifloat, word: Value, place: int) -> Value:
    """As many float32 as the result has elements, from the group of fields at `place`."""
    count = types.count_of(b.type)
    size = count * format.bits // 8
    octets = b.compute(
        lambda x: reinterpret(x, np.uint8)[..., size * place : size * (place + 1)],
        word,
        type=types.Vector(types.I8, size),
        flow=Moves(),
    )
    return b.compute(format.unpack, octets, type=types.with_element(b.type, types.F32))


@instruction(*(f"llvm.amdgcn.cvt.pk.{narrow}.f32" for narrow in _BYTE_FORMATS))
def narrow(b: Builder) -> Value:
    b.require(_WITH_FP8)
    format = minifloat(b.stem.split(".")[-2], b.target)
    return _pack(b, format, pair(b, *b.args[:2]), b.args[2], b.immediate(3))


@instruction(*(f"llvm.amdgcn.cvt.{packed}f32.{narrow}" for packed in ("", "pk.") for narrow in _BYTE_FORMATS))
def widen(b: Builder) -> Value:
    b.require(_WITH_FP8)
    return _unpack(b, minifloat(b.stem.split(".")[-1], b.target), b.args[0], b.immediate(1))


@instruction(*(f"llvm.amdgcn.cvt.scalef32.pk.{narrow}.{wide}" for narrow, wide in _SCALED_PAIRS))
def narrow_scaled(b: Builder) -> Value:
    b.require(targets.CDNA4)
    old, *sources, scale, _ = b.args
    scaled = b.compute(
        lambda x, scale: x.astype(np.float32) / _power_of_two(scale),
        pair(b, *sources) if len(sources) == 2 else sources[0],
        scale,
        type=types.Vector(types.F32, 2),
    )
    return _pack(b, minifloat(b.stem.split(".")[-2], b.target), scaled, old, b.immediate(len(b.args) - 1))


@instruction(
    *(f"llvm.amdgcn.cvt.scalef32.pk.{wide}.{narrow}" for narrow, wide in _SCALED_PAIRS),
    *(f"llvm.amdgcn.cvt.scalef32.f32.{narrow}" for narrow in _BYTE_FORMATS),
)
def widen_scaled(b: Builder) -> Value:
    b.require(targets.CDNA4)
    values = _unpack(b, minifloat(b.stem.split(".")[-1], b.target), b.args[0], b.immediate(2))
    dtype = dtype_of(b.type)
    return b.compute(lambda x, scale: (x * _power_of_two(scale)).astype(dtype), values, b.args[1])


@instruction("llvm.amdgcn.cvt.pkrtz")
def halves_toward_zero(b: Builder) -> Value:
    def truncate(x: Array) -> Array:
        nearest = x.astype(np.float16)
        return np.subtract(nearest.view(np.uint16), np.abs(nearest) > np.abs(x)).view(np.float16)

    return b.compute(truncate, pair(b, *b.args))


@instruction("llvm.amdgcn.cvt.off.f32.i4")
def sixteenths(b: Builder) -> Value:
    nibble = b.emit("and", types.I32, b.args[0], b.constant(types.I32, 15))
    return b.compute(lambda x: ((x ^ 8).astype(np.float32) - 8) / 16, nibble)

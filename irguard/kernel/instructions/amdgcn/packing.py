"""Conversions to and from packed narrow formats, from the pseudocode in AMD's CDNA4 instruction set guide.

What FP16_OVFL does, and gfx1250's conversions, are from conversion.h in AMD's rocjitsu and MLIR's AMDGPU dialect.
"""

import numpy as np

from irguard.ir import types
from irguard.kernel.arrays import Array, concatenate, dtype_of, reinterpret, unsigned
from irguard.kernel.builder import Builder, instruction
from irguard.kernel.context import Context
from irguard.kernel.instructions.amdgcn.mode import clamps_overflow
from irguard.kernel.lanes import fetch_active, lane_ids
from irguard.kernel.matrix_product import narrow_decoder
from irguard.kernel.minifloats import E8M0, Minifloat, minifloat
from irguard.kernel.named import FIXED_PATTERN, Named
from irguard.kernel.operations import Moves, Value
from irguard.model import targets

_WITH_FP8 = targets.CDNA3_AND_UP + targets.RDNA4 + targets.GFX1250
_BLOCKS_OF_16 = 8
_BYTE_FORMATS = ("fp8", "bf8")
_SCALED_PAIRS = [(narrow, wide) for narrow in (*_BYTE_FORMATS, "fp4") for wide in ("f32", "f16", "bf16")]


def pair(b: Builder, first: Value, second: Value) -> Value:
    type = types.Vector(types.element_of(first.type), 2)
    return b.compute(Named(FIXED_PATTERN, concatenate), first, second, type=type, flow=Moves((0, 1)))


def _power_of_two(scale: Array) -> Array:
    """Only a scale's exponent counts."""
    return E8M0.unpack((unsigned(scale) >> 23).astype(np.uint8))


def _encode(b: Builder, format: Minifloat, values: Value, *scale: Value) -> Value:
    """A byte for each value, divided by the scale if there is one."""

    def encode(context: Context, x: Array, *scale: Array) -> Array:
        if scale:
            x = x.astype(np.float64) / _power_of_two(*scale)  # where a finite value stays finite
        if format.bits < 8 and (np.isnan(x) & context.active).any():
            context.unsupported("it converts a NaN to a format that has none")
        if (clamping := clamps_overflow(context)).any():
            x = np.where(clamping, format.clamp(x), x)
        return format.encode(x)

    type = types.with_element(values.type, types.I8)
    return b.compute(Named("to minifloat", encode, format), values, *scale, type=type, contextual=True)


def _pack(b: Builder, format: Minifloat, codes: Value, old: Value, place: int) -> Value:
    """`old` with two codes in the pair of fields at `place`."""
    start, field = 2 * format.bits * place, 2**format.bits - 1
    kept = 0xFFFFFFFF ^ (4**format.bits - 1) << start

    def insert(codes: Array, old: Array) -> Array:
        codes = codes.astype(np.uint32) & field
        both = codes[..., :1] | (codes[..., 1:] << format.bits)
        return np.asarray((old & kept) | (both << start))

    function = Named("insert two fields", insert, (start, format.bits))
    word = b.compute(function, codes, b.bitcast(old, types.I32), type=types.I32, flow=Moves((0, 1)))
    return b.bitcast(word, b.type)


def _unpack(b: Builder, format: Minifloat, word: Value, place: int) -> Value:
    """As many float32 as the result has elements, from the group of fields at `place`."""
    count = types.count_of(b.type)
    size = count * format.bits // 8
    octets = b.compute(
        Named(FIXED_PATTERN, lambda x: reinterpret(x, np.uint8)[..., size * place : size * (place + 1)]),
        word,
        type=types.Vector(types.I8, size),
        flow=Moves(),
    )
    return b.compute(narrow_decoder(format), octets, type=types.with_element(b.type, types.F32))


@instruction(*(f"llvm.amdgcn.cvt.pk.{narrow}.f32" for narrow in _BYTE_FORMATS))
def narrow(b: Builder) -> Value:
    b.require(_WITH_FP8)
    format = minifloat(b.stem.split(".")[-2], b.target)
    return _pack(b, format, _encode(b, format, pair(b, *b.args[:2])), b.args[2], b.immediate(3))


@instruction(*(f"llvm.amdgcn.cvt.{packed}f32.{narrow}" for packed in ("", "pk.") for narrow in _BYTE_FORMATS))
def widen(b: Builder) -> Value:
    b.require(_WITH_FP8)
    return _unpack(b, minifloat(b.stem.split(".")[-1], b.target), b.args[0], b.immediate(1))


@instruction(*(f"llvm.amdgcn.cvt.scalef32.pk.{narrow}.{wide}" for narrow, wide in _SCALED_PAIRS))
def narrow_scaled(b: Builder) -> Value:
    b.require(targets.CDNA4)
    old, *sources, scale, _ = b.args
    format = minifloat(b.stem.split(".")[-2], b.target)
    codes = _encode(b, format, pair(b, *sources) if len(sources) == 2 else sources[0], scale)
    return _pack(b, format, codes, old, b.immediate(len(b.args) - 1))


@instruction(
    *(f"llvm.amdgcn.cvt.scalef32.pk.{wide}.{narrow}" for narrow, wide in _SCALED_PAIRS),
    *(f"llvm.amdgcn.cvt.scalef32.f32.{narrow}" for narrow in _BYTE_FORMATS),
)
def widen_scaled(b: Builder) -> Value:
    b.require(targets.CDNA4)
    values = _unpack(b, minifloat(b.stem.split(".")[-1], b.target), b.args[0], b.immediate(2))
    dtype = dtype_of(b.type)
    return b.compute(Named("scale", lambda x, scale: (x * _power_of_two(scale)).astype(dtype)), values, b.args[1])


@instruction(*(f"llvm.amdgcn.cvt.scalef32.pk8.{narrow}.{wide}" for narrow, wide in _SCALED_PAIRS))
def narrow_eight(b: Builder) -> Value:
    b.require(targets.GFX1250)
    format = minifloat(b.stem.split(".")[-2], b.target)
    codes = _encode(b, format, *b.args)
    if format.bits == 4:
        nibbles = types.Vector(types.I8, 4)
        codes = b.compute(lambda x: x[..., ::2] & 15 | x[..., 1::2] << 4, codes, type=nibbles, flow=Moves())
    return b.bitcast(codes, b.type)


@instruction(*(f"llvm.amdgcn.cvt.scale.pk8.{wide}.{narrow}" for narrow, wide in _SCALED_PAIRS))
def widen_eight(b: Builder) -> Value:
    """Lanes 0 to 15 hold the scales of both halves of the wave.

    The upper half takes their second byte for fp4, and for 8 bits with the selector that Triton uses for blocks of 16.
    """
    b.require(targets.GFX1250)
    format, lane, dtype = minifloat(b.stem.split(".")[-1], b.target), lane_ids(32), dtype_of(b.type)
    if (selector := b.immediate(2)) not in (0, _BLOCKS_OF_16 if format.bits == 8 else 0):
        b.unsupported(f"the scale selector {selector}")
    shift = lane // 16 * (8 if format.bits == 4 or selector else 0)

    def pick(context: Context, words: Array) -> Array:
        return np.asarray(fetch_active(context, words, lane % 16) >> shift).astype(np.uint8)

    scale = b.compute(pick, b.args[1], type=types.I8, flow=Moves(), contextual=True)
    return b.compute(lambda x, scale: (x * E8M0.unpack(scale)).astype(dtype), _unpack(b, format, b.args[0], 0), scale)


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

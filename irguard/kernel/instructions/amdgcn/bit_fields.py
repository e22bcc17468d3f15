"""Byte shuffles, bit fields and 24-bit products, from the pseudocode in AMD's CDNA4 and RDNA3 guides."""

import numpy as np

from irguard.ir import types
from irguard.kernel.arrays import Array, concatenate, dtype_of, reinterpret, signed, unsigned
from irguard.kernel.builder import Builder, instruction
from irguard.kernel.named import FIXED_PATTERN, Named
from irguard.kernel.operations import Moves, Value
from irguard.model import targets


def _pick_bytes(high: Array, low: Array, selectors: Array) -> Array:
    """Selectors 0 to 7 name a byte, 8 to 11 the sign of an odd byte, and the rest give zero."""
    octets = reinterpret(concatenate(low, high), np.uint8)
    choices = concatenate(octets, unsigned(signed(octets[..., 1::2]) >> 7), np.zeros((1, 1, 1, 1), np.uint8))
    index = np.minimum(reinterpret(selectors, np.uint8), 12)
    picked = choices.take(index.ravel(), axis=3) if index.size == 4 else np.take_along_axis(choices, index, axis=3)
    return reinterpret(picked, np.uint32)


def _constant_bytes(selectors: Array) -> Array:
    return reinterpret((reinterpret(selectors, np.uint8) > 12) * np.uint8(0xFF), np.uint32)


@instruction("llvm.amdgcn.perm")
def permute_bytes(b: Builder) -> Value:
    # The bytes of ones are computed separately, or they would look like tainted bits.
    picked = b.compute(Named(FIXED_PATTERN, _pick_bytes), *b.args, flow=Moves((0, 1)))
    ones = b.compute(_constant_bytes, b.args[2])
    return picked if ones.constant == 0 else b.emit("or", b.type, picked, ones)


@instruction("llvm.amdgcn.alignbyte")
def align_bytes(b: Builder) -> Value:
    def shift(high: Array, low: Array, count: Array) -> Array:
        return np.asarray((high.astype(np.uint64) << 32 | low) >> 8 * (count & 3)).astype(np.uint32)

    return b.compute(shift, *b.args, flow=Moves((0, 1)))


@instruction("llvm.amdgcn.ubfe", "llvm.amdgcn.sbfe")
def extract_field(b: Builder) -> Value:
    if b.type != types.I32:
        b.unsupported("only the 32-bit form is emulated")
    is_signed = b.stem.endswith("sbfe")

    def extract(x: Array, offset: Array, width: Array) -> Array:
        shifted = unsigned(signed(x) >> signed(offset & 31)) if is_signed else x >> (offset & 31)
        limit = 1 << (width & 31)
        sign = limit >> 1 if is_signed else 0
        return unsigned((shifted & limit - 1 ^ sign) - sign)

    return b.compute(extract, *b.args, flow=Moves())


@instruction("llvm.amdgcn.mul.u24", "llvm.amdgcn.mul.i24", "llvm.amdgcn.mulhi.u24", "llvm.amdgcn.mulhi.i24")
def multiply_24(b: Builder) -> Value:
    sign = 1 << 23 if b.stem.endswith("i24") else 0
    shift = 32 if "mulhi" in b.stem else 0
    dtype = np.uint64 if b.type == types.I64 else np.uint32

    def widen(x: Array) -> Array:
        return (x & 0xFFFFFF ^ sign).astype(np.int64) - sign

    return b.compute(lambda x, y: (widen(x) * widen(y) >> shift).astype(dtype), *b.args)


@instruction("llvm.amdgcn.bitop3")
def truth_table(b: Builder) -> Value:
    b.require(targets.CDNA4 + targets.GFX1250)
    rows = [row for row in range(8) if b.immediate(3) >> row & 1]

    def apply(x: Array, y: Array, z: Array) -> Array:
        result = x & 0
        for row in rows:
            result = result | (x if row & 4 else ~x) & (y if row & 2 else ~y) & (z if row & 1 else ~z)
        return result

    return b.compute(apply, *b.args[:3])


@instruction("llvm.amdgcn.s.wqm", "llvm.amdgcn.s.quadmask")
def by_quads(b: Builder) -> Value:
    """For each group of four bits in which any is set: all four, or one bit of a mask of the groups."""
    dtype, groups = dtype_of(b.type), np.arange(types.bits_of(b.type) // 4)
    starts = (4 * groups).astype(dtype)
    weights = 15 << starts if b.stem.endswith("wqm") else 1 << groups.astype(dtype)

    def spread(x: Array) -> Array:
        return np.asarray(((x >> starts & 15 != 0) * weights).sum(axis=3, keepdims=True, dtype=dtype))

    return b.compute(spread, b.emit("llvm.amdgcn.readfirstlane", b.type, b.args[0]))

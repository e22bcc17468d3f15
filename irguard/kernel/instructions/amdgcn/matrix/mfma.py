"""CDNA's matrix instructions.

Layouts are from AMD's matrix instruction calculator, and for gfx950's own instructions from mma_exec.h in its rocjitsu.
"""

import re
from dataclasses import dataclass, replace

import numpy as np

from irguard.ir import types
from irguard.kernel.arrays import Array, reinterpret
from irguard.kernel.builder import Builder, instruction
from irguard.kernel.denormals import flushed
from irguard.kernel.matrix_product import (
    Factor,
    Scale,
    float_decoder,
    integer_decoder,
    multiply_add,
    narrow_factor,
)
from irguard.kernel.named import Named
from irguard.kernel.operations import Value
from irguard.model import targets

LANES = 64
_UNIT_SCALE = 127
_LANE_PATTERNS = ((32, 0, 0), (32, 0, 32), (64, 16, 0), (16, 0, 0), (16, 0, 16), (16, 0, 32), (16, 0, 48))

_FP8_PAIRS = [f"{a}.{b}" for a in ("fp8", "bf8") for b in ("fp8", "bf8")]
# fmt: off
_SHAPES = {
    targets.CDNA: (
        "f32.32x32x1f32", "f32.16x16x1f32", "f32.4x4x1f32", "f32.32x32x2f32", "f32.16x16x4f32",
        "f32.32x32x4f16", "f32.16x16x4f16", "f32.4x4x4f16", "f32.32x32x8f16", "f32.16x16x16f16",
        "f32.32x32x4bf16.1k", "f32.16x16x4bf16.1k", "f32.4x4x4bf16.1k", "f32.32x32x8bf16.1k", "f32.16x16x16bf16.1k",
        "i32.32x32x4i8", "i32.16x16x4i8", "i32.4x4x4i8", "f64.16x16x4f64", "f64.4x4x4f64",
    ),
    targets.CDNA2: (
        "f32.32x32x2bf16", "f32.16x16x2bf16", "f32.4x4x2bf16", "f32.32x32x4bf16", "f32.16x16x8bf16",
        "i32.32x32x8i8", "i32.16x16x16i8",
    ),
    targets.CDNA3: ("f32.16x16x8.xf32", "f32.32x32x4.xf32"),
    targets.CDNA3_AND_UP: (
        "i32.32x32x16.i8", "i32.16x16x32.i8",
        *(f"f32.{shape}.{pair}" for shape in ("32x32x16", "16x16x32") for pair in _FP8_PAIRS),
    ),
    targets.CDNA4: (
        "f32.32x32x16.f16", "f32.16x16x32.f16", "f32.32x32x16.bf16", "f32.16x16x32.bf16",
        "i32.32x32x32.i8", "i32.16x16x64.i8",
    ),
}
# fmt: on
ARCHS = {f"llvm.amdgcn.mfma.{shape}": archs for archs, shapes in _SHAPES.items() for shape in shapes}


@dataclass(frozen=True)
class Tile:
    """`blocks` independent products, each with a square result."""

    size: int
    blocks: int
    is_double: bool

    @classmethod
    def of(cls, b: Builder) -> "Tile":
        size = int(b.stem.partition("x")[0].rpartition(".")[2])
        return cls(size, types.count_of(b.type) * LANES // size**2, types.element_of(b.type) == types.F64)

    def column_lanes(self) -> Array:
        """For each block and each column of B, the lanes that hold it, in the order of k."""
        return np.arange(LANES).reshape(-1, self.blocks, self.size).transpose(1, 2, 0)

    def row_lanes(self) -> Array:
        """Likewise for the rows of A, taken in the order in which D holds them: four registers, then the next lanes."""
        rows = np.arange(self.size)
        if self.size > 4 and not self.is_double:
            rows = rows.reshape(-1, LANES // self.size, 4).swapaxes(1, 2).ravel()
        return self.column_lanes()[:, rows]


def _broadcast_a(b: Builder, tile: Tile, lanes: Array) -> Array:
    """`cbsz` and `abid`: in each group of blocks, all take A from one."""
    group, chosen = 1 << b.immediate(3), b.immediate(4)
    if (group > 1 and tile.is_double) or not chosen < group <= tile.blocks:
        b.unsupported(f"cbsz {b.immediate(3)} with abid {chosen} is not defined for it")
    return lanes[np.arange(tile.blocks) // group * group + chosen]


def _permute_b(b: Builder, tile: Tile, lanes: Array) -> Array:
    """`blgp`: broadcast a half of the wave, rotate it by 16 lanes, or broadcast a quarter."""
    pattern = b.immediate(5)
    if pattern == 0:
        return lanes
    has_patterns = tile.blocks > 1 or b.stem.endswith(("x2f32", "x4f32")) or b.target.arch in targets.CDNA2
    if tile.is_double or not has_patterns or pattern > 7:
        b.unsupported(f"blgp {pattern}")
    span, rotation, start = _LANE_PATTERNS[pattern - 1]
    return np.asarray((lanes + rotation) % span + start)


@instruction(*ARCHS)
def mfma(b: Builder) -> Value:
    b.require(ARCHS[b.stem])
    tile = Tile.of(b)
    formats = re.findall(r"[a-z]+\d+", re.split(r"\d+x\d+x\d+", b.stem)[1])
    decoders = [integer_decoder(8, True) if name == "i8" else float_decoder(b, name) for name in formats]
    factors = b.args[:2]
    if formats == ["f32"] and types.F32 in b.denormals.inputs:
        # Only these obey the denormal mode, and not for C or D.
        factors = [b.compute(Named("flush", flushed), factor, type=factor.type) for factor in factors]
    left = Factor(factors[0], decoders[0], _broadcast_a(b, tile, tile.row_lanes()))
    right = Factor(factors[1], decoders[-1], _permute_b(b, tile, tile.column_lanes()))
    return multiply_add(b, left, right, b.args[2], blocks_inside=tile.size == 4)


def _with_scale(factor: Factor, lanes: Array, byte: int, word: Value) -> Factor:
    is_unit = word.constant is not None and reinterpret(word.constant, np.uint8).item(byte) == _UNIT_SCALE
    return factor if is_unit else replace(factor, scale=Scale(word, lanes, slice(byte, byte + 1)))


@instruction("llvm.amdgcn.mfma.scale.f32.16x16x128.f8f6f4", "llvm.amdgcn.mfma.scale.f32.32x32x64.f8f6f4")
def scaled_mfma(b: Builder) -> Value:
    b.require(targets.CDNA4)
    tile = Tile.of(b)
    rows, columns = tile.row_lanes(), tile.column_lanes()
    left = narrow_factor(b, b.args[0], b.immediate(3), rows, per_lane=32)
    right = narrow_factor(b, b.args[1], b.immediate(4), columns, per_lane=32)
    # Given two constant zeros, LLVM selects the instruction that has no scales.
    if not (b.args[6].constant == 0 and b.args[8].constant == 0):
        left = _with_scale(left, rows, b.immediate(5) & 3, b.args[6])
        right = _with_scale(right, columns, b.immediate(7) & 3, b.args[8])
    return multiply_add(b, left, right, b.args[2])

"""The matrix instructions of RDNA and gfx1250, in wave32.

RDNA's layouts are from AMD's matrix instruction calculator. gfx1250's are from mma_exec.h in AMD's rocjitsu and from
FlyDSL's GFX1250/MmaAtom.cpp; for scaled operands, from rocjitsu and FlyDSL's gemm_a8w4_mxscale_gfx1250.py. Without
scales, A and B order k alike, so that order does not show in the product.

For 16-bit accumulators, FlyDSL 0.5.0's atom orders a lane's rows 0, 2, 4, 6, 1, 3, 5, 7. Its own comment and rocjitsu
both give 0 to 7, and so does this.
"""

from dataclasses import replace

import numpy as np

from irguard.ir import types
from irguard.kernel.arrays import Array, concatenate, unsigned
from irguard.kernel.builder import Builder, instruction
from irguard.kernel.context import Context
from irguard.kernel.matrix_product import (
    NARROW_FORMATS,
    ElementDecoder,
    Factor,
    Scale,
    float_decoder,
    integer_decoder,
    multiply_add,
    narrow_factor,
)
from irguard.kernel.operations import Moves, Value
from irguard.model import targets

_PREFIX = "llvm.amdgcn.wmma."
_RDNA = targets.RDNA3 + targets.RDNA4
_SCALINGS = ("", "scale.", "scale16.")
_FP8_PAIRS = ("fp8.fp8", "fp8.bf8", "bf8.fp8", "bf8.bf8")

# After RDNA3 a lane holds half a row, and the halves of the wave hold the top and the bottom of D.
_COLUMN_LANES = np.arange(32).reshape(1, 2, 16).swapaxes(1, 2)
_ROW_LANES = _COLUMN_LANES[:, np.arange(16).reshape(2, 8).T.ravel()]


def _replicated(context: Context, x: Array) -> Array:
    bits = unsigned(x)
    if x.shape[2] > 1 and ((bits[:, :, :16] != bits[:, :, 16:]) & context.active[:, :, :1]).any():
        context.unsupported("lanes 16 to 31 must repeat the A and B of lanes 0 to 15, and they do not")
    return x


def _product(
    b: Builder, x: Value, decode_x: ElementDecoder, y: Value, decode_y: ElementDecoder, addend: Value
) -> Value:
    if types.count_of(addend.type) != 8:
        b.reject(f"an accumulator of {addend.type} is the form for another wave size or architecture")
    held = decode_x(np.zeros(types.store_size(x.type), np.uint8)).size
    needed = int(b.stem.split(".")[4].rpartition("x")[2]) // (1 if b.target.arch in targets.RDNA3 else 2)
    if held != needed:
        b.reject(f"a lane holds {needed} elements of A there, and {x.type} holds {held}")
    if b.target.arch in targets.RDNA3:
        # A lane holds a whole row, and the halves of the wave hold the even and the odd rows of D.
        x, y = (b.compute(_replicated, v, type=v.type, flow=lambda _, t: t[0], contextual=True) for v in (x, y))
        rows = columns = np.arange(16).reshape(1, 16, 1)
    else:
        rows, columns = _ROW_LANES, _COLUMN_LANES
    return multiply_add(b, Factor(x, decode_x, rows), Factor(y, decode_y, columns), addend)


def _float_product(b: Builder, x: Value, y: Value, addend: Value) -> Value:
    """The instruction's name has the format of A after the shape, and then that of B if it can differ."""
    formats = b.stem.removesuffix(".tied").split(".")[5:]
    return _product(b, x, float_decoder(b, formats[0]), y, float_decoder(b, formats[-1]), addend)


@instruction(*(f"{_PREFIX}f32.16x16x16.{name}" for name in ("f16", "bf16", *_FP8_PAIRS)))
def wmma_f32(b: Builder) -> Value:
    b.require(targets.RDNA4 if b.stem.endswith("8") else _RDNA)
    return _float_product(b, *b.args[:3])


@instruction(*(f"{_PREFIX}{name}.16x16x16.{name}{tied}" for name in ("f16", "bf16") for tied in ("", ".tied")))
def wmma_16(b: Builder) -> Value:
    """On RDNA3 each element of C and D has a register to itself, and `opsel` says which half of it."""
    b.require(_RDNA)
    (x, y), half = b.args[:2], b.immediate(3)
    element = types.BF16 if "bf16" in b.stem else types.F16
    addend = b.bitcast(b.args[2], types.with_element(b.type, element))
    if b.target.arch in targets.RDNA4:
        return b.bitcast(_float_product(b, x, y, addend), b.type)

    def merge(old: Array, new: Array) -> Array:
        halves = concatenate(old[..., ::2], new) if half else concatenate(new, old[..., 1::2])
        return halves.take(np.arange(16).reshape(2, 8).T.ravel(), axis=3)

    used = types.Vector(element, types.count_of(b.type) // 2)
    product = _float_product(b, x, y, b.compute(lambda c: c[..., half::2], addend, type=used, flow=Moves()))
    return b.bitcast(b.compute(merge, addend, product, type=addend.type, flow=Moves((0, 1))), b.type)


_INTEGER_FORMS = {
    f"{_PREFIX}i32.16x16x16.iu8": (_RDNA, 5),
    f"{_PREFIX}i32.16x16x16.iu4": (_RDNA, 5),
    f"{_PREFIX}i32.16x16x32.iu4": (targets.RDNA4, 5),
    f"{_PREFIX}i32.16x16x64.iu8": (targets.GFX1250, 7),
}
"""The architectures that have each, and which of its operands is `clamp`."""


@instruction(*_INTEGER_FORMS)
def wmma_integer(b: Builder) -> Value:
    archs, clamp = _INTEGER_FORMS[b.stem]
    b.require(archs)
    if b.immediate(clamp):
        b.unsupported("the clamp modifier")
    decode_x, decode_y = (integer_decoder(int(b.stem[-1]), bool(b.immediate(index))) for index in (0, 2))
    return _product(b, b.args[1], decode_x, b.args[3], decode_y, b.args[4])


def _refuse_modifiers(b: Builder, *positions: int) -> None:
    if any(map(b.immediate, positions)):
        b.unsupported("a neg or abs modifier")


@instruction(
    f"{_PREFIX}f32.16x16x4.f32",
    *(f"{_PREFIX}{result}.16x16x32.f16" for result in ("f32", "f16")),
    *(f"{_PREFIX}{result}.16x16x32.bf16" for result in ("f32", "bf16", "bf16f32")),
    *(f"{_PREFIX}{result}.16x16x{k}.{pair}" for result in ("f32", "f16") for k in (64, 128) for pair in _FP8_PAIRS),
)
def gfx1250_float(b: Builder) -> Value:
    """Older LLVMs put a `neg` flag before A and before B. The last two operands are hints."""
    b.require(targets.GFX1250)
    has_flags = b.args[0].type == types.I1
    _refuse_modifiers(b, *((0, 2, 4) if has_flags else (2,)))
    x, y = (b.args[1], b.args[3]) if has_flags else b.args[:2]
    total = _float_product(b, x, y, b.args[-3])
    return total if total.type == b.type else b.emit("fptrunc", b.type, total)


def _unambiguous(context: Context, scales: Array) -> Array:
    """In a scalar register only the lowest byte counts. A value with no lane axis may be given either kind."""
    if scales.shape[2] == 1 and ((scales != scales[..., :1]) & context.active[:, :, :1]).any():
        context.unsupported("a scale that all lanes share must have equal bytes")
    return scales


def _scale(b: Builder, position: int, lanes: Array) -> Scale | None:
    """Three operands: the half of the wave that holds the scales, their format, and a row's 4 or 8 in each lane."""
    half, word = b.immediate(position), b.args[position + 2]
    if half > 1 or b.immediate(position + 1):
        b.unsupported("only E8M0 scales in row 0 or 1 are emulated")
    if word.constant == 0:
        return None  # It becomes the inline constant 0, which stands for 1.
    octets = b.bitcast(word, types.Vector(types.I8, types.store_size(word.type)))
    checked = b.compute(_unambiguous, octets, type=octets.type, flow=lambda _, t: t[0], contextual=True)
    return Scale(checked, lanes[..., half : half + 1], slice(None))


@instruction(*(f"{_PREFIX}{scale}f32.16x16x128.f8f6f4" for scale in _SCALINGS))
def gfx1250_narrow(b: Builder) -> Value:
    b.require(targets.GFX1250)
    _refuse_modifiers(b, 4)
    left = narrow_factor(b, b.args[1], b.immediate(0), _ROW_LANES, per_lane=64)
    right = narrow_factor(b, b.args[3], b.immediate(2), _COLUMN_LANES, per_lane=64)
    if "scale" in b.stem:
        left, right = replace(left, scale=_scale(b, 6, _ROW_LANES)), replace(right, scale=_scale(b, 9, _COLUMN_LANES))
    return multiply_add(b, left, right, b.args[5])


@instruction(*(f"{_PREFIX}{scale}f32.32x16x128.f4" for scale in _SCALINGS))
def gfx1250_tall(b: Builder) -> Value:
    """Two products of 16 rows, each with half of the registers of A and C, and A's scales from half of the wave."""
    x, y, modifier, addend, *scales = b.args
    if scales and b.immediate(4):
        b.unsupported("the scales of its 32 rows fill the wave, and cannot start in the second half")
    name, fp4 = b.stem.replace("32x16x128.f4", "16x16x128.f8f6f4"), b.constant(types.I32, NARROW_FORMATS.index("fp4"))

    def product(half: int) -> Value:
        start = b.constant(types.I64, 8 * half)
        rows, c = (
            b.emit("llvm.vector.extract", types.Vector(types.element_of(v.type), 8), v, start) for v in (x, addend)
        )
        own_scales = [b.constant(types.I32, half), *scales[1:]] if scales else []
        return b.emit(name, c.type, fp4, rows, fp4, y, modifier, c, *own_scales)

    return b.compute(concatenate, product(0), product(1), flow=Moves((0, 1)))

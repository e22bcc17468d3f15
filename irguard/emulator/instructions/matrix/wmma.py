"""RDNA's matrix instructions, in wave32.

Layouts are from AMD's matrix instruction calculator. A and B order k alike, so that order does not show in the product.
"""

import numpy as np

from irguard.emulator import features
from irguard.emulator.arrays import Array, concatenate, unsigned
from irguard.emulator.builder import Builder
from irguard.emulator.context import Context
from irguard.emulator.instructions.matrix.product import Decoder, Factor, float_decoder, integer_decoder, multiply_add
from irguard.emulator.operations import Moves, Value
from irguard.emulator.registry import instruction
from irguard.ir import types

_PREFIX = "llvm.amdgcn.wmma."
_RDNA = features.RDNA3 + features.RDNA4


def _replicated(context: Context, x: Array) -> Array:
    bits = unsigned(x)
    if x.shape[2] > 1 and ((bits[:, :, :16] != bits[:, :, 16:]) & context.active[:, :, :1]).any():
        context.unsupported("lanes 16 to 31 must repeat the A and B of lanes 0 to 15, and they do not")
    return x


def _product(b: Builder, x: Value, decode_x: Decoder, y: Value, decode_y: Decoder, addend: Value) -> Value:
    if types.count_of(addend.type) != 8:
        b.unsupported(f"an accumulator of {addend.type} is not the wave32 form for {b.target.arch}")
    if b.target.arch in features.RDNA3:
        # A lane holds a whole row, and the halves of the wave hold the even and the odd rows of D.
        x, y = (b.compute(_replicated, v, type=v.type, flow=lambda _, t: t[0], contextual=True) for v in (x, y))
        rows = columns = np.arange(16).reshape(1, 16, 1)
    else:
        # A lane holds half a row, and the halves of the wave hold the top and the bottom of D.
        columns = np.arange(32).reshape(1, 2, 16).swapaxes(1, 2)
        rows = columns[:, np.arange(16).reshape(2, 8).T.ravel()]
    return multiply_add(b, Factor(x, decode_x, rows), Factor(y, decode_y, columns), addend)


def _float_product(b: Builder, formats: list[str], addend: Value) -> Value:
    return _product(b, b.args[0], float_decoder(b, formats[0]), b.args[1], float_decoder(b, formats[-1]), addend)


@instruction(
    *(f"{_PREFIX}f32.16x16x16.{name}" for name in ("f16", "bf16", "fp8.fp8", "fp8.bf8", "bf8.fp8", "bf8.bf8")),
)
def wmma_f32(b: Builder) -> Value:
    features.require(b, features.RDNA4 if b.stem.endswith("8") else _RDNA)
    return _float_product(b, b.stem.split(".")[5:], b.args[2])


@instruction(*(f"{_PREFIX}{name}.16x16x16.{name}{tied}" for name in ("f16", "bf16") for tied in ("", ".tied")))
def wmma_16(b: Builder) -> Value:
    """On RDNA3 each element of C and D has a register to itself, and `opsel` says which half of it."""
    features.require(b, _RDNA)
    name, half = b.stem.split(".")[3], b.immediate(3)
    element = types.F16 if name == "f16" else types.BF16
    addend = b.bitcast(b.args[2], types.with_element(b.type, element))
    if b.target.arch in features.RDNA4:
        return b.bitcast(_float_product(b, [name], addend), b.type)

    def merge(old: Array, new: Array) -> Array:
        halves = concatenate(old[..., ::2], new) if half else concatenate(new, old[..., 1::2])
        return halves.take(np.arange(16).reshape(2, 8).T.ravel(), axis=3)

    used = types.Vector(element, types.count_of(b.type) // 2)
    product = _float_product(b, [name], b.compute(lambda x: x[..., half::2], addend, type=used, flow=Moves()))
    return b.bitcast(b.compute(merge, addend, product, type=addend.type, flow=Moves((0, 1))), b.type)


@instruction(*(f"{_PREFIX}i32.{shape}" for shape in ("16x16x16.iu8", "16x16x16.iu4", "16x16x32.iu4")))
def wmma_integer(b: Builder) -> Value:
    features.require(b, features.RDNA4 if "x32" in b.stem else _RDNA)
    if b.immediate(5):
        b.unsupported("the clamp modifier")
    decode_x, decode_y = (integer_decoder(int(b.stem[-1]), bool(b.immediate(index))) for index in (0, 2))
    return _product(b, b.args[1], decode_x, b.args[3], decode_y, b.args[4])

"""Dot products within a lane, from AMD's CDNA4 and RDNA3 instruction set guides."""

import numpy as np

from irguard.kernel.arrays import BFLOAT16, Array
from irguard.kernel.builder import Builder, instruction
from irguard.kernel.minifloats import packed_integers
from irguard.kernel.operations import Spread, Value
from irguard.model import targets


def _refuse_clamp(b: Builder) -> None:
    if b.immediate(len(b.args) - 1):
        b.unsupported("the clamp modifier")


def _integer_dot(b: Builder, x: Value, x_signed: bool, y: Value, y_signed: bool, addend: Value) -> Value:
    _refuse_clamp(b)
    bits = 32 // int(b.stem[-1])

    def dot(x: Array, y: Array, addend: Array) -> Array:
        products = packed_integers(x, bits, x_signed) * packed_integers(y, bits, y_signed)
        return np.asarray(products.sum(axis=3, keepdims=True) + addend).astype(np.uint32)

    return b.compute(dot, x, y, addend, flow=Spread.LANE)


@instruction(*(f"llvm.amdgcn.{sign}dot{count}" for sign in "su" for count in (2, 4, 8)))
def integer_dot(b: Builder) -> Value:
    if b.stem.endswith("2"):
        b.require(targets.CDNA)
    is_signed = ".sdot" in b.stem
    return _integer_dot(b, b.args[0], is_signed, b.args[1], is_signed, b.args[2])


@instruction("llvm.amdgcn.sudot4", "llvm.amdgcn.sudot8")
def mixed_sign_dot(b: Builder) -> Value:
    b.require(targets.GFX11_AND_UP)
    return _integer_dot(b, b.args[1], bool(b.immediate(0)), b.args[3], bool(b.immediate(2)), b.args[4])


_FLOAT_DOTS = {
    "llvm.amdgcn.fdot2": targets.CDNA + targets.RDNA3 + targets.RDNA4,
    "llvm.amdgcn.fdot2.f32.bf16": targets.CDNA4 + targets.RDNA3 + targets.RDNA4,
    "llvm.amdgcn.fdot2c.f32.bf16": targets.CDNA4,
}


@instruction(*_FLOAT_DOTS)
def float_dot(b: Builder) -> Value:
    if b.name != b.stem:
        b.unsupported("only the forms with a 32-bit result are emulated")
    b.require(_FLOAT_DOTS[b.stem])
    _refuse_clamp(b)
    dtype = BFLOAT16 if b.stem.endswith("bf16") else np.dtype(np.float16)

    def dot(x: Array, y: Array, addend: Array) -> Array:
        products = x.view(dtype).astype(np.float32) * y.view(dtype).astype(np.float32)
        return np.asarray(products[..., :1] + products[..., 1:] + addend)

    return b.compute(dot, *b.args[:3], flow=Spread.LANE)

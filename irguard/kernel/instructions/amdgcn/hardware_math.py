"""The hardware's own math instructions, from the pseudocode in AMD's RDNA3 instruction set guide.

The hardware approximates these results, so its last bits may differ.
"""

from collections.abc import Callable

import numpy as np

from irguard.ir import types
from irguard.kernel.arrays import Array, dtype_of, unsigned
from irguard.kernel.builder import Builder, instruction
from irguard.kernel.operations import Value
from irguard.model import targets

_SMALLEST_NORMAL = np.finfo(np.float32).smallest_normal

_TRANSCENDENTALS: dict[str, Callable[[Array], Array]] = {
    "llvm.amdgcn.rcp": np.reciprocal,
    "llvm.amdgcn.rsq": lambda x: 1 / np.sqrt(x),
    "llvm.amdgcn.sqrt": np.sqrt,
    "llvm.amdgcn.exp2": np.exp2,
    "llvm.amdgcn.log": np.log2,
    "llvm.amdgcn.tanh": np.tanh,
}


def _flushed(x: Array) -> Array:
    denormal = np.abs(x) < _SMALLEST_NORMAL
    return np.where(denormal, x * 0, x) if denormal.any() else x


@instruction(*_TRANSCENDENTALS)
def transcendental(b: Builder) -> Value:
    function = _TRANSCENDENTALS[b.stem]
    if function is np.tanh:
        b.require(targets.GFX1250)
    if b.type == types.F64:
        b.unsupported("the hardware gives only a first estimate in 64 bits")
    if b.type == types.F32:
        # Only the 32-bit forms flush denormals, and they do so whatever the kernel's mode.
        return b.compute(lambda x: _flushed(function(_flushed(x))), *b.args)
    return b.compute(lambda x: function(x.astype(np.float64)).astype(x.dtype), *b.args)


@instruction("llvm.amdgcn.sin", "llvm.amdgcn.cos")
def trigonometric(b: Builder) -> Value:
    """The operand is in turns, not radians."""
    function = np.sin if b.stem.endswith("sin") else np.cos
    return b.compute(lambda x: function(2 * np.pi * np.fmod(x.astype(np.float64), 1)).astype(x.dtype), *b.args)


@instruction("llvm.amdgcn.fract")
def fraction(b: Builder) -> Value:
    below_one = np.nextafter(np.ones((), dtype_of(b.type)), np.zeros((), dtype_of(b.type)))
    return b.compute(lambda x: np.minimum(x - np.floor(x), below_one), *b.args)


@instruction("llvm.amdgcn.frexp.mant")
def mantissa(b: Builder) -> Value:
    return b.compute(lambda x: np.frexp(x)[0], *b.args)


@instruction("llvm.amdgcn.frexp.exp")
def exponent(b: Builder) -> Value:
    dtype = dtype_of(b.type)
    return b.compute(lambda x: np.where(np.isfinite(x), np.frexp(x)[1], 0).astype(dtype), *b.args)


@instruction("llvm.amdgcn.fmed3")
def median(b: Builder) -> Value:
    def middle(x: Array, y: Array, z: Array) -> Array:
        ordered = np.maximum(np.minimum(x, y), np.minimum(np.maximum(x, y), z))
        return np.where(np.isnan(ordered), np.fmin(np.fmin(x, y), z), ordered)

    return b.compute(middle, *b.args)


@instruction("llvm.amdgcn.class")
def is_class(b: Builder) -> Value:
    """The mask's bits: signalling and quiet NaN, then the eight classes from -infinity up to +infinity."""
    fraction_bits = types.MANTISSA_BITS[str(types.element_of(b.args[0].type))]

    def test(x: Array, mask: Array) -> Array:
        size = (x != 0).astype(np.uint32) + (unsigned(np.abs(x)) >> fraction_bits != 0) + np.isinf(x)
        quiet = unsigned(x) >> fraction_bits - 1 & 1
        bit = np.where(np.isnan(x), quiet, np.where(np.signbit(x), 5 - size, 6 + size))
        return np.asarray(mask >> bit & 1, bool)

    return b.compute(test, *b.args)

"""The hardware's own math instructions, from the pseudocode in AMD's RDNA3 instruction set guide.

The hardware approximates these results, so its last bits may differ.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from irguard.ir import types
from irguard.kernel.arrays import Array, dtype_of, unsigned
from irguard.kernel.builder import Builder, instruction
from irguard.kernel.denormals import Flushing
from irguard.kernel.named import Named
from irguard.kernel.operations import Value
from irguard.model import targets

_TRANSCENDENTALS: dict[str, Callable[[Array], Array]] = {
    "llvm.amdgcn.rcp": np.reciprocal,
    "llvm.amdgcn.rsq": lambda x: 1 / np.sqrt(x),
    "llvm.amdgcn.sqrt": np.sqrt,
    "llvm.amdgcn.exp2": np.exp2,
    "llvm.amdgcn.log": np.log2,
    "llvm.amdgcn.tanh": np.tanh,
}


@instruction(*_TRANSCENDENTALS)
def transcendental(b: Builder) -> Value:
    function = _TRANSCENDENTALS[b.stem]
    if function is np.tanh:
        b.require(targets.GFX1250)
    if b.type == types.F64:
        return b.arithmetic(lambda x: _first_estimate(function(x)), *b.args)
    if b.type == types.F32:
        # Only the 32-bit forms flush denormals, and they do so whatever the kernel's mode.
        return b.compute(Flushing(Named("float", function, (b.stem, function)), frozenset([0]), True), *b.args)
    return b.arithmetic(lambda x: function(x.astype(np.float64)).astype(x.dtype), *b.args)


def _first_estimate(exact: Array) -> Array:
    """In 64 bits the hardware promises only 2^29 ULP, which is the precision of f32."""
    mantissa, exponent = np.frexp(exact)
    return np.asarray(np.ldexp(mantissa.astype(np.float32).astype(np.float64), exponent))


@instruction("llvm.amdgcn.trig.preop")
def piece_of_two_over_pi(b: Builder) -> Value:
    """The chosen 53 bits of 2/pi, counted from the first that bears on the sine of the operand."""

    def piece(x: Array, segment: Array) -> Array:
        exponent = (unsigned(x) >> 52 & 0x7FF).astype(np.int32)
        shift = (segment & 31).astype(np.int32) * 53 + np.maximum(exponent - 1077, 0)
        scale = np.where(exponent >= 1968, 128, 0) - 53 - shift
        return np.asarray(np.ldexp(_windows_of_two_over_pi().take(shift, mode="clip"), scale))

    return b.compute(piece, *b.args)


@cache
def _windows_of_two_over_pi() -> Array:
    """For each shift, the next 53 of the 1,201 bits that the hardware has."""
    bits, one = 1201, 1 << 1300

    def arctan_of_inverse(n: int) -> int:
        return sum((one // n**power // power) * (1 if power % 4 == 1 else -1) for power in range(1, 600, 2))

    pi = 16 * arctan_of_inverse(5) - 4 * arctan_of_inverse(239)  # Machin's formula
    fraction = (2 * one << bits) // pi
    return np.array([(fraction << shift + 53 >> bits) % 2**53 for shift in range(bits + 1)], np.float64)


@instruction("llvm.amdgcn.sin", "llvm.amdgcn.cos")
def trigonometric(b: Builder) -> Value:
    """The operand is in turns, not radians."""
    function = np.sin if b.stem.endswith("sin") else np.cos
    return b.arithmetic(lambda x: function(2 * np.pi * np.fmod(x.astype(np.float64), 1)).astype(x.dtype), *b.args)


@instruction("llvm.amdgcn.fract")
def fraction(b: Builder) -> Value:
    below_one = np.nextafter(np.ones((), dtype_of(b.type)), np.zeros((), dtype_of(b.type)))
    return b.arithmetic(lambda x: np.minimum(x - np.floor(x), below_one), *b.args)


@instruction("llvm.amdgcn.frexp.mant")
def mantissa(b: Builder) -> Value:
    return b.arithmetic(lambda x: np.frexp(x)[0], *b.args)


@instruction("llvm.amdgcn.frexp.exp")
def exponent(b: Builder) -> Value:
    dtype = dtype_of(b.type)
    return b.arithmetic(lambda x: np.where(np.isfinite(x), np.frexp(x)[1], 0).astype(dtype), *b.args)


@instruction("llvm.amdgcn.fmed3")
def median(b: Builder) -> Value:
    def middle(x: Array, y: Array, z: Array) -> Array:
        ordered = np.maximum(np.minimum(x, y), np.minimum(np.maximum(x, y), z))
        return np.where(np.isnan(ordered), np.fmin(np.fmin(x, y), z), ordered)

    return b.arithmetic(middle, *b.args)


@instruction("llvm.amdgcn.class")
def is_class(b: Builder) -> Value:
    """The mask's bits: signalling and quiet NaN, then the eight classes from -infinity up to +infinity."""
    fraction_bits = types.MANTISSA_BITS[str(types.element_of(b.args[0].type))]

    def test(x: Array, mask: Array) -> Array:
        size = (x != 0).astype(np.uint32) + (unsigned(np.abs(x)) >> fraction_bits != 0) + np.isinf(x)
        quiet = unsigned(x) >> fraction_bits - 1 & 1
        bit = np.where(np.isnan(x), quiet, np.where(np.signbit(x), 5 - size, 6 + size))
        return np.asarray(mask >> bit & 1, bool)

    return b.compute(Named("class", test), *b.args)

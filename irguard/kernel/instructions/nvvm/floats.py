"""Arithmetic on floats. Where the hardware only estimates, the result is the correctly rounded one."""

from collections.abc import Callable
from functools import partial

import numpy as np

from irguard.ir import types
from irguard.kernel.arrays import Array, dtype_of, unsigned
from irguard.kernel.builder import Builder
from irguard.kernel.denormals import flushed
from irguard.kernel.instructions.llvm.floats import EXTREMES, operator_of
from irguard.kernel.instructions.llvm.fused import fused
from irguard.kernel.instructions.nvvm import rounding
from irguard.kernel.instructions.nvvm.block import FLOATS, Ptx, statement
from irguard.kernel.operations import Value
from irguard.kernel.vendors.nvidia import NVIDIA

Function = Callable[..., Array]
_ROUNDED: dict[str, tuple[int, Function]] = {
    "add": (2, rounding.add),
    "sub": (2, lambda mode, x, y: rounding.add(mode, x, -y)),
    "mul": (2, rounding.multiply),
    "fma": (3, rounding.multiply_add),
    "mad": (3, rounding.multiply_add),
    "div": (2, rounding.divide),
    "rcp": (1, lambda mode, x: rounding.divide(mode, np.ones_like(x), x)),
    "sqrt": (1, rounding.square_root),
}
_ESTIMATES: dict[str, Function] = {
    "ex2": np.exp2,
    "lg2": np.log2,
    "sin": np.sin,
    "cos": np.cos,
    "tanh": np.tanh,
    "rsqrt": lambda x: 1 / np.sqrt(x),
}


def limited(p: Ptx, function: Function, type: types.Type) -> Function:
    """With the statement's `.ftz`, `.sat` and `.relu`. `type` is that of its result."""
    flushes, low = p.take("ftz"), p.take("sat", "relu")

    def flush(x: Array) -> Array:
        return flushed(x) if flushes and x.dtype.kind != "u" else x

    def run(*args: Array) -> Array:
        result = flush(function(*map(flush, args)).astype(dtype_of(type), copy=False))
        if low:
            result = np.where((result > 0) | ((result != result) & (low == "relu")), result, result.dtype.type(0))
        return np.minimum(result, result.dtype.type(1)) if low == "sat" else result

    return run


def with_one_nan(result: Array) -> Array:
    """Below f64, a NaN has every bit set but the sign. So lanes that add up NaNs in another order still agree."""
    if result.itemsize == 8 or not (is_nan := result != result).any():
        return result
    bits = unsigned(result)
    return np.where(is_nan, ~bits.dtype.type(0) >> 1, bits).view(result.dtype)


def _apply(p: Ptx, type: types.Type, count: int, function: Function, *, keeps_nans: bool = False) -> None:
    run = limited(p, function, type)
    p.apply(run if keeps_nans else lambda *args: with_one_nan(run(*args)), type, *[type] * count)


@statement("fma", "rcp", "sqrt")
def only_for_floats(p: Ptx) -> None:
    rounded(p, FLOATS[p.need(*FLOATS)])


def rounded(p: Ptx, type: types.Type) -> None:
    (count, function), mode = _ROUNDED[p.name], p.take(*rounding.MODES, "approx", "full")
    if (p.name, mode) == ("div", "approx"):
        _apply(p, type, 2, lambda x, y: np.where(np.abs(y) > 2.0**126, x * (1 / y * 0), x / y))
    elif mode == "approx" and type == types.F64:
        _apply(p, type, 1, partial(_from_high_word, np.reciprocal))
    else:
        function = partial(function, mode if mode in rounding.MODES else "rn")
        scales = "ftz" in p.statement.words and p.name in ("mul", "div")
        _apply(p, type, count, partial(_flushing_early, function) if scales else function)


def _flushing_early(function: Function, x: Array, y: Array) -> Array:
    """A result that only a denormal's coarser rounding makes normal is flushed too."""
    result = function(x, y)
    tiny = np.finfo(result.dtype).tiny
    if (is_least := np.abs(result) == tiny).any():
        return np.where(is_least & (np.abs(function(x + x, y)) < 2 * tiny), result * 0, result)
    return result


def _from_high_word(function: Function, x: Array) -> Array:
    """An estimate of a double reads only its high 32 bits, and gives only those."""
    high = np.uint64(0xFFFFFFFF << 32)
    return np.asarray(unsigned(function((unsigned(x) & high).view(x.dtype))) & high).view(x.dtype)


@statement(*_ESTIMATES)
def estimate(p: Ptx) -> None:
    p.need("approx")
    type, function = FLOATS[p.need(*FLOATS)], _ESTIMATES[p.name]
    if type == types.F64 and "ftz" in p.statement.words:
        _apply(p, type, 1, partial(_from_high_word, function))
    else:
        _apply(p, type, 1, lambda x: function(x if x.itemsize > 2 else x.astype(np.float32)))


def extreme(p: Ptx, type: types.Type) -> None:
    choose = EXTREMES[p.name + ("imum" if p.take("NaN") else "num")]

    def of_magnitudes(x: Array, y: Array) -> Array:
        return np.copysign(choose(np.abs(x), np.abs(y)), np.where(np.signbit(x) ^ np.signbit(y), -1, 1))

    _apply(p, type, 2, of_magnitudes if p.take("xorsign") and p.need("abs") else choose)


def sign(p: Ptx, type: types.Type) -> None:
    _apply(p, type, 1, np.negative if p.name == "neg" else np.abs, keeps_nans=True)


@statement("copysign")
def copy_sign(p: Ptx) -> None:
    _apply(p, FLOATS[p.need("f32", "f64")], 2, lambda sign, magnitude: np.copysign(magnitude, sign), keeps_nans=True)


@NVIDIA.instruction("fadd", "fsub", "fmul", "llvm.minnum", "llvm.maxnum", "llvm.minimum", "llvm.maximum")
def llvm_arithmetic(b: Builder) -> Value:
    function = operator_of(b)
    return b.arithmetic(lambda x, y: with_one_nan(function(x, y)), *b.args)


@NVIDIA.instruction("llvm.fma")
def llvm_multiply_add(b: Builder) -> Value:
    return b.compute(lambda *args: with_one_nan(rounding.multiply_add("rn", *args)), *b.args)


@NVIDIA.instruction("frem")
def llvm_remainder(b: Builder) -> Value:
    """The back end divides, truncates and subtracts, which is not exact as C's `fmod` is."""

    def run(*operands: Array) -> Array:
        x, y = (each if each.itemsize > 2 else each.astype(np.float32) for each in operands)
        return np.where(np.isinf(y), x, fused(-np.trunc(x / y), y, x)).astype(operands[0].dtype)

    return b.compute(run, *b.args)


SHARED_WITH_INTEGERS: dict[str, Callable[[Ptx, types.Type], None]] = {
    **dict.fromkeys(("add", "sub", "mul", "mad", "div"), rounded),
    "min": extreme,
    "max": extreme,
    "neg": sign,
    "abs": sign,
}
"""The statements whose type says whether they are for this module."""

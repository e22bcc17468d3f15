"""Floating-point arithmetic and LLVM's generic math intrinsics, after LLVM's LangRef and IEEE 754.

Fast-math flags are ignored: nothing is fused or reordered.
"""

from collections.abc import Callable
from functools import reduce

import numpy as np

from irguard.ir import types
from irguard.kernel.arrays import Array, dtype_of, signed, unsigned
from irguard.kernel.builder import Builder, instruction
from irguard.kernel.named import Named
from irguard.kernel.operations import Spread, Value

Function = Callable[..., Array]


def _in_single(function: Function, dtype: np.dtype) -> Function:
    """16-bit types go through f32, which has the bits to round them correctly."""
    if dtype.itemsize > 2:
        return function
    return lambda *args: function(*[arg.astype(np.float32) for arg in args]).astype(dtype)


def _signed_zeros(function: Function, sign: Function) -> Function:
    """Make a minimum or maximum order -0 before +0, which NumPy leaves open."""

    def ordered(x: Array, y: Array) -> Array:
        result, ties = function(x, y), x == y
        return np.where(ties, sign(unsigned(x), unsigned(y)).view(x.dtype), result) if ties.any() else result

    return ordered


def _ignoring_nan(function: Function) -> Function:
    """NumPy's loops for `fmin` and `fmax` disagree on a signalling NaN."""

    def of_numbers(x: Array, y: Array) -> Array:
        result = function(x, y)
        return np.where(y != y, x, np.where(x != x, y, result)) if np.isnan(result).any() else result

    return of_numbers


def _round_half_away(x: Array) -> Array:
    whole = np.trunc(x)
    return np.where(np.abs(x - whole) >= 0.5, whole + np.sign(x), whole)


EXTREMES = {
    "minnum": _signed_zeros(_ignoring_nan(np.minimum), np.bitwise_or),
    "maxnum": _signed_zeros(_ignoring_nan(np.maximum), np.bitwise_and),
    "minimumnum": _signed_zeros(_ignoring_nan(np.minimum), np.bitwise_or),
    "maximumnum": _signed_zeros(_ignoring_nan(np.maximum), np.bitwise_and),
    "minimum": _signed_zeros(np.minimum, np.bitwise_or),
    "maximum": _signed_zeros(np.maximum, np.bitwise_and),
}
_MATH: dict[str, Function] = {
    **EXTREMES,
    **{name: getattr(np, name) for name in ("sqrt", "exp", "exp2", "log", "log2", "log10")},
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{name: getattr(np, name) for name in ("floor", "ceil", "trunc", "rint")},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sin", "cos", "tan", "tan2")},
    "exp10": lambda x: np.power(10, x),
    "pow": np.power,
    "nearbyint": np.rint,
    "roundeven": np.rint,
    "round": _round_half_away,
    "canonicalize": np.positive,
}
_OPERATORS: dict[str, Function] = {
    "fadd": np.add,
    "fsub": np.subtract,
    "fmul": np.multiply,
    "fdiv": np.divide,
    "frem": np.fmod,
    **{f"llvm.{name}": function for name, function in _MATH.items()},
}


def operator_of(b: Builder) -> Named:
    function = _OPERATORS[b.stem]
    return Named("float", _in_single(function, dtype_of(b.type)), (b.stem.removeprefix("llvm."), function))


@instruction(*_OPERATORS)
def arithmetic(b: Builder) -> Value:
    return b.arithmetic(operator_of(b), *b.args)


_SIGNS: dict[str, Function] = {"fneg": np.negative, "llvm.fabs": np.abs, "llvm.copysign": np.copysign}


@instruction(*_SIGNS)
def sign(b: Builder) -> Value:
    return b.compute(Named(b.stem.removeprefix("llvm."), _SIGNS[b.stem]), *b.args)


@instruction("llvm.ldexp", "llvm.powi")
def with_integer(b: Builder) -> Value:
    function, dtype = np.ldexp if b.stem == "llvm.ldexp" else np.power, dtype_of(b.type)
    name = b.stem.removeprefix("llvm.")
    return b.arithmetic(Named(name, lambda x, n: function(x.astype(np.float64), signed(n)).astype(dtype)), *b.args)


@instruction("llvm.sincos")
def sine_and_cosine(b: Builder) -> Value:
    return b.struct(*(b.emit(f"llvm.{name}", b.args[0].type, *b.args) for name in ("sin", "cos")))


@instruction("llvm.frexp")
def mantissa_and_exponent(b: Builder) -> Value:
    assert isinstance(b.type, types.Struct)
    parts = zip(("mant", "exp"), b.type.fields, strict=True)
    return b.struct(*(b.emit(f"llvm.amdgcn.frexp.{part}", type, *b.args) for part, type in parts))


_ORDERED: dict[str, Function] = {
    "oeq": np.equal,
    "ogt": np.greater,
    "oge": np.greater_equal,
    "olt": np.less,
    "ole": np.less_equal,
    "one": lambda x, y: (x < y) | (x > y),
    "uno": lambda x, y: (x != x) | (y != y),
    "false": lambda x, y: np.zeros(np.broadcast_shapes(x.shape, y.shape), bool),
}
_NEGATIONS = dict(zip(("une", "ule", "ult", "uge", "ugt", "ueq", "ord", "true"), _ORDERED, strict=True))


@instruction("fcmp")
def compare(b: Builder) -> Value:
    predicate = b.instruction.flags[0]
    if predicate in _ORDERED:
        return b.arithmetic(Named("fcmp", _ORDERED[predicate], (predicate, False)), *b.args)
    opposite = _NEGATIONS[predicate]
    return b.arithmetic(Named("fcmp", lambda x, y: ~_ORDERED[opposite](x, y), (opposite, True)), *b.args)


@instruction("llvm.is.fpclass")
def is_class(b: Builder) -> Value:
    """Its mask is that of AMD's own test."""
    return b.emit("llvm.amdgcn.class", b.type, *b.args)


_REDUCTIONS = {
    "fadd": "fadd",
    "fmul": "fmul",
    "fmin": "minnum",
    "fmax": "maxnum",
    "fminimum": "minimum",
    "fmaximum": "maximum",
}


@instruction(*[f"llvm.vector.reduce.{name}" for name in _REDUCTIONS])
def reduce_in_order(b: Builder) -> Value:
    name = _REDUCTIONS[b.stem.rpartition(".")[2]]
    function = _in_single(EXTREMES.get(name) or _OPERATORS[name], dtype_of(b.type))

    def fold(*args: Array) -> Array:
        return reduce(function, [arg[..., index : index + 1] for arg in args for index in range(arg.shape[3])])

    return b.arithmetic(Named("reduce", fold, name), *b.args, flow=Spread.LANE)

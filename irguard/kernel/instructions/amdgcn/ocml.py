"""Calls into ocml, ROCm's library of math functions, which mean what OpenCL C's functions of the same names do.

Math is done in float64 and rounded once, so the library's last bits may differ.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from statistics import NormalDist

import numpy as np

from irguard.ir import types
from irguard.kernel.arrays import Array, dtype_of, signed
from irguard.kernel.builder import Builder, instruction
from irguard.kernel.named import Named
from irguard.kernel.operations import Value


def _inverse_erfc(x: float) -> float:
    if not 0 < x < 2:
        return {0.0: math.inf, 2.0: -math.inf}.get(x, math.nan)
    return -NormalDist().inv_cdf(x / 2) / math.sqrt(2)


def _inverse_erf(x: float) -> float:
    root = math.copysign(_inverse_erfc(1 - abs(x)), x)
    if abs(x) < 0.5:  # 1 - x has lost digits of x, which a step of Newton's method restores
        root -= (math.erf(root) - x) * math.sqrt(math.pi) / 2 * math.exp(root * root)
    return root


def _with_poles(function: Callable[[float], float]) -> Callable[[Array], Array]:
    def scalar(x: float) -> float:
        try:
            return function(x)
        except OverflowError:
            return math.inf
        except ValueError:
            return math.inf if function is math.lgamma else math.copysign(math.inf, x) if x == 0 else math.nan

    return np.vectorize(scalar, otypes=[float])


def _sine_of_half_turns(x: Array) -> Array:
    """Reduced exactly, so that a whole number gives zero."""
    whole = np.rint(x)
    return np.asarray(np.sin(np.pi * (x - whole)) * np.where(np.fmod(whole, 2), -1, 1))


def _remainder(x: Array, y: Array) -> Array:
    rest = np.fmod(x, 2 * y)  # exact, and it keeps the quotient's parity
    return np.asarray(np.where(np.isinf(y), rest, rest - np.rint(rest / y) * y))


def _exponent(x: Array) -> Array:
    return np.select([x == 0, ~np.isfinite(x)], [-np.inf, np.abs(x)], np.frexp(x)[1] - 1)


def _length(*xs: Array) -> Array:
    return reduce(np.hypot, xs)


# fmt: off
_MATH: dict[str, Callable[..., Array]] = {
    "acos": np.arccos, "acosh": np.arccosh, "asin": np.arcsin, "asinh": np.arcsinh,
    "atan": np.arctan, "atan2": np.arctan2, "atanh": np.arctanh,
    "cos": np.cos, "cosh": np.cosh, "sin": np.sin, "sinh": np.sinh, "tan": np.tan, "tanh": np.tanh,
    "exp": np.exp, "exp2": np.exp2, "exp10": lambda x: 10**x, "expm1": np.expm1, "pow": np.power,
    "log": np.log, "log2": np.log2, "log10": np.log10, "log1p": np.log1p,
    "sqrt": np.sqrt, "rsqrt": lambda x: 1 / np.sqrt(x), "cbrt": np.cbrt, "hypot": np.hypot,
    "ceil": np.ceil, "floor": np.floor, "rint": np.rint, "trunc": np.trunc,
    "fabs": np.abs, "copysign": np.copysign, "fmax": np.fmax, "fmin": np.fmin, "fmod": np.fmod,
    "erf": np.vectorize(math.erf, otypes=[float]), "erfc": np.vectorize(math.erfc, otypes=[float]),
    "erfinv": np.vectorize(_inverse_erf, otypes=[float]), "erfcinv": np.vectorize(_inverse_erfc, otypes=[float]),
    "ncdf": np.vectorize(lambda x: math.erfc(-x / math.sqrt(2)) / 2, otypes=[float]),
    "ncdfinv": np.vectorize(lambda p: -math.sqrt(2) * _inverse_erfc(2 * p), otypes=[float]),
    "lgamma": _with_poles(math.lgamma), "tgamma": _with_poles(math.gamma),
    "i0": lambda x: np.where(np.isinf(x), np.inf, np.i0(x)),
    "sinpi": _sine_of_half_turns, "cospi": lambda x: _sine_of_half_turns(0.5 - np.abs(np.fmod(x, 2))),
    "rcbrt": lambda x: 1 / np.cbrt(x), "rhypot": lambda x, y: 1 / np.hypot(x, y),
    "len3": _length, "len4": _length, "rlen3": lambda *xs: 1 / _length(*xs), "rlen4": lambda *xs: 1 / _length(*xs),
    "nearbyint": np.rint, "fdim": lambda x, y: np.where(x <= y, 0, x - y), "remainder": _remainder, "logb": _exponent,
}
_AS_LLVMS = {
    **{name: f"llvm.{name}" for name in ("fma", "round", "ldexp")},
    **{f"native_{it}": f"llvm.{it}" for it in ("sin", "cos", "exp", "exp2", "exp10", "log", "log2", "log10", "sqrt")},
    **{f"{name}_rte": f"f{name}" for name in ("add", "sub", "mul", "div")},
    "fma_rte": "llvm.fma", "sqrt_rte": "llvm.sqrt", "scalbn": "llvm.ldexp",
}
_TESTS: dict[str, Callable[[Array], Array]] = {
    "isnan": np.isnan, "isinf": np.isinf, "isfinite": np.isfinite, "signbit": np.signbit,
}
# fmt: on


def _for_each_type(names: Iterable[str]) -> Iterator[str]:
    return (f"__ocml_{name}_f*" for name in names)


def _function_name(b: Builder) -> str:
    return b.name.removeprefix("__ocml_").rpartition("_")[0]


@instruction(*_for_each_type(_MATH))
def math_function(b: Builder) -> Value:
    function = _MATH[name := _function_name(b)]

    def in_double(*xs: Array) -> Array:
        return function(*(x.astype(np.float64) for x in xs)).astype(xs[0].dtype)

    return b.arithmetic(Named("in double", in_double, (name, function)), *b.args)


@instruction("__ocml_pown_f*")
def integer_power(b: Builder) -> Value:
    return b.arithmetic(lambda x, n: np.power(x.astype(np.float64), signed(n)).astype(x.dtype), *b.args)


@instruction(*_for_each_type(_AS_LLVMS))
def as_llvm_has_it(b: Builder) -> Value:
    return b.emit(_AS_LLVMS[_function_name(b)], b.type, *b.args)


@instruction(*_for_each_type(_TESTS))
def classify(b: Builder) -> Value:
    test, dtype = _TESTS[_function_name(b)], dtype_of(b.type)
    return b.compute(lambda x: test(x).astype(dtype), *b.args)


@instruction("__ocml_*_2f16")
def on_two_halves(b: Builder) -> Value:
    if not types.is_float(b.type):
        b.unsupported()
    return b.emit(b.name.replace("_2f16", "_f16"), b.type, *b.args)


@instruction("__ocml_nextafter_f*")
def next_after(b: Builder) -> Value:
    return b.compute(np.nextafter, *b.args)


@instruction("__ocml_ilogb_f*")
def exponent(b: Builder) -> Value:
    def of(x: Array) -> Array:
        return np.select([x == 0, ~np.isfinite(x)], [1 - 2**31, 2**31 - 1], np.frexp(x)[1] - 1).astype(np.uint32)

    return b.compute(of, *b.args)


@instruction(*_for_each_type(("sincos", "sincospi", "modf", "frexp")))
def two_results(b: Builder) -> Value:
    """The second goes where the last argument points."""
    name, (x, pointer), suffix = _function_name(b), b.args, b.name.rpartition("_")[2]
    if name == "frexp":
        first, second = b.emit("llvm.amdgcn.frexp.mant", b.type, x), b.emit("llvm.amdgcn.frexp.exp", types.I32, x)
    elif name == "modf":
        first, second = b.arithmetic(lambda x: np.modf(x)[0], x), b.emit("llvm.trunc", b.type, x)
    else:
        first, second = (b.emit(f"__ocml_{it}{name[6:]}_{suffix}", b.type, x) for it in ("sin", "cos"))
    b.store(pointer, second)
    return first


@instruction("__ocml_cvtrt*")
def convert_in_one_direction(b: Builder) -> Value:
    """Towards zero, or up, or down: the nearest number, or its neighbour if that lies on the wrong side."""
    direction, dtype, is_signed = b.name[12], dtype_of(b.type), b.name.endswith(("s32", "s64"))

    def convert(x: Array) -> Array:
        exact = (signed(x) if is_signed else x).astype(np.longdouble)
        nearest = exact.astype(dtype)
        target = {"z": 0, "p": np.inf, "n": -np.inf}[direction]
        is_wrong = np.abs(nearest) > np.abs(exact) if direction == "z" else (nearest - exact) * target < 0
        return np.where(is_wrong, np.nextafter(nearest, dtype.type(target)), nearest)

    return b.compute(convert, *b.args)

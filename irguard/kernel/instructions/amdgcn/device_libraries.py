"""Calls into ROCm's device libraries, which mean what OpenCL C's functions of the same names do.

Math is done in float64 and rounded once, so the libraries' last bits may differ.
"""

import math
from collections.abc import Callable

import numpy as np

from irguard.ir import types
from irguard.kernel.arrays import Array, signed
from irguard.kernel.builder import Builder, instruction
from irguard.kernel.context import Context
from irguard.kernel.operations import Value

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
}
# fmt: on


@instruction(*(f"__ocml_{name}_f*" for name in _MATH))
def math_function(b: Builder) -> Value:
    function = _MATH[b.stem.split("_")[3]]
    return b.arithmetic(lambda *xs: function(*(x.astype(np.float64) for x in xs)).astype(xs[0].dtype), *b.args)


@instruction("__ocml_pown_f*")
def integer_power(b: Builder) -> Value:
    return b.arithmetic(lambda x, n: np.power(x.astype(np.float64), signed(n)).astype(x.dtype), *b.args)


def _axis(b: Builder) -> int:
    if b.immediate(0) > 2:
        b.unsupported(f"a launch has no dimension {b.immediate(0)}")
    return b.immediate(0)


@instruction("__ockl_get_num_groups", "__ockl_get_local_size", "__ockl_get_global_size")
def launch_size(b: Builder) -> Value:
    axis = _axis(b)
    of_grid, of_block = "local" not in b.stem, "groups" not in b.stem

    def size(context: Context) -> Array:
        groups, threads = context.launch.grid[axis], context.launch.block[axis]
        return np.full((1, 1, 1, 1), (groups if of_grid else 1) * (threads if of_block else 1), np.uint64)

    return b.compute(size, contextual=True)


@instruction("__ockl_get_local_id", "__ockl_get_group_id")
def position(b: Builder) -> Value:
    unit = "workitem" if "local" in b.stem else "workgroup"
    return b.emit("zext", b.type, b.emit(f"llvm.amdgcn.{unit}.id.{'xyz'[_axis(b)]}", types.I32))


@instruction("__ockl_get_global_id")
def global_position(b: Builder) -> Value:
    group, size, local = (b.emit(f"__ockl_get_{n}", b.type, *b.args) for n in ("group_id", "local_size", "local_id"))
    return b.emit("add", b.type, b.emit("mul", b.type, group, size), local)

"""The denormal mode that a kernel starts in, as LLVM's AMDGPU back end sets it from the kernel's attributes.

Only `denormal_fpenv` counts. FlyDSL's LLVM ignores the older "denormal-fp-math", which Triton's front end translates.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from irguard.ir import types
from irguard.ir.types import Type
from irguard.kernel.arrays import BFLOAT16, Array, unsigned
from irguard.kernel.operations import Compute, Value

_ATTRIBUTE = re.compile(r"denormal_fpenv\(([^)]*)\)")


def flushed(x: Array) -> Array:
    """With each denormal made a zero of its sign."""
    if x.dtype == BFLOAT16:
        return flushed(x.astype(np.float32)).astype(x.dtype)
    bits = unsigned(x)
    below_magnitude = bits + bits
    below_magnitude -= 1  # a zero wraps to the largest number
    limit = (2 << np.finfo(x.dtype).nmant) - 1
    return np.where(below_magnitude < limit, x * x.dtype.type(0), x) if below_magnitude.min() < limit else x


@dataclass(frozen=True)
class Flushing:
    """A function whose operands at these positions, and perhaps its result, are flushed."""

    function: Callable[..., Array]
    operands: frozenset[int]
    result: bool

    def __call__(self, *args: Array) -> Array:
        result = self.function(*[flushed(arg) if index in self.operands else arg for index, arg in enumerate(args)])
        return flushed(result) if self.result else result


@dataclass(frozen=True)
class DenormalMode:
    """The types whose denormals arithmetic flushes, on the way in and on the way out."""

    inputs: frozenset[Type] = frozenset()
    outputs: frozenset[Type] = frozenset()

    @classmethod
    def of(cls, attributes: str) -> "DenormalMode":
        """The hardware has one mode for f32, in which it also computes bf16, and one for f16 and f64."""
        parts = match[1].split(",") if (match := _ATTRIBUTE.search(attributes)) else []
        modes = {"float:" in part: part for part in parts}
        others = modes.get(False, "ieee")
        single = modes.get(True, others)
        by_type = {types.F32: single, types.BF16: single, types.F16: others, types.F64: others}

        def flushing(side: int) -> frozenset[Type]:
            return frozenset(type for type, mode in by_type.items() if "preserve" in mode.split("|")[side])

        return cls(inputs=flushing(-1), outputs=flushing(0))

    def applied(self, function: Callable[..., Array], inputs: Sequence[Value], result: Type) -> Callable[..., Array]:
        if not (self.inputs or self.outputs):
            return function
        operands = frozenset(
            index
            for index, value in enumerate(inputs)
            if types.element_of(value.type) in self.inputs and not _is_flushed(value)
        )
        return Flushing(function, operands, types.element_of(result) in self.outputs)


def _is_flushed(value: Value) -> bool:
    if value.constant is not None:
        return flushed(value.constant) is value.constant
    source = value.definition
    return isinstance(source, Compute) and isinstance(source.function, Flushing) and source.function.result

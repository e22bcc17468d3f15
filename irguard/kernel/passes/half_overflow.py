"""In a kernel that sets FP16_OVFL, an f16 overflow gives the largest finite value. Other kernels are unchanged."""

from collections.abc import Sequence

import numpy as np

from irguard.ir import types
from irguard.kernel import graph
from irguard.kernel.arrays import Array
from irguard.kernel.context import Context
from irguard.kernel.graph import Block
from irguard.kernel.instructions.amdgcn.mode import clamps_overflow, set_overflow_mode
from irguard.kernel.operations import Compute, Effect, Moves
from irguard.kernel.registry import INLINE_ASM

_CAN_OVERFLOW = ("fptrunc", "sitofp", "uitofp", "fadd", "fsub", "fmul", "llvm.fma", "llvm.fmuladd")
_LARGEST = np.finfo(np.float16).max


def clamp(blocks: Sequence[Block]) -> None:
    operations = graph.operations(blocks)
    if not any(isinstance(op, Effect) and op.function is set_overflow_mode for op in operations):
        return
    for op in operations:
        if isinstance(op, Compute) and _rounds(op) and op.result and types.element_of(op.result.type) == types.F16:
            _clamp(op)


def _rounds(operation: Compute) -> bool:
    if operation.site.name == INLINE_ASM:
        return not (operation.contextual or isinstance(operation.flow, Moves))
    return operation.site.name.startswith(_CAN_OVERFLOW) and not operation.contextual


def _clamp(operation: Compute) -> None:
    function = operation.function

    def clamped(context: Context, *args: Array) -> Array:
        result = function(*args)
        if not (overflowed := np.isinf(result)).any():
            return result
        for arg in args:
            overflowed = overflowed & np.isfinite(arg)
        return np.where(overflowed & clamps_overflow(context), np.copysign(_LARGEST, result), result)

    operation.function, operation.contextual = clamped, True

"""A wave's hardware registers, from `s_setreg_b32` and the MODE register in AMD's instruction set guides."""

import numpy as np

from irguard.ir import types
from irguard.kernel.arrays import EVERYWHERE, Array, waves_of
from irguard.kernel.builder import Builder, instruction
from irguard.kernel.context import Context
from irguard.kernel.named import Named
from irguard.model import targets

_MODE, _SCHEDULING_MODE = 1, 26
_FP16_OVFL = 23
_REPLAY_MODE = 25
"""On gfx1250. It says how a page fault is retried, and changes no result."""


def clamps_overflow(context: Context) -> Array:
    """The waves that have set FP16_OVFL: a finite value too large for f16, fp8 or bf8 gives the largest there is."""
    return context.registers.get("FP16_OVFL", ~EVERYWHERE)


def _set_overflow_mode(context: Context, word: Array) -> None:
    context.registers["FP16_OVFL"] = np.where(waves_of(context.active), word & 1 != 0, clamps_overflow(context))


set_overflow_mode = Named("set overflow mode", _set_overflow_mode)


@instruction("llvm.amdgcn.s.setreg")
def set_register(b: Builder) -> None:
    field = b.immediate(0)
    register, first, count = field & 63, field >> 6 & 31, (field >> 11 & 31) + 1
    if (register, first, count) == (_MODE, _FP16_OVFL, 1):
        b.effect(set_overflow_mode, b.emit("llvm.amdgcn.readfirstlane", types.I32, b.args[1]))
        return
    only_timing = register == _SCHEDULING_MODE or (register, first, count) == (_MODE, _REPLAY_MODE, 1)
    if not (only_timing and b.target.arch in targets.RDNA4 + targets.GFX1250):
        b.unsupported(f"it sets bits {first} to {first + count - 1} of hardware register {register}")

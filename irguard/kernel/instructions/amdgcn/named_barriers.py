"""gfx1250's barriers for some of a workgroup's waves, after LLVM's AMDGPUExecutionSynchronization.rst."""

import numpy as np

from irguard.ir import types
from irguard.kernel.addresses import BARRIER_SPACING, NAMED_BARRIERS
from irguard.kernel.arrays import Array
from irguard.kernel.builder import Builder, instruction
from irguard.kernel.context import Context
from irguard.kernel.lanes import first_active
from irguard.kernel.operations import BarrierAction, UseBarrier, Value
from irguard.model import targets

_ACTIONS = {"init": BarrierAction.INIT, "join": BarrierAction.JOIN, "signal.var": BarrierAction.SIGNAL}


def _number(context: Context, pointer: Array) -> Array:
    address = first_active(context, pointer).astype(np.int64)
    if (context.active & ((address < NAMED_BARRIERS.start) | (address >= NAMED_BARRIERS.stop))).any():
        context.unsupported('its operand is not a `target("amdgcn.named.barrier")`, so no barrier is allocated for it')
    return ((address - NAMED_BARRIERS.start) // BARRIER_SPACING).astype(np.uint32)


def _count(b: Builder) -> Value:
    if len(b.args) < 2:
        return b.constant(types.I32, 0)
    return b.emit(
        "and", types.I32, b.emit("llvm.amdgcn.readfirstlane", types.I32, b.args[1]), b.constant(types.I32, 63)
    )


@instruction(*(f"llvm.amdgcn.s.barrier.{name}" for name in _ACTIONS))
def use(b: Builder) -> None:
    b.require(targets.GFX1250)
    number = b.compute(_number, b.args[0], type=types.I32, contextual=True)
    b.emitted.append(UseBarrier(b.site, (number, _count(b)), _ACTIONS[b.stem.removeprefix("llvm.amdgcn.s.barrier.")]))


@instruction("llvm.amdgcn.s.barrier.leave")
def leave(b: Builder) -> None:
    """The barrier that the wave has joined, whatever the operand."""
    b.require(targets.GFX1250)
    zero = b.constant(types.I32, 0)
    b.emitted.append(UseBarrier(b.site, (zero, zero), BarrierAction.LEAVE))


@instruction("llvm.amdgcn.s.wakeup.barrier")
def wake(b: Builder) -> None:
    """It only cuts short an `s.sleep`."""
    b.require(targets.GFX1250)

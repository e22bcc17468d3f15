"""Barriers, waits, traps and hints, after LLVM's AMDGPUUsage.rst, IntrinsicsAMDGPU.td and AMDGPUBaseInfo.cpp."""

import re
from typing import NoReturn

from irguard.ir import types
from irguard.kernel.addresses import BARRIER_SPACING, NAMED_BARRIERS
from irguard.kernel.builder import Builder, instruction
from irguard.kernel.context import Context
from irguard.kernel.named import Named
from irguard.kernel.operations import Arrive, Counter, Depart, Mark
from irguard.kernel.registry import INLINE_ASM
from irguard.model import Kind, targets

_WORKGROUP_BARRIER, _CLUSTER_BARRIER = -1, -3
_COUNTERS = {
    "s.wait.loadcnt": (Counter.VM, targets.GFX12),
    "s.wait.storecnt": (Counter.STORE, targets.GFX12),
    "s.wait.dscnt": (Counter.LDS, targets.GFX12),
    "s.wait.kmcnt": (None, targets.GFX12),
    "s.wait.expcnt": (None, targets.RDNA4),
    "s.wait.asynccnt": (Counter.ASYNC, targets.GFX1250),
    "s.wait.tensorcnt": (Counter.TENSOR, targets.GFX1250),
    "wait.asyncmark": (Counter.MARK, tuple(targets.TARGETS)),
}
"""What each waits for, if that is emulated, and the architectures that have it."""
_INTERRUPT = 1


@instruction("llvm.amdgcn.s.barrier")
def barrier(b: Builder) -> None:
    b.barrier()


@instruction("llvm.amdgcn.s.barrier.signal", "llvm.amdgcn.s.barrier.wait")
def split_barrier(b: Builder) -> None:
    b.require(targets.GFX12)
    signals = b.stem.endswith("signal")
    number = b.immediate(0) - (1 << (32 if signals else 16))
    if not signals and 1 <= b.immediate(0) <= len(NAMED_BARRIERS) // BARRIER_SPACING:
        b.require(targets.GFX1250, "named barriers")
        b.emitted.append(Depart(b.site, (), is_named=True))
        return
    if number not in (_WORKGROUP_BARRIER, _CLUSTER_BARRIER):
        b.unsupported("only the barriers of the workgroup, -1, and of the cluster, -3, are emulated by number")
    b.emitted.append((Arrive if signals else Depart)(b.site, (), number == _CLUSTER_BARRIER))


@instruction("llvm.amdgcn.s.cluster.barrier")
def cluster_barrier(b: Builder) -> None:
    """The back end expands it to the workgroup's barrier, a signal from one wave, and a wait."""
    b.require(targets.GFX1250)
    b.barrier()
    wave = b.emit("llvm.amdgcn.wave.id", types.I32)
    is_first = b.emit("icmp", types.I1, wave, b.constant(types.I32, 0), flags=("eq",))
    b.emitted += [Arrive(b.site, (is_first,), is_for_cluster=True), Depart(b.site, (), is_for_cluster=True)]


def wait_until_idle(b: Builder) -> None:
    for counter in (Counter.VM, Counter.STORE, Counter.LDS, Counter.ASYNC, Counter.TENSOR):
        b.wait(counter, 0)


@instruction("llvm.amdgcn.s.waitcnt")
def wait_for_counts(b: Builder) -> None:
    """A field that is all ones waits for nothing. RDNA4 ignores the operand, and takes it for `s_wait_idle`."""
    b.require(targets.CDNA + targets.RDNA3 + targets.RDNA4)
    bits = b.immediate(0)
    if b.target.arch in targets.RDNA4:
        wait_until_idle(b)
        return
    if b.target.arch in targets.RDNA3:
        fields = {Counter.VM: (bits >> 10, 63), Counter.LDS: (bits >> 4, 63)}
    else:
        fields = {Counter.VM: (bits & 15 | bits >> 14 << 4, 63), Counter.LDS: (bits >> 8, 15)}
    for counter, (field, ones) in fields.items():
        if field & ones != ones:
            b.wait(counter, field & ones)


@instruction(*[f"llvm.amdgcn.{name}" for name in _COUNTERS])
def wait_for_count(b: Builder) -> None:
    counter, archs = _COUNTERS[b.name.removeprefix("llvm.amdgcn.")]
    b.require(archs)
    if counter:
        b.wait(counter, b.immediate(0))


@instruction("llvm.amdgcn.asyncmark")
def mark(b: Builder) -> None:
    b.emitted.append(Mark(b.site, ()))


@instruction("llvm.trap", "llvm.debugtrap", "llvm.ubsantrap", "unreachable")
def trap(b: Builder) -> None:
    what = "`s_trap`, as a failed assertion does" if b.site.name == INLINE_ASM else f"`{b.name}`"
    if inside := b.site.module.debug.library_function(b.site.debug):
        what += f" inside `{inside}`"
    if re.fullmatch(r"__\w+_sync", inside):
        what += f", whose mask must have a bit for each active lane of the {b.target.wave_size}"

    def fail(context: Context) -> NoReturn:
        where = context.describe(*context.first(context.active))
        context.fail(Kind.ERROR, f"the kernel reached {what}\n{where}")

    b.effect(Named("trap", fail))


@instruction("llvm.amdgcn.s.sendmsg")
def send_message(b: Builder) -> None:
    """`printf` sends an interrupt to wake the host, and the emulator has none to wake."""
    if b.immediate(0) != _INTERRUPT:
        b.unsupported(f"message {b.immediate(0)}")


@instruction(
    "llvm.assume",
    "llvm.donothing",
    "llvm.prefetch",
    "llvm.lifetime.start",
    "llvm.lifetime.end",
    *[f"llvm.amdgcn.{name}" for name in ["global.prefetch", "flat.prefetch", "s.prefetch.data", "s.prefetch.inst"]],
    "llvm.amdgcn.s.buffer.prefetch.data",
    "llvm.experimental.noalias.scope.decl",
    *[f"llvm.amdgcn.{name}" for name in ["sched.barrier", "sched.group.barrier", "iglp.opt", "wave.barrier"]],
    *[f"llvm.amdgcn.s.{name}" for name in ["setprio", "nop", "sleep"]],
)
def hint(b: Builder) -> None:
    """These change timing or code generation, and no result."""

"""Barriers, fences, traps and hints."""

from irguard.ir import types
from irguard.kernel.builder import Builder
from irguard.kernel.context import Context
from irguard.kernel.instructions.nvvm.block import SHARED, Ptx, statement
from irguard.kernel.instructions.nvvm.memory import ORDERINGS, SCOPES
from irguard.kernel.operations import (
    AwaitPhase,
    Converge,
    Counter,
    Depart,
    InitializeBarrier,
    ProxyFence,
    Signal,
    Value,
)
from irguard.kernel.vendors.nvidia import NVIDIA, acquire, at_scope, release
from irguard.model import Kind, targets


@statement("bar", "barrier")
def barrier(p: Ptx) -> None:
    """Without a count of threads it is for the whole workgroup, whatever its number."""
    p.take("cta")
    p.take("aligned")
    b, waits, (number, *threads) = p.b, p.need("sync", "arrive") == "sync", p.operands(1, 2)
    if not threads:
        b.barrier()
        return
    key = b.emit("xor", types.I32, p.read(number, types.I32), b.constant(types.I32, -1))
    if waits:
        b.add(AwaitPhase(b.site, (key,)))
    b.add(Signal(b.site, (key,), expected=p.number(threads[0]) // b.target.wave_size))
    if waits:
        b.emitted.append(Depart(b.site, (), is_for_phase=True))


@statement("bar.warp.sync")
def warp_barrier(p: Ptx) -> None:
    p.b.add(Converge(p.b.site, (), orders_stores=True))


@statement("fence", "membar")
def fence(p: Ptx) -> None:
    scope = p.need(*SCOPES, "gl")
    acquire(p.b, release(p.b, at_scope(ORDERINGS[p.take(*ORDERINGS) or "acq_rel"], scope)))


@statement("fence.proxy.async")
def proxy_fence(p: Ptx) -> None:
    p.b.require(targets.HOPPER)
    if p.take("shared::*", "global") != "global":
        p.b.add(ProxyFence(p.b.site, ()))


def _barrier_at(p: Ptx, operand: str) -> Value:
    p.need("b64")
    p.need("shared", "shared::cta")
    return p.address(operand, SHARED)


@statement("mbarrier.init", "mbarrier.inval")
def initialize(p: Ptx) -> None:
    """It is a store too, so that the sanitizers see where it is."""
    b, (place, count) = p.b, p.operands(2) if p.name.endswith("init") else (*p.operands(1), "0")
    address, expected = _barrier_at(p, place), p.read(count, types.I32)
    if p.name.endswith("init"):
        b.store(address, p.cast(expected, types.I64), align=8)
    b.add(InitializeBarrier(b.site, (address, expected)))


@statement("mbarrier.arrive")
def arrive(p: Ptx) -> None:
    p.take("release")
    p.take("cta")
    b, expects = p.b, p.take("expect_tx")
    state, place, number = (*p.operands(2, 3), "1")[:3]
    if state != "_":
        p.refuse("the state that it gives")
    counts = [p.read(each, types.I32) for each in (("1", number) if expects else (number, "0"))]
    b.add(Signal(b.site, (_barrier_at(p, place), *counts)))


@statement("cp.async.mbarrier.arrive")
def arrive_after_copies(p: Ptx) -> None:
    """Without `.noinc` it adds the arrival that it makes, and so only delays the phase."""
    b, arrivals = p.b, bool(p.take("noinc"))
    counts = b.constant(types.I32, arrivals), b.constant(types.I32, 0)
    b.add(Signal(b.site, (_barrier_at(p, p.operands(1)[0]), *counts), Counter.VM))


@statement("mbarrier.wait")
def wait(p: Ptx) -> None:
    """A loop around `mbarrier.try_wait` or `test_wait`."""
    p.need("parity")
    p.take("acquire")
    p.take("cta")
    b, (place, parity, *_) = p.b, p.operands(2, 3)
    b.add(AwaitPhase(b.site, (_barrier_at(p, place), p.read(parity, types.I32))))
    b.emitted.append(Depart(b.site, (), is_for_phase=True))


@statement("nanosleep", "griddepcontrol", "setmaxnreg", "wgmma.fence", "fence.proxy.tensormap::generic")
def hint(p: Ptx) -> None:
    """These change nothing here, where launches do not overlap, registers have no limit and tensor maps no cache."""
    while p.take("*"):
        pass


@NVIDIA.instruction("__assertfail")
def fail_assertion(b: Builder) -> None:
    def fail(context: Context) -> None:
        context.fail(Kind.ERROR, f"an assertion failed\n{context.describe(*context.first(context.active))}")

    b.effect(fail)


@NVIDIA.instruction("vprintf")
def print_nothing(b: Builder) -> Value:
    return b.constant(b.type, 0)

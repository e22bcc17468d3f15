"""Between workgroups. `y` holds the flags."""

import flydsl.compiler as flyc
import flydsl.expr as fx
import torch

from irguard import Input, Output, Scratch, State

from .common import assembly, atomic_increment, atomic_load, atomic_store, case, dispatch_id, twins, unused


def _relay(kernel):
    def reference(x, y, out):
        out[:] = x

    flags, out = Scratch(torch.zeros(3, dtype=torch.int32)), Output((2, 64), torch.float32)
    return case(kernel, Input((64,), torch.float32), flags, out, grid=2, reference=reference)


def _scoped_relay(stored_at, polled_at):
    @flyc.kernel
    def relay(x: fx.Pointer, y: fx.Pointer, out: fx.Pointer, n: fx.Int32):
        lane, group = fx.Int32(fx.thread_idx.x), fx.Int32(fx.block_idx.x)
        if group == 0:
            (out + lane).store((x + lane).load())
            assembly("buffer_wbl2 sc1\ns_waitcnt vmcnt(0)")
            atomic_store(y, dispatch_id(), "monotonic", stored_at)
        else:
            while atomic_load(y, "monotonic", polled_at) != dispatch_id():  # narrow_flag
                fx.rocdl.s_sleep(1)
            assembly("buffer_inv sc1")
            (out + (64 + lane)).store((out + lane).load())

    return _relay(relay)


@twins
def narrow_poll(faulty):
    return _scoped_relay("agent", "workgroup" if faulty else "agent")


@twins
def narrow_store(faulty):
    return _scoped_relay("wavefront" if faulty else "agent", "agent")


@twins
def unfinished_write_back(faulty):
    write_back = "buffer_wbl2 sc1" if faulty else "buffer_wbl2 sc1\ns_waitcnt vmcnt(0)"

    @flyc.kernel
    def relay(x: fx.Pointer, y: fx.Pointer, out: fx.Pointer, n: fx.Int32):
        lane, group = fx.Int32(fx.thread_idx.x), fx.Int32(fx.block_idx.x)
        if group == 0:
            (out + lane).store((x + lane).load())
            assembly(write_back)
            atomic_store(y, dispatch_id(), "monotonic")
        else:
            while atomic_load(y, "acquire") != dispatch_id():
                fx.rocdl.s_sleep(1)
            (out + (64 + lane)).store((out + lane).load())  # unfinished_write_back

    return _relay(relay)


@twins
def unawaited_counter(faulty):
    """The flag is set too early. The counter makes up for that only if workgroup 1 happens to come second."""

    @flyc.kernel
    def relay(x: fx.Pointer, y: fx.Pointer, out: fx.Pointer, n: fx.Int32):
        lane, group = fx.Int32(fx.thread_idx.x), fx.Int32(fx.block_idx.x)
        if group == 0:
            (out + lane).store((x + lane).load())
            atomic_store(y, dispatch_id(), "monotonic" if fx.const_expr(faulty) else "release")
        else:
            while atomic_load(y, "acquire") != dispatch_id():
                fx.rocdl.s_sleep(1)
        if lane == 0:  # noqa: SIM102
            if atomic_increment(y + 1, "acq_rel") % 2 == 1:
                (y + 2).store(fx.Int32(1))
        if group == 1:
            (out + (64 + lane)).store((out + lane).load())  # unawaited_counter

    return _relay(relay)


@twins
def counter_reset(faulty):
    """Only the last to arrive has seen every other's atomic."""

    @flyc.kernel
    def count(x: fx.Pointer, y: fx.Pointer, out: fx.Pointer, n: fx.Int32):
        if fx.thread_idx.x == 0:  # noqa: SIM102
            if atomic_increment(y, "monotonic") == n:
                y.store(fx.Int32(0))  # counter_reset

    counter, last = Scratch(torch.zeros(1, dtype=torch.int32)), 256
    # More workgroups than one batch of the emulator holds.
    return case(count, unused(), counter, unused(), 5 if faulty else last, grid=last + 1)


@twins
def unreturned_atomic(faulty):
    """A wave waits for an atomic only if it uses the old value."""

    @flyc.kernel
    def count(x: fx.Pointer, y: fx.Pointer, out: fx.Pointer, n: fx.Int32):
        if fx.thread_idx.x == 0:
            ticket = atomic_increment(y + 1, "monotonic")
            (y + (2 + (fx.Int32(fx.block_idx.x) if fx.const_expr(faulty) else ticket))).store(n)
            if atomic_increment(y, "monotonic") == n:
                (y + 1).store(fx.Int32(0))  # unreturned_atomic
                y.store(fx.Int32(0))

    return case(count, unused(), Scratch(torch.zeros(5, dtype=torch.int32)), unused(), 2, grid=3)


@twins
def idle_read(faulty):
    """Idle lanes all read element 0, which workgroup 0 is changing."""

    @flyc.kernel
    def add_halves(x: fx.Pointer, y: fx.Pointer, out: fx.Pointer, n: fx.Int32):
        lane = fx.Int32(fx.thread_idx.x)
        place = fx.Int32(fx.block_idx.x) * 64 + lane
        old = (out + (lane < 32).select(place, fx.Int32(0))).load()
        (out + place).store((x + place).load() + (lane < n).select(old, fx.Float32(0.0)))  # idle_read

    x, out = Input((2, 64), torch.float32), State((2, 64), torch.float32)
    return case(add_halves, x, unused(), out, 33 if faulty else 32, grid=2)

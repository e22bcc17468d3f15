import flydsl.compiler as flyc
import flydsl.expr as fx
import torch

from irguard import Input, Output, Scratch, State

from .common import atomic_load, atomic_store, case, copy_unseen, dispatch_id, shared, twins, unused


@twins
def reused_tile(faulty):
    """TransformerEngine 692."""

    @flyc.kernel
    def reverse_tiles(x: fx.Pointer, y: fx.Pointer, out: fx.Pointer, n: fx.Int32):
        thread, tile = fx.Int32(fx.thread_idx.x), shared(fx.SharedAllocator(), fx.Float32, 128)
        for step in range(n):
            place = fx.Int32(step) * 128 + thread
            (tile + thread).store((x + place).load())  # reused_tile
            fx.barrier()
            (out + place).store((tile + (127 - thread)).load())
            if fx.const_expr(not faulty):
                fx.barrier()

    def reference(x, y, out):
        out[:] = x.flip(1)

    x, out = Input((3, 128), torch.float32), Output((3, 128), torch.float32)
    return case(reverse_tiles, x, unused(), out, 3, block=128, reference=reference)


@twins
def shared_page(faulty):
    """rocm-libraries 12172."""

    @flyc.kernel
    def write_page(x: fx.Pointer, y: fx.Pointer, out: fx.Pointer, n: fx.Int32):
        sequence, lane = fx.Int32(fx.block_idx.x), fx.Int32(fx.thread_idx.x)
        (out + ((y + sequence).load() * 64 + lane)).store((x + (sequence * 64 + lane)).load())  # shared_page

    pages = Input(torch.tensor([5, 2, 5 if faulty else 6], dtype=torch.int32))
    return case(write_page, Input((3, 64), torch.float32), pages, State((8, 64), torch.float32), grid=3)


@twins
def short_wait(faulty):
    """aiter 5561."""

    @flyc.kernel
    def add_halves(x: fx.Pointer, y: fx.Pointer, out: fx.Pointer, n: fx.Int32):
        lane, tile = fx.Int32(fx.thread_idx.x), shared(fx.SharedAllocator(), fx.Float32, 128)
        source = fx.rocdl.get_buffer_rsrc(fx.rocdl.make_buffer_ptr(x))
        for half in fx.range_constexpr(2):
            copy_unseen(source, tile + 64 * half, 4 * lane + 256 * half)
        fx.rocdl.s_waitcnt(vmcnt=1 if fx.const_expr(faulty) else 0)
        fx.rocdl.s_barrier()
        first = (tile + lane).load()
        second = (tile + (64 + lane)).load()  # short_wait
        (out + lane).store(first + second)

    def reference(x, y, out):
        out[:] = x.sum(0)

    return case(add_halves, Input((2, 64), torch.float32), unused(), Output((64,), torch.float32), reference=reference)


def _handshake(token, signaller):
    @flyc.kernel
    def relay(x: fx.Pointer, y: fx.Pointer, out: fx.Pointer, n: fx.Int32):
        lane, group, expected = fx.Int32(fx.thread_idx.x), fx.Int32(fx.block_idx.x), token(n)
        if group == signaller:
            (out + lane).store((x + lane).load())
            atomic_store(y, expected, "release")
        if group == 1:
            while atomic_load(y, "acquire") != expected:  # lonely_spin
                fx.rocdl.s_sleep(1)
            (out + (64 + lane)).store((out + lane).load())

    def reference(x, y, out):
        out[:] = x

    flag, out = Scratch(torch.zeros(1, dtype=torch.int32)), Output((2, 64), torch.float32)
    return case(relay, Input((64,), torch.float32), flag, out, 7, grid=2, reference=reference)


@twins
def lonely_spin(faulty):
    return _handshake(lambda n: dispatch_id(), signaller=2 if faulty else 0)


@twins
def frozen_token(faulty):
    """aiter 2877 and 3928."""
    return _handshake(lambda n: n if faulty else dispatch_id(), signaller=0)


@twins
def bare_barrier(faulty):
    """rocm-libraries 10893."""

    @flyc.kernel
    def reverse(x: fx.Pointer, y: fx.Pointer, out: fx.Pointer, n: fx.Int32):
        thread, tile = fx.Int32(fx.thread_idx.x), shared(fx.SharedAllocator(), fx.Float32, 128)
        (tile + thread).store((x + thread).load())
        if fx.const_expr(not faulty):
            fx.rocdl.s_waitcnt(lgkmcnt=0)
        fx.rocdl.s_barrier()
        (out + thread).store((tile + (127 - thread)).load())  # bare_barrier

    def reference(x, y, out):
        out[:] = x.flip(0)

    x, out = Input((128,), torch.float32), Output((128,), torch.float32)
    return case(reverse, x, unused(), out, block=128, reference=reference)


@twins
def laundered_copy(faulty):
    """LLVM cannot tell which array the copies go to, so it waits for them only at a fence, even after `vmcnt(1)`."""

    @flyc.kernel
    def add_halves(x: fx.Pointer, y: fx.Pointer, out: fx.Pointer, n: fx.Int32):
        lane, allocator = fx.Int32(fx.thread_idx.x), fx.SharedAllocator()
        first = shared(allocator, fx.Float32, 64)
        second = shared(allocator, fx.Float32, 64)
        source = fx.rocdl.get_buffer_rsrc(fx.rocdl.make_buffer_ptr(x))
        for half in fx.range_constexpr(2):
            tile = (first, second)[half]
            laundered = fx.inttoptr(tile.type, fx.Int32(fx.ptrtoint(tile)) + n)
            fx.rocdl.buffer_load_to_lds(source, fx.to_llvm_ptr(laundered), 4 * lane + 256 * half)
        fx.rocdl.s_waitcnt(vmcnt=1)
        if fx.const_expr(not faulty):
            fx.barrier()
        (out + lane).store((first + lane).load() + (second + lane).load())  # laundered_copy

    def reference(x, y, out):
        out[:] = x.sum(0)

    return case(add_halves, Input((2, 64), torch.float32), unused(), Output((64,), torch.float32), reference=reference)


@twins
def idle_slot(faulty):
    """Idle lanes of both waves read slot 0 and drop it. The fixed twin's then store the zero that is already there."""

    @flyc.kernel
    def double(x: fx.Pointer, y: fx.Pointer, out: fx.Pointer, n: fx.Int32):
        thread, slots = fx.Int32(fx.thread_idx.x), shared(fx.SharedAllocator(), fx.Float32, 33)
        is_live, zero = thread < 32, fx.Float32(0.0)
        slot = slots + is_live.select(thread + 1, fx.Int32(0))
        slot.store(is_live.select((x + thread).load(), zero))
        fx.barrier()
        doubled = slot.load() * 2.0 + 1.0
        slot.store(doubled if fx.const_expr(faulty) else is_live.select(doubled, zero))  # idle_slot
        fx.barrier()
        (out + thread).store(slot.load())

    return case(double, Input((128,), torch.float32), unused(), Output((128,), torch.float32), block=128)

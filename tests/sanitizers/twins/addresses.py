import flydsl.compiler as flyc
import flydsl.expr as fx
import torch

from irguard import Input, Output, State

from .common import aligned, atomic_fadd, case, shared, twins, unused

N, K = 6144, 1280


def _store_rows(rows, *, wide):
    @flyc.kernel
    def fill(x: fx.Pointer, y: fx.Pointer, out: fx.Pointer, n: fx.Int32):
        index = fx.Int64 if fx.const_expr(wide) else fx.Int32
        row = index(fx.Int32(fx.block_idx.x) * 16 + fx.Int32(fx.thread_idx.x) // 4)
        column = index(N - 4 + fx.Int32(fx.thread_idx.x) % 4)
        (out + (row * index(n) + column)).store(fx.BFloat16(1.0))  # row_offset

    return case(fill, unused(), unused(), Output((rows, N), torch.bfloat16), N, grid=rows // 16, sampled=True)


@twins
def row_offset(faulty):
    """aiter 6853."""
    return _store_rows(349_536 if faulty else 349_520, wide=False)


@twins
def row_offset_back_in_bounds(faulty):
    return _store_rows(768_000, wide=not faulty)


@twins
def one_descriptor(faulty):
    """aiter 6853. In the fixed twin only the last tile's padding rows wrap, and nothing uses them."""
    rows = 1_677_722 if faulty else 1_677_721

    @flyc.kernel
    def last_column(x: fx.Pointer, y: fx.Pointer, out: fx.Pointer, n: fx.Int32):
        row = fx.Int32(fx.block_idx.x) * 64 + fx.Int32(fx.thread_idx.x)
        a = fx.rocdl.make_buffer_ptr(x)
        value = (a + (row * K + (K - 1))).load()  # one_descriptor
        if row < n:
            (out + row).store(value)

    a, out = Input((rows + 1, K), torch.bfloat16), Output((rows,), torch.bfloat16)
    return case(last_column, a, unused(), out, rows, grid=-(-rows // 64), sampled=True)


@twins
def descriptor_size(faulty):
    rows = 1_677_722 if faulty else 1_677_721

    @flyc.kernel
    def first_column(x: fx.Pointer, y: fx.Pointer, out: fx.Pointer, n: fx.Int32):
        row = fx.Int32(fx.block_idx.x) * 64 + fx.Int32(fx.thread_idx.x)
        a = fx.rocdl.make_buffer_ptr(x, fx.Int64(n) * (2 * K))
        value = (a + row * K).load()  # descriptor_size
        if row < n:
            (out + row).store(value)

    a, out = Input((rows, K), torch.bfloat16), Output((rows,), torch.bfloat16)
    return case(first_column, a, unused(), out, rows, grid=-(-rows // 64), sampled=True)


@twins
def high_slot(faulty):
    """aiter 3125."""
    page, slot = 1 << 16, 20_000

    @flyc.kernel
    def accumulate(x: fx.Pointer, y: fx.Pointer, out: fx.Pointer, n: fx.Int32):
        lane, index = fx.Int32(fx.thread_idx.x), y.load()
        if fx.const_expr(faulty):
            state = fx.rocdl.make_buffer_ptr(out) + (index * n + lane)
        else:
            state = fx.rocdl.make_buffer_ptr(out + fx.Int64(index) * fx.Int64(n)) + lane
        state.store(state.load() + (x + lane).load())  # high_slot

    slots, pool = Input(torch.tensor([slot], dtype=torch.int32)), State((slot + 1, page), torch.float32)
    return case(accumulate, Input((64,), torch.float32), slots, pool, page, sampled=True)


@twins
def packed_atomic(faulty):
    """aiter 6853."""
    first = 1 if faulty else 2

    @flyc.kernel
    def add_pairs(x: fx.Pointer, y: fx.Pointer, out: fx.Pointer, n: fx.Int32):
        pair = fx.Vector.filled(2, 1.0, fx.BFloat16)
        atomic_fadd(out + 2 * fx.Int32(fx.thread_idx.x), pair)  # packed_atomic

    out = State((2, 5124), torch.bfloat16, view=lambda parent: parent[:, first : first + 5120])
    return case(add_pairs, unused(), unused(), out)


@twins
def claimed_alignment(faulty):
    """FlyDSL 1043."""

    @flyc.kernel
    def copy(x: fx.Pointer, y: fx.Pointer, out: fx.Pointer, n: fx.Int32):
        first = 4 * fx.Int32(fx.thread_idx.x)
        source = aligned(x + first, 16 if fx.const_expr(faulty) else 8)
        piece = source.load(fx.Vector.make_type(4, fx.Float32))  # claimed_alignment
        aligned(out + first, 16).store(piece)

    return case(copy, Input((258,), torch.float32, view=lambda t: t[2:]), unused(), Output((256,), torch.float32))


@twins
def max_size_descriptor(faulty):
    """aiter 4546."""

    @flyc.kernel
    def scale(x: fx.Pointer, y: fx.Pointer, out: fx.Pointer, n: fx.Int32):
        row, size = fx.Int32(fx.block_idx.x) * 32 + fx.Int32(fx.thread_idx.x), fx.Int64(n) * 4
        scales = fx.rocdl.make_buffer_ptr(y, None if fx.const_expr(faulty) else size)
        factor = (scales + row).load()  # max_size_descriptor
        (fx.rocdl.make_buffer_ptr(out, size) + row).store((fx.rocdl.make_buffer_ptr(x, size) + row).load() * factor)

    def reference(x, y, out):
        out[:] = x * y

    x, y, out = Input((33,), torch.float32), Input((33,), torch.float32), Output((33,), torch.float32)
    return case(scale, x, y, out, 33, grid=2, block=32, reference=reference)


@twins
def two_lds_arrays(faulty):
    """aiter 4529."""

    @flyc.kernel
    def stage(x: fx.Pointer, y: fx.Pointer, out: fx.Pointer, n: fx.Int32):
        lane, allocator = fx.Int32(fx.thread_idx.x), fx.SharedAllocator()
        first = shared(allocator, fx.Float32, 32 if fx.const_expr(faulty) else 64)
        second = shared(allocator, fx.Float32, 64)
        (second + lane).store(fx.Float32(1.0))
        (first + lane).store((x + lane).load())  # two_lds_arrays
        fx.barrier()
        (out + lane).store((first + lane % 32).load() + (second + lane).load())

    return case(stage, Input((64,), torch.float32), unused(), Output((64,), torch.float32))


@twins
def lds_tail(faulty):
    """Both twins read past the array; the fixed one drops what it gets."""

    @flyc.kernel
    def shift(x: fx.Pointer, y: fx.Pointer, out: fx.Pointer, n: fx.Int32):
        lane, row = fx.Int32(fx.thread_idx.x), shared(fx.SharedAllocator(), fx.Float32, 64)
        (row + lane).store((x + lane).load())
        (out + lane).store((lane < n).select((row + (lane + 8)).load(), fx.Float32(0.0)))  # lds_tail

    return case(shift, Input((64,), torch.float32), unused(), Output((64,), torch.float32), 57 if faulty else 56)


@twins
def outgrown_sentinel(faulty):
    """aiter 5660."""
    rows, size = 768, 1 << 20
    nowhere = (0x7FFF0000 if faulty else 0xFFFF0000) // 4

    @flyc.kernel
    def write_row(x: fx.Pointer, y: fx.Pointer, out: fx.Pointer, n: fx.Int32):
        lane = fx.Int32(fx.thread_idx.x)
        place = (lane < 50).select(n * size + lane, fx.Int32(nowhere))
        (fx.rocdl.make_buffer_ptr(out, fx.Int64(rows * size * 4)) + place).store((x + lane).load())  # outgrown_sentinel

    return case(write_row, Input((64,), torch.float32), unused(), State((rows, size), torch.float32), 600, sampled=True)

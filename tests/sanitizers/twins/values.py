import flydsl.compiler as flyc
import flydsl.expr as fx
import torch

from irguard import Input, Output, Scratch

from .common import case, shared, twins, unused


@twins
def unmatched_slot(faulty):
    """aiter 3658."""

    @flyc.kernel
    def pick(x: fx.Pointer, y: fx.Pointer, out: fx.Pointer, n: fx.Int32):
        lane, slot = fx.Int32(fx.thread_idx.x), shared(fx.SharedAllocator(), fx.Int32, 4)
        if fx.const_expr(not faulty):
            slot.store(fx.Int32(0))
        if (x + lane).load() > 0.0:
            slot.store(lane)
        fx.barrier()
        value = (y + slot.load()).load()  # unmatched_slot
        (out + lane).store(value)

    return case(pick, Input(torch.zeros(64)), Input((64,), torch.float32), Output((64,), torch.float32))


@twins
def k_padding(faulty):
    """aiter 3117. Both twins load the padding; the fixed one masks it away."""

    @flyc.kernel
    def dot(x: fx.Pointer, y: fx.Pointer, out: fx.Pointer, n: fx.Int32):
        lane = fx.Int32(fx.thread_idx.x)
        if lane < n:
            (y + lane).store((x + lane).load())
        fx.barrier()
        term = (y + lane).load() * (x + lane).load()
        if fx.const_expr(not faulty):
            term = (lane < n).select(term, fx.Float32(0.0))
        for step in fx.range_constexpr(6):
            term = term + fx.shuffle_xor(term, 1 << step, 64)
        if lane == 0:
            out.store(term)  # k_padding

    return case(dot, Input((64,), torch.float32), Scratch((64,), torch.float32), Output((1,), torch.float32), 60)


@twins
def divergent_barrier(faulty):
    @flyc.kernel
    def meet(x: fx.Pointer, y: fx.Pointer, out: fx.Pointer, n: fx.Int32):
        thread = fx.Int32(fx.thread_idx.x)
        if thread < n:
            fx.barrier()  # divergent_barrier
        (out + thread).store(fx.Float32(1.0))

    return case(meet, unused(), unused(), Output((128,), torch.float32), 96 if faulty else 64, block=128)


@twins
def masked_score(faulty):
    """FlyDSL 1050."""
    flags = fx.arith.FastMathFlags.fast if faulty else fx.arith.FastMathFlags.nnan

    @flyc.kernel
    def floor(x: fx.Pointer, y: fx.Pointer, out: fx.Pointer, n: fx.Int32):
        lane = fx.Int32(fx.thread_idx.x)
        score = (lane < n).select((x + lane).load(), fx.Float32(float("-inf")))
        (out + lane).store(fx.maxnumf(score, fx.Float32(0.0), fastmath=flags))  # masked_score

    return case(floor, Input((64,), torch.float32), unused(), Output((64,), torch.float32), 40)

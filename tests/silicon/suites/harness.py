"""Makes a case of a function that each thread runs on `x` and `out`."""

import flydsl.compiler as flyc
import flydsl.expr as fx
import torch
from flydsl._mlir.dialects import llvm

from irguard import Case, Input, Output
from kernels.common.host import pointer


def intrinsic(name, result, *operands):
    values = [operand.ir_value() if hasattr(operand, "ir_value") else operand for operand in operands]
    return llvm.call_intrinsic(getattr(result, "ir_type", result), f"llvm.amdgcn.{name}", values, [], [])


def lds(count, element=fx.Int32):
    return fx.SharedAllocator().allocate(fx.Array[element, count, 16]).peek().ptr


def launcher(body, block, grid=(1, 1, 1), dynamic_lds=0):
    block = block if isinstance(block, tuple) else (block, 1, 1)
    sizes = {"smem": dynamic_lds} if dynamic_lds else {}

    @flyc.kernel(known_block_size=list(block))
    def probe(x: fx.Pointer, out: fx.Pointer):
        body(fx.Int32(fx.thread_idx.x), x, out)

    @flyc.jit
    def launch(x: fx.Pointer, out: fx.Pointer, stream: fx.Stream):
        probe(x, out).launch(grid=grid, block=block, stream=stream, **sizes)

    return lambda x, out: launch(pointer(x), pointer(out), fx.Stream(torch.cuda.current_stream().cuda_stream))


def case(body, threads, expected, *, x=None, out=None, **launch):
    """`expected(x)` gives all of `out`. Both are an i32 for each thread, unless given."""

    def reference(x, out):
        out.copy_(expected(x).reshape(out.shape))

    args = {"x": x or Input(threads, torch.int32), "out": out or Output(threads, torch.int32)}
    return Case(getattr(body, "func", body).__name__, args, launcher(body, threads, **launch), reference)

"""Frozen, with the goldens beside it: never edit it or bless it again."""

import flydsl.compiler as flyc
import flydsl.expr as fx
import torch
import triton
import triton.language as tl
from flydsl import Config, autotune


@triton.autotune([triton.Config({"block": 64}), triton.Config({"block": 128})], key=["n"])
@triton.jit
def add_kernel(x, y, out, n, block: tl.constexpr):
    at = tl.program_id(0) * block + tl.arange(0, block)
    tl.store(out + at, tl.load(x + at, mask=at < n) + tl.load(y + at, mask=at < n), mask=at < n)


def add_scaled(x, y):
    out = torch.empty_like(x)
    add_kernel[lambda config: (triton.cdiv(x.numel(), config["block"]),)](x, y * 1.5, out, x.numel())
    return out


@flyc.kernel
def double_kernel(x: fx.Tensor, out: fx.Tensor, n: fx.Int32, block: fx.Constexpr[int]):
    at = fx.block_idx.x * block + fx.thread_idx.x
    if at < n:
        out[at] = x[at] * 2.0


@autotune([Config(block=64), Config(block=128)], default=lambda *args: Config(block=128))
@flyc.jit
def launch_double(x: fx.Tensor, out: fx.Tensor, n: fx.Int32, stream: fx.Stream, block: fx.Constexpr[int]):
    double_kernel(x, out, n, block).launch(grid=((n + block - 1) // block, 1, 1), block=(block, 1, 1), stream=stream)


def double(x):
    out = torch.empty_like(x)
    launch_double(x, out, x.numel(), torch.cuda.current_stream())
    return out

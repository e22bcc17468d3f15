"""Kernels and wrappers as a repository without suites has them. Temporary projects get a copy of this file."""

import flydsl.compiler as flyc
import flydsl.expr as fx
import torch


@flyc.kernel
def axpy_kernel(x: fx.Tensor, y: fx.Tensor, out: fx.Tensor, n: fx.Int32):
    index = fx.block_idx.x * 64 + fx.thread_idx.x
    if index < n:
        out[index] = x[index] * 2.0 + y[index]


@flyc.jit
def launch_axpy(x: fx.Tensor, y: fx.Tensor, out: fx.Tensor, n: fx.Int32, stream: fx.Stream):
    axpy_kernel(x, y, out, n).launch(grid=((n + 63) // 64, 1, 1), block=(64, 1, 1), stream=stream)


def axpy(x, y, out=None, n=None):
    assert x.is_cuda and y.is_cuda
    out = torch.empty(x.shape, device=x.device) if out is None else out
    launch_axpy(x, y, out, n or x.numel(), torch.cuda.current_stream())
    return out


@flyc.kernel
def fill_kernel(out: fx.Tensor):
    out[0] = fx.Float32(fx.block_idx.x)


@flyc.jit
def racy_fill(out: fx.Tensor):
    fill_kernel(out).launch(grid=(2, 1, 1), block=(64, 1, 1))


@flyc.kernel
def repeat_kernel(x: fx.Tensor, n: fx.Int32):
    index = fx.block_idx.x * 64 + fx.thread_idx.x
    for _ in range(n):
        x[index] = x[index] + 1.0


@flyc.jit
def add_one_by_one(x: fx.Tensor, n: fx.Int32, groups: fx.Int32):
    repeat_kernel(x, n).launch(grid=(groups, 1, 1), block=(64, 1, 1))

"""Frozen, with the goldens beside it: never edit it or bless it again."""

import flydsl.compiler as flyc
import flydsl.expr as fx
import torch

import irguard
from irguard import Case, Input, Output


def build_saxpy(block):
    @flyc.kernel
    def saxpy_kernel(x: fx.Tensor, y: fx.Tensor, out: fx.Tensor, n: fx.Int32):
        i = fx.block_idx.x * block + fx.thread_idx.x
        if i < n:
            out[i] = x[i] * 2.0 + y[i]

    @flyc.jit
    def launch_saxpy(x: fx.Tensor, y: fx.Tensor, out: fx.Tensor, n: fx.Int32, stream: fx.Stream):
        blocks = (n + block - 1) // block
        saxpy_kernel(x, y, out, n).launch(grid=(blocks, 1, 1), block=(block, 1, 1), stream=stream)

    return launch_saxpy


@irguard.suite(archs=["gfx942", "gfx950"], configs={"b64": {"block": 64}, "b256": {"block": 256}})
def saxpy(block):
    launcher = build_saxpy(block)

    def launch(x, y, out):
        launcher(x, y, out, x.numel(), torch.cuda.current_stream())

    def reference(x, y, out):
        out[:] = 2 * x + y

    yield Case(
        "ragged",
        args={
            "x": Input((1000,), torch.float32),
            "y": Input((1000,), torch.float32),
            "out": Output((1000,), torch.float32),
        },
        launch=launch,
        reference=reference,
    )

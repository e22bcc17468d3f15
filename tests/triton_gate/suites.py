"""Triton suites that the tests copy into projects. None of them faults or hangs, so all may run on a card."""

import torch
import triton
import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.tools.tensor_descriptor import TensorDescriptor

import irguard
from irguard import Case, Input, Output

ARCHS = ["gfx942", "sm_90"]
CONFIGS = [triton.Config({"block": block}, num_warps=1) for block in (64, 128, 96, 256)]


@triton.jit
def _scale(x, out, size, factor, block: tl.constexpr, wrong_at: tl.constexpr):
    tl.static_assert(block != 96, "no power of two")
    at = tl.program_id(0) * block + tl.arange(0, block)
    value = tl.load(x + at, at < size) * factor
    tl.store(out + at, value + (block == wrong_at), at < size)


tuned_scale = triton.autotune(CONFIGS, key=["size"], do_bench=lambda *args, **kwargs: 1 / 0)(_scale)


def scale_case(size, wrong_at=0):
    def launch(x, out):
        tuned_scale[lambda meta: (triton.cdiv(size, meta["block"]),)](x, out, size, 2.0, wrong_at=wrong_at)

    arguments = {"x": Input(size, torch.float32), "out": Output(size, torch.float32)}
    return Case("c", arguments, launch, lambda x, out: out.copy_(x * 2))


@irguard.suite(archs=ARCHS)
def tuned():
    return scale_case(320)


@irguard.suite(archs=ARCHS)
def wrong_in_one_config():
    return scale_case(320, wrong_at=256)


@triton.jit
def _every_type(out, pair, absent, flag, one, large, small, half: tl.float16, real):
    tl.store(out + 0, tl.load(pair[0]) + pair[1])
    tl.store(out + 1, flag + one + (absent is None))
    tl.store(out + 2, large // 2**30 + small)
    tl.store(out + 3, half + real + tl.num_programs(1))


@irguard.suite(archs=ARCHS)
def arguments():
    def launch(x, out):
        for grid in ((0,), (1, 1)):
            _every_type[grid](out, (x, 7), None, True, 1, 5 * 2**30, -3, 0.5, 0.25, num_warps=1)

    def reference(x, out):
        out.copy_(torch.tensor([x[0] + 7, 3, 2, 1.75]))

    return Case("c", {"x": Input(1, torch.float32), "out": Output(4, torch.float32)}, launch, reference)


@triton.jit
def _copy_tile(source, out):
    at = tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :]
    tl.store(out + at, source.load([4, 16]))


@irguard.suite(archs=["gfx942"])
def descriptor():
    def launch(x, out):
        _copy_tile[(1,)](TensorDescriptor.from_tensor(x, [16, 16]), out)

    arguments = {"x": Input((24, 32), torch.float32), "out": Output((16, 16), torch.float32)}
    return Case("c", arguments, launch, lambda x, out: out.copy_(x[4:20, 16:]))


@gluon.jit
def _reverse(x, out, size: gl.constexpr, lanes: gl.constexpr):
    at = gl.arange(0, size, layout=gl.BlockedLayout([1], [lanes], [2], [0]))
    gl.store(out + at, gl.load(x + (size - 1 - at)))


@irguard.suite(archs=ARCHS)
def in_gluon():
    def launch(x, out):
        _reverse[(1,)](x, out, 128, triton.runtime.driver.active.get_current_target().warp_size, num_warps=2)

    arguments = {"x": Input(128, torch.float32), "out": Output(128, torch.float32)}
    return Case("c", arguments, launch, lambda x, out: out.copy_(x.flip(0)))


@triton.jit
def _matmul(a, b, out, k: tl.constexpr, step: tl.constexpr):
    at, inner = tl.arange(0, 64), tl.arange(0, step)
    total = tl.zeros((64, 64), tl.float32)
    for start in range(0, k, step):
        left = tl.load(a + at[:, None] * k + start + inner[None, :])
        total = tl.dot(left, tl.load(b + (start + inner[:, None]) * 64 + at[None, :]), total)
    tl.store(out + at[:, None] * 64 + at[None, :], total)


@irguard.suite(archs=["sm_90"])
def much_shared_memory():
    """More than the 48 KiB that a CUDA kernel gets without asking."""

    def launch(a, b, out):
        _matmul[(1,)](a, b, out, 512, 128, num_stages=3)

    matrices = {"a": Input((64, 512), torch.float16), "b": Input((512, 64), torch.float16)}
    return Case("c", {**matrices, "out": Output((64, 64), torch.float32)}, launch, lambda a, b, out: out.copy_(a @ b))

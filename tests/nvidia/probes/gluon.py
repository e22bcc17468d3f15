"""Gluon, in which a kernel does its own copies, waits and barriers."""

import torch
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia import ampere, hopper
from triton.experimental.gluon.language.nvidia.ampere import async_copy
from triton.experimental.gluon.language.nvidia.hopper import mbarrier, tma
from triton.experimental.gluon.nvidia.hopper import TensorDescriptor

from .inputs import random, whole, zeros
from .registry import BITS, add, hopper_probe, probe

# Triton 3.9 has other names for these than 3.6.
barrier = getattr(gl, "barrier", None) or gl.thread_barrier
copy_in = getattr(async_copy, "async_load", None) or async_copy.async_copy_global_to_shared
load_tile = getattr(tma, "async_load", None) or tma.async_copy_global_to_shared
store_tile = getattr(tma, "async_store", None) or tma.async_copy_shared_to_global
ROW = gl.constexpr(gl.SwizzledSharedLayout(1, 1, 1, [0]))
TILE = gl.constexpr(gl.NVMMASharedLayout(128, 16, rank=2))
BLOCKED = gl.constexpr(gl.BlockedLayout([1, 8], [4, 8], [4, 1], [1, 0]))
ACCUMULATOR = gl.constexpr(gl.NVMMADistributedLayout([3, 0], [4, 1], [16, 64, 16]))


def tensor_map(x):
    return TensorDescriptor.from_tensor(x, [64, 64], TILE.value)


@gluon.jit
def tile_offsets(layout: gl.constexpr):
    rows, columns = gl.arange(0, 64, gl.SliceLayout(1, layout)), gl.arange(0, 64, gl.SliceLayout(0, layout))
    return rows[:, None] * 64 + columns[None, :]


@gluon.jit
def _staged_copy(a, out, n, WIDTH: gl.constexpr):
    at = gl.arange(0, 512, gl.BlockedLayout([WIDTH], [32], [4], [0]))
    stages = gl.allocate_shared_memory(gl.int32, [2, 512], ROW)
    for stage in gl.static_range(2):
        copy_in(stages.index(stage), a + stage * 512 + at, stage * 512 + at < n)
        async_copy.commit_group()
    for stage in gl.static_range(2):
        async_copy.wait_group(1 - stage)
        gl.store(out + stage * 512 + at, stages.index(stage).load(at.type.layout))


def staged_copy(width):
    out = zeros(torch.int32, 1024)
    _staged_copy[(1,)](random(torch.int32, 800), out, 800, width)
    yield "all", out, BITS


for width in (1, 2, 4):
    add(f"gluon_copy_of_{4 * width}_bytes", staged_copy, width)


@gluon.jit
def _copy_to_barrier(a, out, INCREMENTS: gl.constexpr):
    at = gl.arange(0, 512, gl.BlockedLayout([4], [32], [4], [0]))
    stage = gl.allocate_shared_memory(gl.int32, [512], ROW)
    ready = gl.allocate_shared_memory(gl.int64, [1], mbarrier.MBarrierLayout())
    ampere.mbarrier.init(ready, count=1 if INCREMENTS else 128)
    barrier()
    copy_in(stage, a + at)
    async_copy.mbarrier_arrive(ready, increment_count=INCREMENTS)
    if INCREMENTS:
        barrier()
        ampere.mbarrier.arrive(ready)
    ampere.mbarrier.wait(ready, 0, pred=gl.program_id(0) == 0)
    ampere.mbarrier.wait(ready, 1, pred=gl.program_id(0) > 0)  # it would wait for ever
    other: gl.constexpr = gl.BlockedLayout([1], [32], [4], [0])
    gl.store(out + gl.arange(0, 512, other), stage.load(other))
    mbarrier.invalidate(ready)


def copy_to_barrier(increments):
    out = zeros(torch.int32, 512)
    _copy_to_barrier[(1,)](random(torch.int32, 512), out, increments)
    yield "all", out, BITS


add("gluon_copy_that_arrives", copy_to_barrier, False)
add("gluon_copy_that_delays_a_phase", copy_to_barrier, True)


@gluon.jit
def _mma(a, b, out):
    layout: gl.constexpr = gl.NVMMADistributedLayout([2, 0], [2, 2], [16, 8])
    x = gl.convert_layout(gl.load(a + tile_offsets(BLOCKED)), gl.DotOperandLayout(0, layout, 2))
    y = gl.allocate_shared_memory(gl.float16, [64, 64], TILE, gl.load(b + tile_offsets(BLOCKED)))
    total = ampere.mma_v2(x, y.load(gl.DotOperandLayout(1, layout, 2)), gl.zeros([64, 64], gl.float32, layout))
    gl.store(out + tile_offsets(layout), total)


@probe
def gluon_mma():
    out = zeros(torch.float32, 64, 64)
    _mma[(1,)](whole(torch.float16, 64, 64), whole(torch.float16, 64, 64, seed=1), out)
    yield "all", out, BITS


@gluon.jit
def _produce(a, b, left, right, full, empty, steps):
    for step in range(steps):
        stage = step % 2
        mbarrier.wait(empty.index(stage), (step // 2 & 1) ^ 1)
        mbarrier.expect(full.index(stage), 2 * 64 * 64 * 2)
        load_tile(a, [gl.program_id(0) * 64, step * 64], full.index(stage), left.index(stage))
        load_tile(b, [step * 64, 0], full.index(stage), right.index(stage))


@gluon.jit
def _consume(out, left, right, full, empty, steps):
    total = gl.zeros([64, 64], gl.float32, ACCUMULATOR)
    for step in range(steps):
        stage = step % 2
        mbarrier.wait(full.index(stage), step // 2 & 1)
        running = hopper.warpgroup_mma(left.index(stage), right.index(stage), total, use_acc=step > 0, is_async=True)
        total = hopper.warpgroup_mma_wait(0, deps=[running])
        mbarrier.arrive(empty.index(stage))
    result = gl.allocate_shared_memory(gl.float16, [64, 64], TILE, total.to(gl.float16))
    hopper.fence_async_shared()
    store_tile(out, [gl.program_id(0) * 64, 0], result)
    tma.store_wait(0)


@gluon.jit
def _specialized_matmul(a, b, out, steps):
    left = gl.allocate_shared_memory(gl.float16, [2, 64, 64], TILE)
    right = gl.allocate_shared_memory(gl.float16, [2, 64, 64], TILE)
    full = gl.allocate_shared_memory(gl.int64, [2, 1], mbarrier.MBarrierLayout())
    empty = gl.allocate_shared_memory(gl.int64, [2, 1], mbarrier.MBarrierLayout())
    for stage in gl.static_range(2):
        mbarrier.init(full.index(stage), count=1)
        mbarrier.init(empty.index(stage), count=1)
    gl.warp_specialize(
        [(_consume, (out, left, right, full, empty, steps)), (_produce, (a, b, left, right, full, empty, steps))],
        [1],
        [40],
    )


@hopper_probe
def gluon_specialized_matmul():
    a, b, out = whole(torch.float16, 192, 320), whole(torch.float16, 320, 64, seed=1), zeros(torch.float16, 192, 64)
    _specialized_matmul[(3,)](tensor_map(a), tensor_map(b), tensor_map(out), 5, maxnreg=128)
    yield "all", out, BITS


@gluon.jit
def _shared_atomics(a, out):
    at = gl.arange(0, 128, gl.BlockedLayout([1], [32], [4], [0]))
    x = gl.load(a + at)
    bins = gl.allocate_shared_memory(gl.int32, [128], ROW, at)
    bins.atomic_scatter_add(x, x & 15, 0)
    bins.atomic_scatter_max(x, 16 + (x >> 4 & 15), 0, mask=at < 100)
    gl.store(out + at, bins.gather(127 - at, 0))


def shared_atomics():
    out = zeros(torch.int32, 128)
    _shared_atomics[(1,)](random(torch.int32, 128), out)
    yield "all", out, BITS


add("gluon_shared_atomics", shared_atomics, since="3.9")

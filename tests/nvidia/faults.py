"""Kernels with a planted fault, each with a twin that lacks it. None can hang a card. Nothing here knows of irguard.

`python -m tests.nvidia.faults NAME [twin]` runs one.
"""

import sys

import torch
import triton
import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia import hopper
from triton.experimental.gluon.language.nvidia.ampere import async_copy
from triton.experimental.gluon.language.nvidia.hopper import mbarrier, tma
from triton.tools.tensor_descriptor import TensorDescriptor

from .probes.gluon import (
    ACCUMULATOR,
    BLOCKED,
    ROW,
    TILE,
    barrier,
    copy_in,
    load_tile,
    store_tile,
    tensor_map,
    tile_offsets,
)
from .probes.inputs import random, whole, zeros

F16, F32, I32 = torch.float16, torch.float32, torch.int32
FAULTS = {}
"""By name: the kind of finding that the fault is, and a function that launches the kernel with or without it."""


def fault(kind):
    def add(launch):
        FAULTS[launch.__name__] = kind, launch

    return add


@triton.jit
def _copy(a, out, loaded, stored, shift):
    at = tl.arange(0, 256)
    tl.store(out + at, tl.load(a + at + shift, at < loaded, other=0.0), at < stored)


@fault("out-of-bounds")
def load_past_the_end(wrong):
    _copy[(1,)](random(F32, 250), zeros(F32, 256), 256 if wrong else 250, 256, 0)


@fault("out-of-bounds")
def store_one_too_many(wrong):
    _copy[(1,)](random(F32, 250), zeros(F32, 250), 250, 251 if wrong else 250, 0)


@fault("out-of-bounds")
def load_before_the_start(wrong):
    _copy[(1,)](random(F32, 250), zeros(F32, 250), 250, 250, -1 if wrong else 0)


@triton.jit
def _look_up(table, indices, out, WRONG: tl.constexpr):
    at = tl.arange(0, 128)
    index = tl.load(indices + at)
    tl.store(out + at, tl.load(table + index, WRONG | (index < 100), other=0.0))


@fault("out-of-bounds")
def index_past_a_table(wrong):
    _look_up[(1,)](random(F32, 100), whole(I32, 128, low=0, high=110), zeros(F32, 128), wrong)


@triton.jit
def _count(values, bins, last):
    tl.atomic_add(bins + tl.minimum(tl.load(values + tl.arange(0, 128)), last), 1)


@fault("out-of-bounds")
def atomic_past_the_bins(wrong):
    _count[(1,)](whole(I32, 128, low=0, high=20), zeros(I32, 10), 10 if wrong else 9)


@triton.jit
def _product(a, b, out, k, WRONG: tl.constexpr):
    outer, total = tl.arange(0, 64), tl.zeros((64, 64), tl.float32)
    for start in range(0, k, 32):
        inner = start + tl.arange(0, 32)
        x = tl.load(a + outer[:, None] * k + inner, inner[None, :] < k, other=0.0)
        total = tl.dot(x, tl.load(b + inner[:, None] * 64 + outer, WRONG | (inner[:, None] < k), other=0.0), total)
    tl.store(out + outer[:, None] * 64 + outer, total)


@fault("out-of-bounds")
def async_copy_past_the_end(wrong):
    _product[(1,)](whole(F16, 64, 112), whole(F16, 112, 64), zeros(F32, 64, 64), 112, wrong)


@triton.jit
def _fill_tile(target):
    target.store([0, 0], tl.full((16, 32), 1, tl.float32))


@fault("out-of-bounds")
def tensor_map_larger_than_its_tensor(wrong):
    _fill_tile[(1,)](TensorDescriptor(zeros(F32, 12, 32), [16 if wrong else 12, 32], [32, 1], [16, 32]))


@triton.jit
def _fill_rows(out, stride, WRONG: tl.constexpr):
    row = tl.program_id(0) if WRONG else tl.program_id(0).to(tl.int64)
    tl.store(out + row * stride + tl.arange(0, 128), 1)


@fault("offset-overflow")
def offset_wraps(wrong):
    _fill_rows[(3,)](torch.empty(2**31 + 128, dtype=torch.int8, device="cuda"), 2**30, wrong)


@triton.jit
def _copy_from(a, out, start, WRONG: tl.constexpr):
    at = start + tl.arange(0, 512)
    if WRONG:
        at = tl.multiple_of(at, 16)
    tl.store(out + tl.arange(0, 512), tl.load(a + at))


@fault("misaligned")
def false_promise_of_alignment(wrong):
    _copy_from[(1,)](random(F32, 600), zeros(F32, 512), 3, wrong)


@triton.jit
def _accumulate(a, out):
    at = tl.arange(0, 256)
    tl.store(out + at, tl.load(out + at) + tl.load(a + at))


@fault("uninitialized")
def sum_into_empty(wrong):
    _accumulate[(1,)](random(F32, 256), torch.empty(256, device="cuda") if wrong else zeros(F32, 256))


@fault("uninitialized")
def tail_never_written(wrong):
    between = torch.empty(256, device="cuda")
    _copy[(1,)](random(F32, 256), between, 256, 250 if wrong else 256, 0)
    _accumulate[(1,)](between, zeros(F32, 256))


@gluon.jit
def _stages(a, out, written, read):
    at = gl.arange(0, 512, gl.BlockedLayout([4], [32], [4], [0]))
    stages = gl.allocate_shared_memory(gl.int32, [2, 512], ROW)
    stages.index(written).store(gl.load(a + at))
    gl.store(out + at, stages.index(read).load(at.type.layout))


@fault("out-of-bounds")
def stage_past_shared_memory(wrong):
    _stages[(1,)](random(I32, 512), zeros(I32, 512), *[5 if wrong else 0] * 2)


@fault("uninitialized")
def stage_never_written(wrong):
    _stages[(1,)](random(I32, 512), zeros(I32, 512), 0, 1 if wrong else 0)


@gluon.jit
def _exchange(a, out, TEXT: gl.constexpr, WARPS: gl.constexpr):
    """Gluon puts barriers between its own accesses to shared memory, so these are assembly."""
    at = gl.arange(0, 32 * WARPS, gl.BlockedLayout([1], [32], [WARPS], [0]))
    room = gl.allocate_shared_memory(gl.int32, [32 * WARPS], ROW, at)
    barrier()
    places = [at * 4, (32 * WARPS - 1 - at) * 4]
    x = gl.inline_asm_elementwise(TEXT, "=r,r,r,r", [gl.load(a + at)] + places, gl.int32, False, 1)
    barrier()
    gl.store(out + at, x + room.load(at.type.layout))


def exchange(first, between, second, warps=4):
    text = "{ .reg .b32 mine, other; mov.b32 mine, global_smem; add.s32 other, mine, $3; add.s32 mine, mine, $2; "
    text += f"{first}; {between} {second}; }}"
    _exchange[(1,)](random(I32, 32 * warps), zeros(I32, 32 * warps), text, warps, num_warps=warps)


WRITE, READ = "st.shared.b32 [mine], $1", "ld.shared.b32 $0, [other]"


@fault("race")
def shared_read_before_barrier(wrong):
    exchange(WRITE, "" if wrong else "bar.sync 0;", READ)


@fault("race")
def shared_overwritten_before_barrier(wrong):
    exchange(READ, "" if wrong else "bar.sync 0;", WRITE)


@fault("race")
def warp_barrier_between_warps(wrong):
    exchange(WRITE, "bar.warp.sync -1;" if wrong else "bar.sync 1, 128;", READ)


@fault("race")
def shared_read_relies_on_lockstep(wrong):
    exchange(WRITE, "" if wrong else "bar.warp.sync -1;", READ, warps=1)


@fault("race")
def shared_write_relies_on_lockstep(wrong):
    exchange(READ, "" if wrong else "bar.warp.sync -1;", WRITE, warps=1)


@triton.jit
def _some_lanes_wait(out, count):
    at = tl.arange(0, 32)
    text: tl.constexpr = "{ .reg .pred p; setp.lt.s32 p, $1, $2; @p bar.sync 0; mov.b32 $0, $1; }"
    tl.store(out + at, tl.inline_asm_elementwise(text, "=r,r,r", [at, count], tl.int32, False, 1))


@fault("barrier-divergence")
def barrier_for_half_a_warp(wrong):
    """The other lanes end, which releases the barrier."""
    _some_lanes_wait[(1,)](zeros(I32, 32), 16 if wrong else 32, num_warps=1)


@gluon.jit
def _two_copies(a, out, ALLOWED: gl.constexpr):
    at = gl.arange(0, 512, gl.BlockedLayout([4], [32], [4], [0]))
    stages = gl.allocate_shared_memory(gl.int32, [2, 512], ROW)
    for stage in gl.static_range(2):
        copy_in(stages.index(stage), a + stage * 512 + at)
        async_copy.commit_group()
    async_copy.wait_group(ALLOWED)
    gl.store(out + at, stages.index(1).load(at.type.layout))
    async_copy.wait_group(0)


@fault("missing-wait")
def wait_leaves_the_copy_in_flight(wrong):
    _two_copies[(1,)](random(I32, 1024), zeros(I32, 512), int(wrong))


@gluon.jit
def _read_tile(source, out, WRONG: gl.constexpr):
    tile = gl.allocate_shared_memory(gl.float16, [64, 64], TILE)
    ready = gl.allocate_shared_memory(gl.int64, [1], mbarrier.MBarrierLayout())
    mbarrier.init(ready, count=1)
    mbarrier.expect(ready, 64 * 64 * 2)
    load_tile(source, [0, 0], ready, tile)
    if not WRONG:
        mbarrier.wait(ready, 0)
    gl.store(out + tile_offsets(BLOCKED), tile.load(BLOCKED))
    mbarrier.wait(ready, 0)


@fault("missing-wait")
def tile_read_before_its_barrier(wrong):
    _read_tile[(1,)](tensor_map(random(F16, 64, 64)), zeros(F16, 64, 64), wrong)


@gluon.jit
def _write_tiles(a, target, FENCES: gl.constexpr, WAITS: gl.constexpr):
    tile = gl.allocate_shared_memory(gl.float16, [64, 64], TILE)
    for step in gl.static_range(2):
        tile.store(gl.load(a + step * 4096 + tile_offsets(BLOCKED)))
        if FENCES:
            hopper.fence_async_shared()
        store_tile(target, [step * 64, 0], tile)
        if WAITS:
            tma.store_wait(0)
    tma.store_wait(0)


@fault("race")
def no_proxy_fence(wrong):
    _write_tiles[(1,)](random(F16, 128, 64), tensor_map(zeros(F16, 128, 64)), not wrong, True)


@fault("missing-wait")
def tile_overwritten_while_it_is_stored(wrong):
    _write_tiles[(1,)](random(F16, 128, 64), tensor_map(zeros(F16, 128, 64)), True, not wrong)


@gluon.jit
def _square(a, out, WRONG: gl.constexpr):
    tile = gl.allocate_shared_memory(gl.float16, [64, 64], TILE, gl.load(a + tile_offsets(BLOCKED)))
    hopper.fence_async_shared()
    running = hopper.warpgroup_mma(tile, tile, gl.zeros([64, 64], gl.float32, ACCUMULATOR), is_async=True)
    if WRONG:
        tile.store(gl.load(a + 4096 + tile_offsets(BLOCKED)))
    total = hopper.warpgroup_mma_wait(0, deps=[running])
    if not WRONG:
        tile.store(gl.load(a + 4096 + tile_offsets(BLOCKED)))
    gl.store(out + tile_offsets(ACCUMULATOR), total + tile.load(ACCUMULATOR))


@fault("missing-wait")
def operand_overwritten_during_wgmma(wrong):
    _square[(1,)](random(F16, 128, 64), zeros(F32, 64, 64), wrong)


@triton.jit
def _sum_of_blocks(a, total, WRONG: tl.constexpr):
    part = tl.sum(tl.load(a + tl.program_id(0) * 128 + tl.arange(0, 128)), 0)
    if WRONG:
        tl.store(total, tl.load(total) + part)
    else:
        tl.atomic_add(total, part)


@fault("race")
def sum_without_an_atomic(wrong):
    _sum_of_blocks[(4,)](random(F32, 512), zeros(F32, 1), wrong)


@triton.jit
def _reverse(a, between, out, N: tl.constexpr, WRONG: tl.constexpr):
    at = tl.arange(0, N)
    tl.store(between + at, tl.load(a + at))
    if not WRONG:
        tl.debug_barrier()
    tl.store(out + at, tl.load(between + N - 1 - at))


@fault("race")
def global_read_before_barrier(wrong):
    _reverse[(1,)](random(F32, 128), zeros(F32, 128), zeros(F32, 128), 128, wrong)


@fault("race")
def global_read_relies_on_lockstep(wrong):
    _reverse[(1,)](random(F32, 32), zeros(F32, 32), zeros(F32, 32), 32, wrong, num_warps=1)


@triton.jit
def _last_one_sums(a, parts, arrived, out, ORDER: tl.constexpr, SCOPE: tl.constexpr):
    at = tl.arange(0, 128)
    tl.store(parts + tl.program_id(0) * 128 + at, tl.load(a + tl.program_id(0) * 128 + at))
    tl.debug_barrier()
    if tl.atomic_add(arrived, 1, sem=ORDER, scope=SCOPE) == 1:
        tl.store(out + at, tl.load(parts + at, volatile=True) + tl.load(parts + 128 + at, volatile=True))


def last_one_sums(order, scope):
    _last_one_sums[(2,)](random(F32, 256), zeros(F32, 256), zeros(I32, 1), zeros(F32, 128), order, scope)


@fault("race")
def ticket_without_acquire(wrong):
    last_one_sums("release" if wrong else "acq_rel", "gpu")


@fault("race")
def ticket_without_release(wrong):
    last_one_sums("acquire" if wrong else "acq_rel", "sys")


@fault("race")
def ticket_at_block_scope(wrong):
    last_one_sums("acq_rel", "cta" if wrong else "gpu")


if __name__ == "__main__":
    FAULTS[sys.argv[1]][1](sys.argv[2:] != ["twin"])
    torch.cuda.synchronize()

"""Loads, stores and atomics, and what Triton does through shared memory and shuffles."""

import torch
import triton
import triton.language as tl

from .inputs import operands, random, whole, zeros
from .registry import BITS, VALUES, Within, add, name_of, probe


@triton.jit
def _copy(a, out, n, N: tl.constexpr):
    at = tl.program_id(0) * N + tl.arange(0, N)
    tl.store(out + at, tl.load(a + at, at < n, other=7), at < n + 16)
    x = tl.load(a + at, at < n, other=0, cache_modifier=".cg")
    tl.store(out + 4 * N + at, x, at < n, cache_modifier=".cs")
    x = tl.load(a + at, at < n, other=0, eviction_policy="evict_last")
    tl.store(out + 8 * N + at, x, at < n, eviction_policy="evict_first")
    tl.store(out + 12 * N + at, tl.load(a + at, at < n, other=0, volatile=True), at < n)


def copy(dtype, count):
    out = zeros(dtype, 16 * 1024)
    _copy[(4,)](random(dtype, count), out, count, 1024)
    yield "all", out, BITS


for each in (torch.int8, torch.float16, torch.float32, torch.int64):
    add(f"copy_{name_of(each)}_in_vectors", copy, each, 2064)
    add(f"copy_{name_of(each)}_singly", copy, each, 2071)


@triton.jit
def _transpose(a, out, M: tl.constexpr, N: tl.constexpr):
    x = tl.load(a + tl.arange(0, M)[:, None] * N + tl.arange(0, N))
    tl.store(out + tl.arange(0, N)[:, None] * M + tl.arange(0, M), tl.trans(x))


def transpose(dtype, rows, columns, warps):
    out = zeros(dtype, columns, rows)
    _transpose[(1,)](random(dtype, rows, columns), out, rows, columns, num_warps=warps)
    yield "all", out, BITS


for each in (torch.int8, torch.float16, torch.float32, torch.float64):
    add(f"transpose_{name_of(each)}", transpose, each, 32, 64, 4)
    add(f"transpose_{name_of(each)}_in_a_warp", transpose, each, 16, 16, 1)


@triton.jit
def _reduce(a, out, M: tl.constexpr, N: tl.constexpr):
    x = tl.load(a + tl.arange(0, M)[:, None] * N + tl.arange(0, N))
    rows = (tl.sum(x, 1), tl.max(x, 1), tl.min(x, 1), tl.argmax(x, 1))
    for row in tl.static_range(4):
        tl.store(out + row * M + tl.arange(0, M), rows[row])
    tl.store(out + 4 * M + tl.arange(0, N), tl.sum(x, 0))
    tl.store(out + 4 * M + N + tl.arange(0, M)[:, None] * N + tl.arange(0, N), tl.cumsum(x, 1, reverse=M == 4))


def reduce(dtype, rows, columns):
    out = zeros(dtype, 4 * rows + columns + rows * columns)
    _reduce[(1,)](whole(dtype, rows, columns, low=0, high=9), out, rows, columns)
    yield "all", out, BITS


for each in (torch.int32, torch.uint32, torch.int64, torch.float16, torch.float32, torch.float64):
    add(f"reduce_{name_of(each)}", reduce, each, 4, 128)
add("reduce_short_rows", reduce, torch.float32, 64, 8)


@triton.jit
def _both(x, y):
    return x & y


@triton.jit
def _either(x, y):
    return x | y


@triton.jit
def _rearrange(a, out, N: tl.constexpr):
    at = tl.arange(0, N)
    x = tl.load(a + at)
    low, high = tl.split(tl.reshape(x, (N // 2, 2)))
    rows = (tl.sort(x), tl.flip(x, 0), tl.gather(x, x & (N - 1), 0), tl.interleave(high, low))
    for row in tl.static_range(4):
        tl.store(out + row * N + at, rows[row])
    tl.store(out + 4 * N + tl.arange(0, 32), tl.histogram(x & 31, 32))
    tl.store(out + 4 * N + 32, tl.xor_sum(x, 0) + tl.reduce(x | 0x555, 0, _both) + tl.reduce(x & 0x555, 0, _either))


def rearrange(warps):
    out = zeros(torch.int32, 4 * 128 + 33)
    _rearrange[(1,)](random(torch.int32, 128), out, 128, num_warps=warps)
    yield "all", out, BITS


add("rearrange", rearrange, 4)
add("rearrange_in_a_warp", rearrange, 1)


@triton.jit
def _softmax(a, out, n, N: tl.constexpr):
    at = tl.arange(0, N)
    x = tl.load(a + tl.program_id(0) * n + at, at < n, other=float("-inf"))
    e = tl.exp(x - tl.max(x, 0))
    tl.store(out + tl.program_id(0) * n + at, e / tl.sum(e, 0), at < n)


@probe
def softmax():
    out = zeros(torch.float32, 3, 333)
    _softmax[(3,)](random(torch.float32, 3, 333), out, 333, 512)
    yield "all", out, Within(8)


@triton.jit
def _atomics(memory, b, old, NAMES: tl.constexpr, N: tl.constexpr):
    at = tl.arange(0, N)
    x = tl.load(b + at)
    for row in tl.static_range(len(NAMES)):
        place = memory + row * N + at
        if NAMES[row] == "atomic_cas":
            tl.store(old + row * N + at, tl.atomic_cas(place, x, x + x))
        else:
            tl.store(old + row * N + at, getattr(tl, NAMES[row])(place, x, at < N - 16), at < N - 16)


def atomics(dtype, names):
    names = [f"atomic_{name}" for name in names.split()]
    x, y, _ = operands(dtype, 1024)
    memory, old = torch.stack([x.view(torch.uint8)] * len(names)).view(dtype), zeros(dtype, len(names), 1024)
    _atomics[(1,)](memory, y, old, tuple(map(tl.constexpr, names)), 1024)
    yield "old", old, BITS
    for name, row in zip(names, memory, strict=True):
        yield name, row, VALUES if dtype.is_floating_point else BITS


for each in (torch.int32, torch.uint32, torch.int64):
    add(f"atomics_{name_of(each)}", atomics, each, "add min max and or xor xchg cas")
add("atomics_float32", atomics, torch.float32, "add max min xchg")
add("atomics_float64", atomics, torch.float64, "add")
add("atomics_float16", atomics, torch.float16, "add")
add("atomics_bfloat16", atomics, torch.bfloat16, "add")


@triton.jit
def _count(a, bins, total, N: tl.constexpr):
    x = tl.load(a + tl.program_id(0) * N + tl.arange(0, N))
    tl.atomic_add(bins + (x & 15), 1, sem="relaxed")
    tl.atomic_max(total, tl.sum(x & 255, 0), sem="release", scope="sys")


@probe
def contended_atomics():
    bins, total = zeros(torch.int32, 16), zeros(torch.int32, 1)
    _count[(8,)](random(torch.int32, 8, 256), bins, total, 256)
    yield "bins", bins, BITS
    yield "total", total, BITS


@triton.jit
def _last_one_sums(a, parts, arrived, out, N: tl.constexpr):
    at = tl.arange(0, N)
    tl.store(parts + tl.program_id(0) * N + at, tl.load(a + tl.program_id(0) * N + at) * 3)
    tl.debug_barrier()
    if tl.atomic_add(arrived, 1) == 3:
        tl.store(out + at, tl.sum(tl.load(parts + tl.arange(0, 4)[:, None] * N + at), 0))


@probe
def last_one_sums():
    parts, arrived, out = zeros(torch.int32, 4, 256), zeros(torch.int32, 1), zeros(torch.int32, 256)
    _last_one_sums[(4,)](random(torch.int32, 4, 256), parts, arrived, out, 256)
    yield "all", out, BITS


@triton.jit
def _locked_sum(a, lock, out, N: tl.constexpr):
    at = tl.arange(0, N)
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    tl.store(out + at, tl.load(out + at) + tl.load(a + tl.program_id(0) * N + at))
    tl.debug_barrier()
    tl.atomic_xchg(lock, 0)


@probe
def locked_sum():
    out = zeros(torch.int32, 256)
    _locked_sum[(4,)](random(torch.int32, 4, 256), zeros(torch.int32, 1), out, 256)
    yield "all", out, BITS


@triton.jit
def _hand_over(a, between, flag, out, N: tl.constexpr):
    at = tl.arange(0, N)
    if tl.program_id(0) == 0:
        tl.store(between + at, tl.load(a + at))
        tl.debug_barrier()
        tl.atomic_store(flag, 1, sem="release")
    else:
        tl.atomic_poll(flag, 1, sem="acquire")
        tl.atomic_store(
            out + at, tl.load(between + N - 1 - at) + tl.atomic_load(a + at, at < 99, sem="relaxed"), at < 99
        )


def hand_over():
    out = zeros(torch.int32, 256)
    _hand_over[(2,)](random(torch.int32, 256), zeros(torch.int32, 256), zeros(torch.int32, 1), out, 256)
    yield "all", out, BITS


add("hand_over", hand_over, since="3.9")


@triton.jit(noinline=True)
def _pair(a, place):
    return tl.load(a + place), tl.atomic_add(a + 8 + place, 0, sem="acquire")


@triton.jit
def _call(a, out):
    x, y = _pair(a, tl.program_id(0))
    tl.store(out + tl.program_id(0), x - y)


@probe
def call_and_atomic_load():
    out = zeros(torch.int32, 8)
    _call[(8,)](random(torch.int32, 16), out)
    yield "all", out, BITS

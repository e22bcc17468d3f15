"""Causal flash attention in bf16 for gfx950, as work for the emulator's benchmarks. Heads have 128 dimensions.

K is the first operand of the first MFMA, so a lane's scores belong to one query, and feed the second MFMA as they are.
"""

import math
from dataclasses import dataclass

import flydsl.compiler as flyc
import flydsl.expr as fx
import torch

from kernels.common.device import Value, aligned, maximum, vector_of
from kernels.common.host import pointer

DIM, QUERIES, KEYS, THREADS = 128, 128, 64, 256
FRAGMENT, PIECE, WAVE = 16, 8, 64
SCALE = math.log2(math.e) / math.sqrt(DIM)
PER_QUERY = 2 + DIM // FRAGMENT
"""A query's running values: its largest score, the sum of its weights, and the fragments of its output."""


@dataclass(frozen=True)
class Thread:
    index: Value
    queries: list[Value]
    q: list[list[Value]]
    k: Value
    v: Value
    k_tile: Value
    v_tile: Value
    length: Value


def _read(source: Value, count: int = PIECE) -> Value:
    return aligned(source, 2 * count).load(vector_of(count, fx.BFloat16))


def _mfma(first: Value, second: Value, sums: Value) -> Value:
    return fx.Vector(fx.rocdl.mfma_f32_16x16x32_bf16(vector_of(4, fx.Float32), [first, second, sums]))


def _stage(thread: Thread, first_key: Value) -> None:
    for start in range(0, KEYS * DIM, THREADS * PIECE):
        place = thread.index * PIECE + start
        aligned(thread.k_tile + place, 16).store(_read(thread.k + (first_key * DIM + place)))
        aligned(thread.v_tile + place, 16).store(
            _read(thread.v + (place // KEYS * thread.length + first_key + place % KEYS))
        )


def _softmax(scores: list[Value], largest: Value, total: Value) -> tuple[list[Value], Value, Value, Value]:
    """The weights, the new largest score and sum, and the factor for what was summed before."""
    top = largest
    for score in scores:
        top = maximum(top, score)
    for distance in (16, 32):
        top = maximum(top, fx.shuffle_xor(top, distance, WAVE))
    weights, factor = [fx.exp2(score - top) for score in scores], fx.exp2(largest - top)
    return weights, top, sum(weights, total * factor), factor


def _attend(thread: Thread, first_key: Value, state: list[Value]) -> list[Value]:
    _stage(thread, first_key)
    fx.barrier()
    row, quarter = thread.index % FRAGMENT, thread.index % WAVE // FRAGMENT
    keys = [
        [_read(thread.k_tile + ((row + key) * DIM + quarter * PIECE + step)) for step in range(0, DIM, 32)]
        for key in range(0, KEYS, FRAGMENT)
    ]
    values = []
    for dim in range(0, DIM, FRAGMENT):
        parts = [_read(thread.v_tile + ((row + dim) * KEYS + quarter * 4 + key), 4) for key in range(0, KEYS, FRAGMENT)]
        values.append([low.shuffle(high, list(range(PIECE))) for low, high in (parts[:2], parts[2:])])
    updated = []
    for index, (query, q) in enumerate(zip(thread.queries, thread.q, strict=True)):
        largest, total, *outputs = state[index * PER_QUERY : (index + 1) * PER_QUERY]
        scores = []
        for fragment, k in enumerate(keys):
            sums = fx.Vector.filled(4, 0.0, fx.Float32)
            for k_piece, q_piece in zip(k, q, strict=True):
                sums = _mfma(k_piece, q_piece, sums)
            key = first_key + quarter * 4 + fragment * FRAGMENT
            scores += [(key + i <= query).select(sums[i] * SCALE, fx.Float32(-1e30)) for i in range(4)]
        weights, largest, total, factor = _softmax(scores, largest, total)
        halves = [fx.Vector.from_elements(weights[i : i + PIECE], fx.Float32).to(fx.BFloat16) for i in (0, PIECE)]
        updated += [largest, total]
        for output, v in zip(outputs, values, strict=True):
            updated.append(_mfma(v[1], halves[1], _mfma(v[0], halves[0], output * factor)))
    fx.barrier()
    return updated


def _finish(thread: Thread, out: Value, state: list[Value]) -> None:
    for index, query in enumerate(thread.queries):
        _, total, *outputs = state[index * PER_QUERY : (index + 1) * PER_QUERY]
        for distance in (16, 32):
            total = total + fx.shuffle_xor(total, distance, WAVE)
        row = out + (query * DIM + thread.index % WAVE // FRAGMENT * 4)
        for fragment, output in enumerate(outputs):
            aligned(row + fragment * FRAGMENT, 8).store((output / total).to(fx.BFloat16))


def _thread(q: Value, k: Value, v: Value, length: Value) -> Thread:
    index = fx.Uint32(fx.thread_idx.x)
    first = fx.Uint32(fx.block_idx.x) * QUERIES + index // WAVE * 2 * FRAGMENT + index % FRAGMENT
    queries, column = [first, first + FRAGMENT], index % WAVE // FRAGMENT * PIECE
    pieces = [[_read(q + (query * DIM + column + step)) for step in range(0, DIM, 32)] for query in queries]
    allocator = fx.SharedAllocator()
    k_tile, v_tile = (allocator.allocate(fx.Array[fx.BFloat16, KEYS * DIM, 16]).peek().ptr for _ in range(2))
    return Thread(index, queries, pieces, k, v, k_tile, v_tile, length)


@flyc.kernel(known_block_size=[THREADS, 1, 1])
def attention_kernel(q: fx.Pointer, k: fx.Pointer, v: fx.Pointer, out: fx.Pointer, length: fx.Int32) -> None:
    head = fx.Uint32(fx.block_idx.y) * fx.Uint32(length) * DIM
    thread = _thread(q + head, k + head, v + head, fx.Uint32(length))
    zeros = [fx.Vector.filled(4, 0.0, fx.Float32)] * (DIM // FRAGMENT)
    state = [fx.Float32(-1e30), fx.Float32(0.0), *zeros] * 2
    for tile in range((fx.Int32(fx.block_idx.x) + 1) * (QUERIES // KEYS)):
        state = _attend(thread, fx.Uint32(tile) * KEYS, state)
    _finish(thread, out + head, state)


@flyc.jit
def _launch(q: fx.Pointer, k: fx.Pointer, v: fx.Pointer, out: fx.Pointer, heads: fx.Int32, length: fx.Int32) -> None:
    attention_kernel(q, k, v, out, length).launch(grid=(length // QUERIES, heads, 1), block=(THREADS, 1, 1))


def attention(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, out: torch.Tensor) -> None:
    """`q`, `k` and `out` are [heads, length, 128], and `v` is [heads, 128, length]. 128 divides the length."""
    _launch(pointer(q), pointer(k), pointer(v), pointer(out), *q.shape[:2])

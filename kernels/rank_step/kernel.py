"""One rank's kernel. Workgroup i of every rank works on the same rows, and exchanges with those workgroups alone.

A flag holds the number of the last step that its workgroup published. The kernel takes the step from there and not
from the host, so a replayed graph moves on. A peer can be one step ahead, never two, so partials have two slots.

It uses no LDS: FlyDSL's allocator finds its kernel through a global, which is not safe while other threads trace.
"""

import functools
from typing import NamedTuple

import flydsl.compiler as flyc
import flydsl.expr as fx

from ..common import device
from ..common.device import Value, aligned, vector_of
from ..common.host import CompiledLauncher
from . import slots
from .spec import BLOCK_ROWS, LANES_PER_ROW, PIECE, RANKS, STEP_K, THREADS, Phase, Spec


class Shard(NamedTuple):
    x: Value
    weights: Value
    out: Value
    rows: Value
    k: Value


def _load_piece(pointer: Value) -> Value:
    return aligned(pointer, 16).load(vector_of(PIECE, pointer.element_type)).to(fx.Float32)


@flyc.jit
def _partial_sum(spec: Spec, shard: Shard, row: Value, lane: Value) -> Value:
    weights = shard.weights + fx.Int64(row) * shard.k
    sums = fx.Vector.filled(PIECE, 0.0, fx.Float32)
    for start in range(0, shard.k, STEP_K):
        column = lane * PIECE + fx.Uint32(start)
        sums = sums + _load_piece(weights + column) * _load_piece(shard.x + column)
    return device.butterfly_sum(sums.reduce("add"), LANES_PER_ROW, spec.wave_size)


@flyc.jit
def _wait_for(flag: Value, step: Value, max_polls: Value) -> None:
    # A peer that is not there yet is exactly one step behind, which also holds when the count wraps.
    previous = step - 1
    seen, polls = device.load_relaxed(flag), fx.Int32(0)
    while (seen == previous) & (polls < max_polls):
        device.pause()
        seen = device.load_relaxed(flag)
        polls = polls + 1
    if seen == previous:
        slots.count_timeout()
    device.acquire_fence()


def _sum_ranks(partials: Value, rows: Value, row: Value) -> Value:
    # The same order on every rank, so that they agree to the bit.
    total = partials[row]
    for rank in range(1, RANKS):
        total = total + partials[rank * rows + row]
    return total


@flyc.jit
def _step(spec: Spec, shard: Shard, partials: Value, flags: Value, max_polls: Value) -> None:
    slots.stamp(Phase.STARTED)
    thread = fx.Uint32(fx.thread_idx.x)
    lane, row = thread % LANES_PER_ROW, fx.block_idx.x * BLOCK_ROWS + fx.Int32(thread // LANES_PER_ROW)
    block_flags = flags + fx.block_idx.x * RANKS
    step = device.load_relaxed(block_flags + spec.rank) + 1
    slot = partials + (step & 1) * RANKS * shard.rows

    partial = _partial_sum(spec, shard, row, lane)
    if lane == 0:
        fx.ptr_store(partial, slot + (spec.rank * shard.rows + row))
    fx.barrier()
    if thread == 0:
        device.release_fence()
        device.store_relaxed(block_flags + spec.rank, step)
    slots.stamp(Phase.PUBLISHED)

    if (thread < RANKS) & (thread != spec.rank):
        _wait_for(block_flags + thread, step, max_polls)
    fx.barrier()
    if lane == 0:
        fx.ptr_store(_sum_ranks(slot, shard.rows, row).to(shard.out.element_type), shard.out + row)
    slots.stamp(Phase.SUMMED)


@flyc.jit
def _write_stamp(stamps: Value, phase: Phase) -> None:
    if fx.thread_idx.x == 0:
        device.store_relaxed(stamps + fx.block_idx.x, fx.Int32(int(phase)))


def _traced_step(spec: Spec, shard: Shard, mailbox: list[Value], max_polls: Value) -> None:
    partials, flags, timeouts, stamps = mailbox
    with slots.tracing(timeouts, functools.partial(_write_stamp, stamps)):
        _step(spec, shard, partials, flags, max_polls)


@functools.cache
def build(spec: Spec) -> CompiledLauncher:
    """The launcher for one rank. With no rows it launches a kernel that does nothing."""

    @flyc.kernel(name=spec.name, known_block_size=[THREADS, 1, 1])
    def step(
        x: fx.Pointer,
        weights: fx.Pointer,
        out: fx.Pointer,
        partials: fx.Pointer,
        flags: fx.Pointer,
        timeouts: fx.Pointer,
        stamps: fx.Pointer,
        rows: fx.Int32,
        k: fx.Int32,
        max_polls: fx.Int32,
    ) -> None:
        if rows > 0:
            _traced_step(spec, Shard(x, weights, out, rows, k), [partials, flags, timeouts, stamps], max_polls)

    @flyc.jit
    def launch_step(
        _variant: fx.Constexpr[str],
        x: fx.Pointer,
        weights: fx.Pointer,
        out: fx.Pointer,
        partials: fx.Pointer,
        flags: fx.Pointer,
        timeouts: fx.Pointer,
        stamps: fx.Pointer,
        rows: fx.Int32,
        k: fx.Int32,
        max_polls: fx.Int32,
        stream: fx.Stream,
    ) -> None:
        step(x, weights, out, partials, flags, timeouts, stamps, rows, k, max_polls).launch(
            grid=(device.maximum(rows // BLOCK_ROWS, fx.Int32(1)), 1, 1), block=(THREADS, 1, 1), stream=stream
        )

    return CompiledLauncher(launch_step, spec.name)

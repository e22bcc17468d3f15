"""A finding leads to the user's own lines, and uses the source's names."""

import linecache

import flydsl.compiler as flyc
import flydsl.expr as fx
import pytest
import torch

import irguard
from irguard.findings import LaunchError
from tests.sanitizers.twins.common import put, shared


@fx.struct
class Tiles:
    first: fx.Array[fx.Int32, 128, 16]
    second: fx.Array[fx.Int32, 128, 16]


def findings_of(kernel, grid=1, block=64):
    @flyc.jit
    def launch(a: fx.Tensor, b: fx.Tensor):
        kernel(fx.get_iter(a), fx.get_iter(b)).launch(grid=(grid, 1, 1), block=(block, 1, 1))

    with pytest.raises(LaunchError) as caught, irguard.emulate("gfx942"):
        launch(*(torch.zeros(128, dtype=torch.int32, device="cuda") for _ in range(2)))
    return [*caught.value.earlier, caught.value.finding]


def marks(stack):
    return [linecache.getline(*frame).rpartition("# ")[2].strip() for frame in stack]


def descend(depth, pointer, value):
    if depth:
        return descend(depth - 1, pointer, value)  # again
    return put(pointer, 1 << 28, value)  # bottom


def test_a_fault_has_every_call_and_no_if_or_loop():
    @flyc.kernel
    def kernel(counts: fx.Pointer, totals: fx.Pointer):
        for step in range((counts + 0).load() + 1):
            if fx.block_idx.x == 0:
                descend(6, totals, fx.Int32(step))  # kernel

    (finding,) = findings_of(kernel)
    assert marks(finding.stack) == ["put", "bottom", *["again"] * 6, "kernel"]
    assert (finding.file, finding.line) == finding.stack[0]
    assert finding.message.startswith("store to `totals` (")


def test_two_races_through_one_helper_are_two_findings():
    @flyc.kernel
    def kernel(counts: fx.Pointer, totals: fx.Pointer):
        if fx.thread_idx.x == 0:
            put(counts, 0, fx.Int32(fx.block_idx.x))  # counts
            put(totals, 0, fx.Int32(fx.block_idx.x))  # totals

    for finding, name in zip(findings_of(kernel, grid=2), ("counts", "totals"), strict=True):
        assert marks(finding.stack) == marks(finding.other_stack) == ["put", name]
        assert f"`{name}`" in finding.message


def test_lds_arrays_have_their_names_and_count_bytes_from_their_own_start():
    @flyc.kernel
    def kernel(counts: fx.Pointer, totals: fx.Pointer):
        allocator = fx.SharedAllocator()
        thread, spare = fx.Int32(fx.thread_idx.x), shared(allocator, fx.Int32, 128)
        tiles = allocator.allocate(Tiles).peek()
        for array in (spare, tiles.first.ptr, tiles.second.ptr):
            put(array, thread, thread)  # write
        put(counts, thread, (spare + (thread ^ 64)).load())  # spare
        put(counts, thread, (tiles.first.ptr + (thread ^ 64)).load())  # first
        put(totals, thread, (tiles.second.ptr + (thread ^ 64)).load())  # second

    for finding, name in zip(findings_of(kernel, block=128), ("spare", "first", "second"), strict=True):
        assert (marks(finding.stack), marks(finding.other_stack)) == ([name], ["put", "write"])
        assert f"LDS array `{name}` (512 bytes)\nworkgroup (0, 0, 0), wave 0, byte 256:" in finding.message

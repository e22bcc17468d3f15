"""Views and assumptions in Triton kernels. `test_on_the_card.py` runs this file in a Python that has Triton."""

import inspect

import pytest
import torch
import triton
import triton.language as tl

from irguard.frontends.triton import assumptions
from tests.existing.cards import found

ARCH = "gfx942"
STORE, LOAD = ("out-of-bounds", "store to"), ("out-of-bounds", "load from")
FALSE = ("undefined-value", "the condition")


def some(*shape):
    return torch.randn(shape, device="cuda")


@triton.jit
def rows(x, out, x_pitch, out_pitch, loaded, stored, B: tl.constexpr):
    row, at = tl.program_id(0), tl.arange(0, B)
    value = tl.load(x + row * x_pitch + at, at < loaded, 0)
    tl.store(out + row * out_pitch + at, 2 * value, at < stored)


@triton.jit
def fill_in_rounds(out, n, B: tl.constexpr):
    for start in range(0, n, B):
        tl.store(out + start + tl.arange(0, B), 1.0)


@triton.jit
def packed(q, out, pitch, apart, D: tl.constexpr):
    at = tl.program_id(0) * pitch + tl.arange(0, 32)
    mask = tl.arange(0, 32) < D
    total = tl.load(q + at, mask) + tl.load(q + at + apart, mask) + tl.load(q + at + 2 * D, mask)
    tl.store(out + tl.program_id(0) * D + tl.arange(0, 32), total, mask)


@triton.jit
def lengths(starts, out, further: tl.constexpr):
    i = tl.program_id(0)
    tl.store(out + i, tl.load(starts + i + further) - tl.load(starts + i))


def select(tensor):
    return tensor.view(3, 100)[0]


@pytest.mark.parametrize("part", [lambda x: x.chunk(3)[0], lambda x: x[100:200], select], ids=["chunk", "slice", "row"])
def test_a_store_into_the_neighbour(card, part):
    rows[(1,)](some(128), part(some(300)), 0, 0, 100, 100, 128)
    assert found(card) == []
    rows[(1,)](some(128), part(some(300)), 0, 0, 100, 101, 128)
    fill_in_rounds[(1,)](part(some(300)), 100, 128)
    assert found(card) == [STORE, STORE]


def test_a_block_that_is_twice_as_long_as_its_row(card):
    q, _, _ = some(3, 64)
    rows[(1,)](some(128), q, 0, 0, 128, 128, 128)
    assert found(card) == [STORE]


def test_the_gaps_between_rows(card):
    x, out = some(4, 256)[:, 64:124], some(4, 256)[:, :60]
    rows[(4,)](x, out, 256, 256, 64, 60, 64)
    assert found(card) == [] and torch.equal(out, 2 * x)  # what was read from the gaps was dropped
    rows[(4,)](x, some(4, 64), 256, 64, 61, 64, 64)
    rows[(4,)](some(4, 64), out, 64, 256, 64, 61, 64)
    assert found(card) == [LOAD, STORE]


def test_a_kernel_that_takes_a_view_to_be_contiguous(card):
    rows[(8,)](some(8, 3, 20)[:, 0], some(8, 20), 20, 20, 20, 20, 32)
    assert found(card) == [LOAD]


def test_a_repeat_with_a_narrower_view_is_checked(card):
    x, out = some(128), some(256)
    for view in (out[:128], out[:128], out[:100]):
        assert found(card) == []
        rows[(1,)](x, view, 0, 0, 128, 128, 128)
    assert (found(card), card.log.repeats) == ([STORE], 1)


def test_a_view_that_is_only_a_base_pointer(card):
    qkv, out = some(8, 60).view(8, 3, 20), some(8, 20)
    packed[(8,)](qkv[:, 0], out, *qkv.stride()[:2], 20)
    torch.testing.assert_close(out, qkv.sum(1))
    x = some(8, 20)
    for first in (x[0], x[:, 0], x[0, 0]):
        rows[(8,)](first, out.zero_()[0], 20, 20, 20, 20, 32)
        assert torch.equal(out, 2 * x)
    assert found(card) == []


def test_a_reshape_is_no_indexing(card):
    x = some(8, 128)
    x[0].sum()
    for view in (x.view(-1)[:512], some(2, 4, 128).view(-1, 128)[:4]):
        card.open_log()
        rows[(5,)](some(5, 128), view, 128, 128, 128, 128, 128)
        assert found(card) == [STORE]
    assert "if this is padding, pass the whole buffer" in card.log.findings[0].message


@pytest.mark.parametrize(
    "part",
    [lambda x: x[:6, 0], lambda x: x[:, 0][:6], lambda x: x.unbind(1)[0][:6].detach(), lambda x: x[0, :19]],
    ids=["column", "sliced-later", "unbound", "row"],
)
def test_a_base_pointer_keeps_its_own_sizes(card, part):
    first = part(some(8, 20))
    height, width = (8, 19) if len(first) == 19 else (6, 20)
    rows[(height,)](some(8, 20), first, 20, 20, width, width, 32)
    assert found(card) == []
    rows[(8,)](some(8, 20), first, 20, 20, 20, 20, 32)
    assert found(card) == [STORE]


@triton.jit
def fill_column(out, pitch, B: tl.constexpr):
    tl.store(out + tl.arange(0, B) * pitch, 1.0)


def test_a_block_that_is_longer_than_its_column(card):
    fill_column[(1,)](some(1024, 6)[:1000, 0], 6, 1024)
    assert found(card) == [STORE]


@triton.jit
def fill_tiles(out, pitch, height, width, WIDTH: tl.constexpr):
    row, column = tl.program_id(0) * 16 + tl.arange(0, 16)[:, None], tl.arange(0, 64)[None, :]
    for start in range(0, WIDTH or width, 64):
        tl.store(out + row * pitch + start + column, 1.0, (row < height) & (column < (WIDTH or width) - start))


@triton.jit
def fill_flat(out, N: tl.constexpr):
    at = tl.program_id(0) * 256 + tl.arange(0, 256)
    tl.store(out + at, 1.0, at < N)


def test_a_slice_that_is_masked_by_its_padded_size(card):
    rows[(4,)](some(4, 112)[:, :100], some(4, 112)[:, :100], 112, 112, 112, 112, 128)
    fill_tiles[(2,)](some(32, 112)[:20, :100], 112, 32, 112, 0)
    fill_flat[(4,)](some(1008)[:1000], 1008)
    assert found(card) == []


@pytest.mark.parametrize(
    "launch",
    [
        lambda: rows[(4,)](some(4, 128), some(4, 112)[:, :100], 128, 112, 128, 101, 128),
        lambda: rows[(4,)](some(4, 128), some(4, 128)[:, :64], 128, 128, 128, 128, 128),
        lambda: fill_tiles[(7,)](some(112, 112)[:, :100], 112, 112, 0, 104),
        lambda: fill_in_rounds[(1,)](some(128)[:100], 100, 128),
    ],
    ids=["another size", "a half", "the size of another dimension", "no mask"],
)
def test_padding_that_the_kernel_was_not_told_of(card, launch):
    launch()
    assert found(card) == [STORE]


def test_two_views_at_one_address(card):
    x = some(4, 64)
    rows[(1,)](x[0, :8], x.flatten()[:100], 0, 0, 8, 100, 128)
    rows[(1,)](x[0, :8], x, 0, 0, 8, 128, 128)
    assert found(card) == []
    rows[(1,)](x[0, :8], x.flatten()[:100], 0, 0, 8, 128, 128)
    assert found(card) == [STORE]


def test_the_offset_after_the_last(card):
    offsets, out = torch.tensor([0, 2, 5, 9, 10], device="cuda"), torch.zeros(4, dtype=torch.int64, device="cuda")
    lengths[(4,)](offsets[:-1], out, 1)
    assert (out.tolist(), found(card)) == ([2, 3, 4, 1], [])
    lengths[(3,)](offsets[:-2], out, 2)
    assert found(card) == [LOAD]


@triton.jit
def at_least(n, least: tl.constexpr):
    tl.assume(n >= least)


@triton.jit
def assuming(x, n, least: tl.constexpr, groups: tl.constexpr):
    at_least(n, least)
    tl.assume(tl.program_id(0) < groups)
    tl.atomic_add(x + tl.program_id(0), 1.0)


@triton.jit
def assuming_of_memory(counts, is_stored: tl.constexpr):
    if is_stored:
        tl.store(counts, tl.load(counts) + 1)
        tl.debug_barrier()
    tl.assume(tl.load(counts) > 0)


def line_of(function, text):
    lines, first = inspect.getsourcelines(function.fn)
    return first + next(place for place, line in enumerate(lines) if text in line)


def test_each_false_assumption_is_found_at_its_line(card):
    x = torch.zeros(4, device="cuda")
    for _ in range(2):
        assuming[(4,)](x, 100, 100, 4)
    assert (found(card), x.tolist()) == ([], [2] * 4)
    assuming[(4,)](x, 100, 101, 4)
    assuming[(4,)](x, 100, 100, 3)
    assert found(card) == [FALSE, FALSE]
    called, direct = card.log.findings
    assert [frame.line for frame in called.stack] == [line_of(at_least, "assume"), line_of(assuming, "at_least")]
    assert direct.line == line_of(assuming, "assume(") and "workgroup (3, 0, 0)" in direct.message


def test_an_assumption_that_held_is_tested_for_other_arguments(card):
    for n, findings in ((100, []), (99, [FALSE])):
        assuming[(4,)](some(4), n, 100, 4)
        assert found(card) == findings


def test_an_assumption_sees_what_the_launch_has_stored(card):
    counts = torch.zeros(1, dtype=torch.int32, device="cuda")
    assuming_of_memory[(1,)](counts, True, num_warps=1)
    assuming_of_memory[(1,)](counts, False)
    assert (found(card), counts.item()) == ([], 1)
    assuming_of_memory[(1,)](counts.zero_(), False)
    assert found(card) == [FALSE]


def test_a_kernel_that_assumes_nothing_is_compiled_once(card, monkeypatch):
    monkeypatch.setattr(assumptions, "compile_variant", None)
    fill_in_rounds[(1,)](out := some(64), 64, 64)
    assert out.sum() == 64

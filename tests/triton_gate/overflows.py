"""`offset-overflow` in Triton kernels. `test_overflows.py` runs this file in a Python that has Triton."""

import contextlib
import os
import runpy

import pytest
import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice

from irguard import LaunchError, Unsupported
from irguard.frontends.triton import unoptimised
from tests.triton_gate.random_offsets import ELEMENTS, GROUPS, LANES, random_kernel

ARCH = "gfx950"
WRAP = "offset-overflow"
BACKWARD_LOOPS = {
    "from the last": "for k in range(blocks):\n        at = (blocks - 1 - k) * 32 + lane",
    "one less": "for k in range(blocks):\n        at = (blocks - k - 1) * 32 + lane",
    "from one": "for k in range(1, blocks + 1):\n        at = (blocks - k) * 32 + lane",
    "a block less": "for k in range(blocks):\n        at = (blocks - k) * 32 - 32 + lane",
    "down to 0": "for k in range(blocks - 1, -1, -1):\n        at = k * 32 + lane",
    "down to 1": "for k in range(blocks, 0, -1):\n        at = (k - 1) * 32 + lane",
    "by elements": "for start in range((blocks - 1) * 32, -1, -32):\n        at = start + lane",
    "while": "while blocks > 0:\n        blocks -= 1\n        at = blocks * 32 + lane",
    "carried": "at = blocks * 32 + lane\n    for _ in range(blocks):\n        at -= 32",
    "complement": "for k in range(blocks):\n        at = ((blocks + ~k) << 5) + lane",
    "lanes too": "for k in range(blocks):\n        at = (blocks - k) * 32 - 1 - lane",
}
COPY = """import triton
import triton.language as tl

@triton.jit(do_not_specialize=["n"])
def kernel(x, out, n):
    blocks, lane = tl.cdiv(n, 32), tl.arange(0, 32)
    {}
        tl.store(out + at, tl.load(x + at, at < n), at < n)
"""


def kinds(card):
    return [finding.kind.value for finding in card.log.findings]


def kernel_of(source, folder):
    (folder / "kernel.py").write_text(source)
    return runpy.run_path(str(folder / "kernel.py"))["kernel"]


@pytest.mark.parametrize("way", BACKWARD_LOOPS)
def test_a_backward_loop(card, tmp_path, way):
    x, out = torch.randn(300, device="cuda"), torch.empty(300, device="cuda")
    kernel_of(COPY.format(BACKWARD_LOOPS[way]), tmp_path)[(1,)](x, out, 300)
    assert kinds(card) == [] and torch.equal(x, out)


def test_a_row_before_in_64_bits(card):
    @triton.jit(do_not_specialize=["count"])
    def last_row(table, out, sums, count):
        pid = tl.program_id(0).to(tl.int64)
        first, half, column = pid // 2 * count, pid % 2 * 64, tl.arange(0, 64)
        if count > 0:
            tl.store(out + column, tl.load(table + (first + (min(count, 64) - 1)) * 128 + half + column))
            tl.store(sums, first + half)  # a second use keeps the sum in 64 bits

    table, out = torch.randn(256, 128, device="cuda"), torch.empty(64, device="cuda")
    last_row[(1,)](table, out, torch.empty(1, dtype=torch.int64, device="cuda"), 40)
    assert kinds(card) == [] and torch.equal(out, table[39, :64])


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 20))))
def test_random_arithmetic_is_clean_until_a_wrap_is_planted(card, tmp_path, seed):
    made = random_kernel(seed)
    launch = kernel_of(made.source, tmp_path)[(GROUPS,)]
    x = torch.arange(ELEMENTS, dtype=torch.int32, device="cuda")
    out = torch.empty(GROUPS, LANES, dtype=torch.int32, device="cuda")
    launch(x, out, *made.scalars, 0, num_warps=1)
    assert kinds(card) == [] and out.tolist() == made.sums.tolist(), made.source
    for far in made.wrapping_far:
        card.open_log()
        with contextlib.suppress(LaunchError):
            launch(x, out, *made.scalars, far, num_warps=1)
        assert WRAP in kinds(card) and "could not be run" not in card.log.findings[0].message, (far, made.source)


@triton.jit(do_not_specialize=["row"])
def add_to_row_before(x, row):
    at = (row - 1) * 64 + tl.arange(0, 64)
    tl.store(x + at, tl.load(x + at) + 1)


@pytest.mark.parametrize(
    ("row", "expected"), [(2, []), (2 + 2**26, [WRAP]), (2 - 2**26, [WRAP]), (3, ["out-of-bounds"])]
)
def test_the_finding_is_that_of_the_source_and_the_kernel_acts_once(card, row, expected):
    x = torch.zeros(2, 64, device="cuda")
    add_to_row_before[(1,)](x, row)
    assert sorted(set(kinds(card))) == expected
    assert x.sum(1).tolist() == [0, 0 if row == 3 else 64]
    if WRAP in expected:
        assert f"{row - 1} * 64 wrapped in i32" in card.log.findings[0].message


def test_an_access_far_outside_is_no_wrap_unless_the_source_wraps(card):
    x = card.allocate(2**31)
    for row, kind in ((-(2**20), "out-of-bounds"), (2**25 + 2, WRAP)):
        card.open_log()
        with pytest.raises(LaunchError):
            add_to_row_before[(1,)](x, row)
        assert kinds(card) == [kind]


@pytest.mark.parametrize(("first", "expected"), [(1, []), (1 + 2**26, [WRAP])])
def test_the_second_run_starts_from_the_memory_that_the_first_had(card, first, expected):
    @triton.jit
    def take_turn(next_row, out, other):
        row = tl.atomic_xchg(next_row, other)
        tl.store(out + ((row - 1) * 64 + tl.arange(0, 64)), 1)

    other = 2 + 2**26 - first
    next_row = torch.tensor([first], dtype=torch.int32, device="cuda")
    take_turn[(1,)](next_row, torch.empty(64, device="cuda"), other, num_warps=1)
    assert kinds(card) == expected and next_row.item() == other


@pytest.mark.parametrize(("is_wide", "expected"), [(True, []), (False, [WRAP])])
def test_a_tensor_of_over_4_gib(card, is_wide, expected):
    @triton.jit(do_not_specialize=["part", "blocks"])
    def fill_backwards(x, part, blocks, IS_WIDE: tl.constexpr):
        start = (part.to(tl.int64) if IS_WIDE else part) * 2**20
        for k in range(blocks):
            tl.store(x + start + ((blocks - 1 - k) * 64 + tl.arange(0, 64)), 1)

    x = card.allocate(9 * 2**30)
    for part in (0, 4096):
        fill_backwards[(1,)](x, part, 3, is_wide)
    assert kinds(card) == expected and x[2**32 : 2**32 + 256].sum() == 192 * is_wide


def test_the_device_library_runs_unoptimised(card):
    @triton.jit(do_not_specialize=["row"])
    def functions(x, row):
        at = (row - 1) * 64 + tl.arange(0, 64)
        v = tl.load(x + at) * tl.num_programs(0)
        tl.device_assert(v >= 0, "negative")
        tl.device_print("v", v)
        tl.store(x + at, libdevice.tanh(v) + libdevice.pow(v, v) + libdevice.sin(v) + tl.erf(v) + libdevice.log1p(v))

    functions[(1,)](torch.rand(64, device="cuda"), 1 + 2**26, debug=True, sanitize_overflow=False, num_warps=1)
    assert {finding.kind.value for finding in card.log.findings} == {WRAP}
    assert all(f"{2**26} * 64 wrapped" in it.message and "could not" not in it.message for it in card.log.findings)


def test_a_suspicion_stands_if_the_source_cannot_be_run(card, monkeypatch):
    def refuse(program):
        raise Unsupported("some instruction")

    monkeypatch.setattr(unoptimised._variants, "of", refuse)
    add_to_row_before[(1,)](torch.zeros(2, 64, device="cuda"), 2 + 2**27)
    assert set(kinds(card)) == {WRAP}
    assert "the IR before it could not be run: some instruction" in card.log.findings[0].message


@triton.jit
def gather(pool, pages, out, layer, layer_pitch, pitch, IS_WIDE: tl.constexpr):
    page, column = tl.load(pages + tl.program_id(0)), tl.arange(0, 64)
    start = pool + tl.cast(layer, tl.int64) * layer_pitch + (page.to(tl.int64) if IS_WIDE else page) * pitch
    tl.store(out + tl.program_id(0) * 64 + column, tl.load(start + column))


@pytest.mark.parametrize(
    ("part", "is_wide", "first"),
    [
        (lambda x: x.view(1, 12, -1), False, 8),
        (lambda x: x.view(1, 12, -1)[:, :9, :64], False, 8),
        (lambda x: x.view(1, 12, -1)[:, :9, :64], True, None),
        (lambda x: x.view(1, 12, -1)[:, :8, :64], False, None),
        (lambda x: x.view(2, 6, -1), False, None),
        (lambda x: x.view(1, 2, -1), False, None),
    ],
    ids=["whole", "strided", "in 64 bits", "a shorter span", "layers in 64 bits", "no page starts so late"],
)
def test_a_pool_is_judged_by_its_span_whichever_pages_are_read(card, part, is_wide, first):
    pool = part(card.allocate(3 * 2**30))
    pages, out = torch.tensor([1, 0], dtype=torch.int32, device="cuda"), torch.empty(2, 64, device="cuda")
    gather[(2,)](pool, pages, out, 0, pool.stride(0), pool.stride(1), is_wide)
    assert kinds(card) == ([WRAP] if first else [])
    if first:
        assert "`pool` is indexed by data" in card.log.findings[0].message
        assert f"an index of {first} or more" in card.log.findings[0].message

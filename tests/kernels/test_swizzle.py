"""scale_swizzle's layout, host checks, and what it does with counts that the host cannot see."""

import itertools

import pytest
import torch

import irguard
from kernels.scale_swizzle import Spec, scale_swizzle, swizzled_bytes
from kernels.scale_swizzle.reference import scale_swizzle_reference
from tests.kernels.launches import launches, refusal, shifted


def arguments(counts=(3, 130), columns=8, rows=None):
    rows = sum(counts) if rows is None else rows
    return {
        "scales": torch.randint(1, 256, (rows, columns), dtype=torch.uint8, generator=torch.Generator().manual_seed(0)),
        "row_counts": torch.tensor(counts, dtype=torch.int32),
        "out": torch.zeros(swizzled_bytes(rows, columns, len(counts)), dtype=torch.uint8),
    }


def test_the_reference_puts_each_scale_where_transformer_engine_does():
    tensors = arguments(counts=[200], columns=7)
    scale_swizzle_reference(**tensors)
    expected = torch.zeros(2 * 2 * 512, dtype=torch.uint8)
    row, column = torch.meshgrid(torch.arange(200), torch.arange(7), indexing="ij")
    tile = row // 128 * 2 + column // 4
    expected[tile * 512 + row % 32 * 16 + row % 128 // 32 * 4 + column % 4] = tensors["scales"]
    assert torch.equal(tensors["out"], expected)


@pytest.mark.parametrize("rows", [0, 1, 2, 3, 129, 130, 131, 259])
def test_swizzled_bytes_is_the_worst_that_three_experts_can_need(rows):
    splits = ((a, b - a, rows - b) for a, b in itertools.combinations_with_replacement(range(rows + 1), 2))
    worst = max(sum(-(-count // 128) for count in split) for split in splits)
    assert swizzled_bytes(rows, 5, 3) == worst * 2 * 512


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("scales", lambda t: t.flatten(), "it must be [rows, K / 32]"),
        ("scales", lambda t: t.to(torch.int8), "it must be torch.uint8"),
        ("scales", lambda t: t[:, :4], "it must be contiguous"),
        ("row_counts", lambda t: t.long(), "it must be torch.int32"),
        ("out", lambda t: t[:-1], "out has 3071 bytes"),
        ("out", lambda t: shifted(t, 4), "it must be 16-byte aligned"),
        ("workgroups", lambda _: 0, "it takes at least one"),
    ],
)
def test_a_wrong_argument_is_refused(name, change, message):
    tensors = arguments()
    tensors[name] = change(tensors.get(name))
    assert message in refusal(lambda: scale_swizzle(**tensors))


def test_an_illegal_spec_names_the_rule():
    with pytest.raises(ValueError, match="written for gfx942, gfx950, gfx1201"):
        Spec("gfx1250", 4)
    with pytest.raises(ValueError, match="1 or 4 bytes"):
        Spec("gfx950", 2)


def test_dwords_are_loaded_only_when_every_row_starts_on_one():
    aligned = arguments()
    variants = aligned, arguments(columns=7), aligned | {"scales": shifted(aligned["scales"])}
    kernels = [launch.kernel for launch in launches(lambda: [scale_swizzle(**tensors) for tensors in variants])]
    assert kernels == ["scale_swizzle_b32", "scale_swizzle_b8", "scale_swizzle_b8"]


def test_the_grid_is_at_most_one_workgroup_for_each_compute_unit():
    [launch] = launches(lambda: scale_swizzle(**arguments(counts=[1] * 300)))
    assert launch.grid == (256, 1, 1)


def test_no_rows_launch_nothing():
    assert launches(lambda: scale_swizzle(**arguments(counts=[0, 0]))) == []


def test_counts_that_are_negative_or_overrun_the_scales_stay_within_the_tensors():
    tensors = arguments(counts=[-7, 100, 500], rows=120)
    with irguard.emulate("gfx950", sanitize=True):
        scale_swizzle(**tensors)
    expected = arguments(counts=[0, 100, 20])
    scale_swizzle_reference(**expected)
    assert torch.equal(tensors["out"], expected["out"])

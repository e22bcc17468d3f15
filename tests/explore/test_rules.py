"""Sizes, indices and the search for a boundary, as plain functions."""

import pytest
import torch

import irguard
from irguard import Case, Indices, Input, Size
from irguard.explore import large
from irguard.explore.sizes import last_where


@pytest.mark.parametrize("step", [1, 3, 64])
def test_a_boundary_is_found_exactly_and_quickly(step):
    for boundary in (0, 1, 2, 127, 128, 349_525, 2**31 - 2):
        asked = []
        found = last_where(lambda n, b=boundary, a=asked: a.append(n) or n <= b * step, 0, (2**31 - 1) * step, step)
        assert found == boundary * step and len(asked) <= 31


def test_the_sides_of_a_limit_stay_in_range():
    assert Size(1, 100).around(64) == [63, 64, 65]
    assert Size(1, 70, multiple_of=12).around(64) == [60]


@pytest.mark.parametrize("bad", [(5, 4), (-1, 4), (1, 4, 0), (1, 3, 4), (1, 4e6)])
def test_a_size_that_is_no_range_is_refused(bad):
    with pytest.raises((ValueError, TypeError), match="Size"):
        Size(*bad)


def test_a_size_must_be_a_parameter():
    with pytest.raises(ValueError, match="`row`, which is no parameter"):

        @irguard.suite(archs=["gfx950"], sizes={"row": Size(1, 2)})
        def misspelled(rows=1): ...


def bound(indices, pool):
    return Case("c", {"table": indices, "pool": Input((pool, 2), torch.float32)}, print).args["table"]


@pytest.mark.parametrize("idle", [None, -1, 0])
@pytest.mark.parametrize("unique", [False, True])
@pytest.mark.parametrize(("count", "pool"), [(1, 2), (5, 5), (40, 1 << 30)])
def test_indices_are_valid_and_hold_the_last(count, pool, unique, idle):
    spec = bound(Indices(count, torch.int32, into="pool", idle=idle, unique=unique), pool)
    drawn = spec.init(spec.shape, torch.Generator().manual_seed(0)).tolist()
    live = [index for index in drawn if index != idle]
    assert len(drawn) == count and min(live) >= 0 and max(live) == pool - 1
    assert not unique or len({*live}) == len(live)
    assert (idle in drawn) == (idle is not None and count >= 3)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"into": "poll"}, "no tensor"),
        ({"into": "pool", "axis": 2}, "2 axes"),
        ({"into": "pool", "unique": True}, "only 3"),
    ],
)
def test_indices_that_cannot_be_made_are_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        bound(Indices(4, torch.int32, **options), 3)


def test_large_floats_are_not_computed_and_large_integers_are_not_made_up():
    with large.skipping_arithmetic():
        assert torch.randn(1 << 18, 1 << 16).t().contiguous().shape == (1 << 16, 1 << 18)
        assert torch.arange(3).tolist() == [0, 1, 2]
        with pytest.raises(large.TooMuchData):
            torch.arange(1 << 34)

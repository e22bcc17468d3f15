"""Instructions that make one value of a whole wave's."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from irguard.findings import LaunchError
from tests.instructions.support import LANE, THREADS, call, rng, words

X = words()
FLOATS = rng.integers(-50, 50, THREADS).astype(np.float32)
MASKS = {"all": LANE >= 0, "some": LANE % 3 == 1}
REDUCTIONS = [
    ("add", X, np.add),
    ("sub", X, np.add),
    ("min", X.view("i4"), np.minimum),
    ("max", X.view("i4"), np.maximum),
    ("umin", X, np.minimum),
    ("umax", X, np.maximum),
    ("and", X | 0x0FF0FFF0, np.bitwise_and),
    ("or", X & 0x0FF0FFF0, np.bitwise_or),
    ("xor", X, np.bitwise_xor),
    ("fadd", FLOATS, np.add),
    ("fsub", FLOATS, np.add),
    ("fmin", FLOATS, np.minimum),
    ("fmax", FLOATS, np.maximum),
]


@pytest.mark.parametrize("mask", MASKS)
@pytest.mark.parametrize(("name", "x", "function"), REDUCTIONS, ids=[name for name, _, _ in REDUCTIONS])
def test_only_active_lanes_take_part(name, x, function, mask):
    active, type = MASKS[mask], "float" if name[0] == "f" else "i32"
    want = function.reduce(x[active].reshape(2, -1), axis=1, dtype=x.dtype)
    got = call(f"wave.reduce.{name}.{type[0]}32", type, (type, x), "i32 0", dtype=x.dtype, active=active)
    assert_array_equal(got[active], (-want if "sub" in name else want).repeat(active.sum() // 2))


def test_a_value_that_all_lanes_share_counts_once_for_each():
    assert call("wave.reduce.add.i64", "i64", "i64 3", "i32 0", dtype="u8", active=LANE < 5)[0] == 15
    assert call("wave.reduce.add.i32", "i32", "i32 3", "i32 0", arch="gfx1201")[0] == 96


def test_a_nan_loses_to_a_number():
    x = np.where(LANE == 0, np.nan, LANE).astype(np.float32)
    assert call("wave.reduce.fmin.f32", "float", ("float", x), "i32 0", dtype="f4")[0] == 1


@pytest.mark.parametrize(
    ("name", "predicate", "lanes"),
    [("icmp", 32, 0b010), ("icmp", 36, 0b000), ("icmp", 40, 0b001), ("fcmp", 2, 0b100), ("fcmp", 10, 0b101)],
)
def test_a_comparison_gives_a_mask_of_the_active_lanes(name, predicate, lanes):
    """The predicates are eq, ult, slt, ogt and ugt. Lane 0 holds -1, which as a float is a NaN."""
    type, x = "i32" if name == "icmp" else "float", np.resize(np.int32([-1, 0, 2**30]), THREADS)
    zero = "i32 0" if name == "icmp" else "float 0.0"
    got = call(f"{name}.i64.{type[0]}32", "i64", (type, x), zero, f"i32 {predicate}", dtype="u8", active=LANE < 3)
    assert got[0] == lanes


def test_permlane64_leaves_a_wave_of_32_as_it_is():
    assert_array_equal(call("permlane64.i32", "i32", ("i32", X), arch="gfx1100"), X)
    with pytest.raises(LaunchError, match="gfx950, with waves of 64, cannot run"):
        call("permlane64.i32", "i32", ("i32", X))


@pytest.mark.parametrize(
    ("name", "bits", "mask", "want"),
    [("wqm", 32, 0x80300101, 0xF0F00F0F), ("wqm", 64, 2**62 + 2, 15 * 2**60 + 15), ("quadmask", 32, 0x80300101, 0xA5)],
)
def test_masks_by_groups_of_four(name, bits, mask, want):
    assert call(f"s.{name}.i{bits}", f"i{bits}", f"i{bits} {mask}", dtype=f"u{bits // 8}")[0] == want

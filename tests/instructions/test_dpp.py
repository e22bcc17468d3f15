import numpy as np
import pytest
from numpy.testing import assert_array_equal

from irguard.findings import Unsupported
from tests.instructions.support import LANE, THREADS, call, from_lanes, wave_size, words

OLD, X = words(), words()
ROW = list(range(16))


def in_each_row(row):
    return [None if i is None else start + i for start in range(0, 64, 16) for i in row]


EVERYWHERE = {
    0x1B: in_each_row([3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12]),
    0xF5: in_each_row([1, 1, 3, 3, 5, 5, 7, 7, 9, 9, 11, 11, 13, 13, 15, 15]),
    **{0x100 + n: in_each_row(ROW[n:] + [None] * n) for n in range(1, 16)},
    **{0x110 + n: in_each_row([None] * n + ROW[:-n]) for n in range(1, 16)},
    **{0x120 + n: in_each_row(ROW[-n:] + ROW[:-n]) for n in range(1, 16)},
    0x140: in_each_row(ROW[::-1]),
    0x141: in_each_row(ROW[7::-1] + ROW[:7:-1]),
    **{0x150 + n: in_each_row([n] * 16) for n in range(16)},
}
CDNA = {
    0x130: [*range(1, 64), None],
    0x134: [*range(1, 64), 0],
    0x138: [None, *range(63)],
    0x13C: [63, *range(63)],
    0x142: ROW + [15] * 16 + [31] * 16 + [47] * 16,
    0x143: [*range(32)] + [31] * 32,
}
RDNA = {0x160 + n: in_each_row([i ^ n for i in ROW]) for n in range(16)}


def dpp(control, rows=15, banks=15, zero_fill=False, **options):
    modifiers = f"i32 {control}", f"i32 {rows}", f"i32 {banks}", f"i1 {str(zero_fill).lower()}"
    return call("update.dpp.i32", "i32", ("i32", OLD), ("i32", X), *modifiers, **options)


@pytest.mark.parametrize(("arch", "controls"), [("gfx942", EVERYWHERE | CDNA), ("gfx1201", EVERYWHERE | RDNA)])
def test_every_control(arch, controls):
    size = wave_size(arch)
    for control, sources in controls.items():
        want = [OLD[t] if sources[t % size] is None else X[t - t % size + sources[t % size]] for t in range(THREADS)]
        assert_array_equal(dpp(control, arch=arch), want, err_msg=hex(control))


@pytest.mark.parametrize("zero_fill", [False, True])
def test_masks_keep_the_old_value_and_bound_control_gives_zero(zero_fill):
    active = LANE != 20
    written = np.isin(LANE // 16, (1, 2)) & np.isin(LANE % 16 // 4, (0, 1, 3))
    no_source = (LANE % 16 == 0) | (LANE == 21)
    want = np.where(written, np.where(no_source, 0 if zero_fill else OLD, np.roll(X, 1)), OLD)
    assert_array_equal(dpp(0x111, 0b0110, 0b1011, zero_fill, active=active), want * active)


@pytest.mark.parametrize(("control", "arch"), [(0x100, "gfx942"), (0x161, "gfx942"), (0x142, "gfx1100")])
def test_a_control_that_the_target_lacks_is_refused(control, arch):
    with pytest.raises(Unsupported):
        dpp(control, arch=arch)


def test_dpp8():
    got = call("mov.dpp8.i32", "i32", ("i32", X), f"i32 {0o01234477}", arch="gfx1100")
    assert_array_equal(got, from_lanes(X, [7, 7, 4, 4, 3, 2, 1, 0], 8))

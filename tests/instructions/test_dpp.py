import numpy as np
import pytest
from numpy.testing import assert_array_equal

from irguard.findings import LaunchError
from tests.instructions.amd_tables import dpp_sources
from tests.instructions.support import LANE, THREADS, call, from_lanes, wave_size, words

OLD, X = words(), words()


def dpp(control, rows=15, banks=15, zero_fill=False, **options):
    modifiers = f"i32 {control}", f"i32 {rows}", f"i32 {banks}", f"i1 {str(zero_fill).lower()}"
    return call("update.dpp.i32", "i32", ("i32", OLD), ("i32", X), *modifiers, **options)


@pytest.mark.parametrize("arch", ["gfx942", "gfx1201"])
def test_every_control(arch):
    size = wave_size(arch)
    for control, sources in dpp_sources(arch).items():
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
def test_a_control_that_the_target_lacks_is_the_kernels_error(control, arch):
    with pytest.raises(LaunchError, match=r"error: .*\n.*no DPP control"):
        dpp(control, arch=arch)


def test_dpp8():
    got = call("mov.dpp8.i32", "i32", ("i32", X), f"i32 {0o01234477}", arch="gfx1100")
    assert_array_equal(got, from_lanes(X, [7, 7, 4, 4, 3, 2, 1, 0], 8))

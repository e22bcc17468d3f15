import numpy as np
import pytest
from numpy.testing import assert_array_equal

from irguard.findings import LaunchError, Unsupported
from tests.instructions.amd_tables import dpp_sources
from tests.instructions.support import (
    LANE,
    THREADS,
    call,
    evaluate,
    execute,
    from_lanes,
    lds,
    unwritten,
    wave_size,
    words,
)

X, Y, OLD = words(), words(), words()
SOME = np.arange(THREADS) % 5 > 1


def test_readfirstlane_takes_the_first_active_lane_of_each_wave():
    assert_array_equal(call("readfirstlane.i32", "i32", ("i32", X)), np.repeat(X[[0, 64]], 64))
    some = call("readfirstlane.i32", "i32", ("i32", X), active=np.repeat([3, 40], 64) <= LANE)
    assert_array_equal(some[[3, 63, 104, 127]], X[[3, 3, 104, 104]])


def test_readlane_and_writelane():
    lanes = np.repeat(np.uint32([7, 64 + 50]), 64)
    assert_array_equal(call("readlane.i32", "i32", ("i32", X), ("i32", lanes)), np.repeat(X[[7, 114]], 64))
    written = call("writelane.i32", "i32", "i32 9", "i32 5", ("i32", X))
    assert_array_equal(written, np.where(LANE == 5, 9, X))


def test_readlane_of_an_inactive_lane_is_refused():
    with pytest.raises(Unsupported, match="inactive lane"):
        call("readlane.i32", "i32", ("i32", X), "i32 0", active=LANE > 0)


@pytest.mark.parametrize(("arch", "size"), [("gfx942", 64), ("gfx1201", 32)])
def test_bpermute_ignores_high_bits_and_reads_zero_from_inactive_lanes(arch, size):
    got = call("ds.bpermute", "i32", ("i32", Y), ("i32", X), arch=arch, active=SOME)
    assert_array_equal(got, from_lanes(X * SOME, Y // 4 % size, size) * SOME)


def test_permute_lets_the_highest_sender_win():
    want = np.zeros(THREADS, np.uint32)
    for thread in np.flatnonzero(SOME):
        want[thread // 64 * 64 + Y[thread] // 4 % 64] = X[thread]
    assert_array_equal(call("ds.permute", "i32", ("i32", Y), ("i32", X), active=SOME), want * SOME)


@pytest.mark.parametrize(
    ("pattern", "first_half"),
    [
        (0x401F, [*range(16, 32), *range(16)]),  # swizzle(SWAP, 16)
        (0x1C1F, [8 * group + 7 - i for group in range(4) for i in range(8)]),  # swizzle(REVERSE, 8)
        (0x0078, [3] * 8 + [11] * 8 + [19] * 8 + [27] * 8),  # swizzle(BROADCAST, 8, 3)
        (0x80C9, [4 * quad + i for quad in range(8) for i in (1, 2, 0, 3)]),  # swizzle(QUAD_PERM, 1, 2, 0, 3)
    ],
)
def test_swizzle(pattern, first_half):
    assert_array_equal(call("ds.swizzle", "i32", ("i32", X), f"i32 {pattern}"), from_lanes(X, first_half, 32))


@pytest.mark.parametrize("pattern", [0xC020, 0xE000])
def test_rotate_and_fft_swizzles_are_refused(pattern):
    with pytest.raises(Unsupported, match="quad modes"):
        call("ds.swizzle", "i32", ("i32", X), f"i32 {pattern}")


@pytest.mark.parametrize("row", [16, 32])
def test_permlane_swap(row):
    body = f"""%s = call {{ i32, i32 }} @llvm.amdgcn.permlane{row}.swap(i32 %a, i32 %b, i1 false, i1 true)
        %x = extractvalue {{ i32, i32 }} %s, 0
        %y = extractvalue {{ i32, i32 }} %s, 1
        %v = insertelement <2 x i32> poison, i32 %x, i32 0
        %r = insertelement <2 x i32> %v, i32 %y, i32 1"""
    first, second = X.copy(), Y.copy()
    for start in range(0, THREADS, 2 * row):
        even, odd = slice(start, start + row), slice(start + row, start + 2 * row)
        first[odd], second[even] = Y[even], X[odd]
    assert_array_equal(evaluate(body, "<2 x i32>", ("i32", X), ("i32", Y), count=2).T, [first, second])
    with pytest.raises(LaunchError, match=r"error: gfx942.* cannot run"):
        evaluate(body, "<2 x i32>", ("i32", X), ("i32", Y), count=2, arch="gfx942")


@pytest.mark.parametrize(("name", "rows"), [("permlane16", (0, 16)), ("permlanex16", (16, 0))])
@pytest.mark.parametrize("zero_fill", [False, True])
def test_permlane16(name, rows, zero_fill):
    source = [row + i for row in rows for i in (1, 2, 3, 4, 5, 6, 7, 0, 15, 15, 9, 9, 8, 8, 3, 2)]
    flags = "i1 false", f"i1 {str(zero_fill).lower()}"
    selectors = f"i32 {0x07654321}", f"i32 {0x238899FF}"
    got = call(f"{name}.i32", "i32", ("i32", Y), ("i32", X), *selectors, *flags, arch="gfx1100", active=SOME)
    want = np.where(from_lanes(SOME, source, 32), from_lanes(X, source, 32), 0 if zero_fill else Y)
    assert_array_equal(got, want * SOME)


@pytest.mark.parametrize(("arch", "size"), [("gfx950", 64), ("gfx1100", 32)])
def test_ballot_counts_only_active_lanes(arch, size):
    body = f"%c = trunc i32 %a to i1\n%r = call i{size} @llvm.amdgcn.ballot.i{size}(i1 %c)"
    got = evaluate(body, f"i{size}", ("i32", X), dtype=f"u{size // 8}", arch=arch, active=SOME)
    votes = np.packbits((X & 1 == 1) & SOME, bitorder="little").view(got.dtype)
    assert_array_equal(got, np.repeat(votes, size) * SOME)


def test_inverse_ballot():
    body = f"%c = call i1 @llvm.amdgcn.inverse.ballot.i64(i64 {1 << 40 | 2})\n%r = zext i1 %c to i32"
    assert_array_equal(evaluate(body, "i32"), np.isin(LANE, (1, 40)))


def test_mbcnt_counts_the_mask_below_the_lane():
    body = """%low = call i32 @llvm.amdgcn.mbcnt.lo(i32 %a, i32 100)
        %r = call i32 @llvm.amdgcn.mbcnt.hi(i32 %b, i32 %low)"""
    want = [100 + ((int(y) << 32 | int(x)) % 2 ** int(n)).bit_count() for x, y, n in zip(X, Y, LANE, strict=True)]
    assert_array_equal(evaluate(body, "i32", ("i32", X), ("i32", Y)), want)


@pytest.mark.parametrize(("lane", "findings"), [(3, ["uninitialized"]), (4, [])])
def test_undefined_data_moves_with_its_lane(lane, findings):
    body = f"""{unwritten("junk", "i32")}
        %third = icmp eq i32 %thread, 3
        %x = select i1 %third, i32 %junk, i32 %a
        %r = call i32 @llvm.amdgcn.ds.bpermute(i32 {4 * lane}, i32 %x)"""
    assert execute(body, "i32", ("i32", X), prologue=lds(16))[1] == findings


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

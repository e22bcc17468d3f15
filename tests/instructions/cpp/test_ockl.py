import numpy as np
import pytest
from numpy.testing import assert_array_equal

from irguard.emulator import printing
from irguard.findings import Kind, LaunchError
from tests.emulator.harness import run
from tests.emulator.sources import kernel
from tests.instructions.support import LANE, THREADS, call, evaluate, execute, lds, words

THREAD = np.arange(THREADS)
X, Y = words(), words()


@pytest.mark.parametrize(
    ("name", "want"),
    [
        ("num_groups", [3] * 6),
        ("local_size", [2] * 6),
        ("global_size", [6] * 6),
        ("group_id", [0, 0, 1, 1, 2, 2]),
        ("local_id", [0, 1] * 3),
    ],
)
def test_it_describes_the_launch(name, want):
    out = np.zeros(6, np.uint64)
    body = f"""%i = call i64 @__ockl_get_global_id(i32 1)
        %x = call i64 @__ockl_get_{name}(i32 1)
        %at = getelementptr i64, gptr %out, i64 %i
        store i64 %x, gptr %at, align 8"""
    run(kernel("gptr %out", body), out, grid=(1, 3, 1), block=(1, 2, 1))
    assert out.tolist() == want


def as_signed(x, bits):
    return (x + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("mul24_u32", lambda x, y: x % 2**24 * (y % 2**24)),
        ("mul24_i32", lambda x, y: as_signed(x, 24) * as_signed(y, 24)),
        ("mul_hi_u32", lambda x, y: x * y >> 32),
        ("mul_hi_i32", lambda x, y: as_signed(x, 32) * as_signed(y, 32) >> 32),
    ],
)
def test_products(name, function):
    want = [function(x, y) % 2**32 for x, y in zip(X.tolist(), Y.tolist(), strict=True)]
    assert call(f"__ockl_{name}", "i32", ("i32", X), ("i32", Y)).tolist() == want


def test_distances_and_dot_products():
    distance = call("__ockl_sadd_u32", "i32", ("i32", X), ("i32", Y), "i32 7")
    assert_array_equal(distance, (abs(X.astype(int) - Y) + 7) % 2**32)
    dots = call("__ockl_sdot4", "i32", ("i32", X), ("i32", Y), "i32 7", "i1 false", dtype="i4")
    assert_array_equal(dots, (X.view("i1").astype(int) * Y.view("i1")).reshape(-1, 4).sum(axis=1) + 7)


def test_zeros_are_counted_in_zero_too():
    operand = "i64", np.resize(np.uint64([0, 1, 2**40]), THREADS)
    assert call("__ockl_clz_u64", "i64", operand, dtype="u8")[:3].tolist() == [64, 63, 23]
    assert call("__ockl_ctz_u64", "i64", operand, dtype="u8")[:3].tolist() == [64, 0, 40]


def test_a_lanes_place_among_all_and_among_the_active():
    odd = LANE % 2 == 1
    assert_array_equal(call("__ockl_lane_u32", "i32", active=odd), LANE * odd)
    assert_array_equal(call("__ockl_activelane_u32", "i32", active=odd), LANE // 2 * odd)
    assert_array_equal(call("__ockl_activelane_u32", "i32"), LANE)


@pytest.mark.parametrize(("name", "votes", "want"), [("all", THREAD != 70, [1, 0]), ("any", THREAD == 70, [0, 1])])
def test_only_active_lanes_vote(name, votes, want):
    operand = "i32", np.uint32(votes) * 2
    assert call(f"__ockl_wf{name}_i32", "i32", operand)[::64].tolist() == want
    assert call(f"__ockl_wf{name}_i32", "i32", operand, active=THREAD != 70)[::64].tolist() == [want[0]] * 2


@pytest.mark.parametrize(
    ("name", "dtype", "function"),
    [("min_i32", "i4", np.min), ("min_u32", "u4", np.min), ("max_f32", "f4", np.max), ("add_f32", "f4", np.sum)],
)
def test_a_wave_is_reduced(name, dtype, function):
    type, x = "float" if dtype == "f4" else "i32", (THREAD - 30).astype(dtype)
    got = call(f"__ockl_wfred_{name}", type, (type, x), dtype=dtype)
    assert_array_equal(got, function(x.reshape(2, 64), axis=1).repeat(64))


@pytest.mark.parametrize(("name", "function"), [("add", np.add), ("and", np.bitwise_and), ("or", np.bitwise_or)])
def test_a_workgroup_is_reduced_twice_over_with_no_race(name, function):
    first, second = np.uint32(THREAD % 7 | 8), np.uint32(THREAD == 100) << 4 | 32
    body = f"""%x = call i32 @__ockl_wgred_{name}_i32(i32 %a)
        %y = call i32 @__ockl_wgred_{name}_i32(i32 %b)
        %r = add i32 %x, %y"""
    got = evaluate(body, "i32", ("i32", first), ("i32", second), prologue=f"declare i32 @__ockl_wgred_{name}_i32(i32)")
    assert_array_equal(got, function.reduce(first) + function.reduce(second))


@pytest.mark.parametrize(("between", "findings"), [("call i32 @__ockl_wgred_or_i32(i32 0)", False), ("", True)])
def test_reducing_a_workgroup_is_a_barrier(between, findings):
    body = f"""%mine = getelementptr i32, ptr addrspace(3) @lds, i32 %thread
        store i32 %thread, ptr addrspace(3) %mine, align 4
        {between}
        %r = load i32, ptr addrspace(3) @lds, align 4"""
    assert (
        "race" in execute(body, "i32", prologue=f"{lds(512)}\ndeclare i32 @__ockl_wgred_or_i32(i32)")[1]
    ) == findings


def test_each_active_lane_prints_its_own_line(capsys):
    texts = """@format = private addrspace(4) constant [13 x i8] c"%d %s %.1f\\0A\\00\\00"
@word = private addrspace(4) constant [3 x i8] c"of\\00"
declare i64 @__ockl_printf_begin(i64)"""
    pointer = "ptr addrspacecast (ptr addrspace(4) @{} to ptr)"
    string = "call i64 @__ockl_printf_append_string_n(i64 %d, " + pointer + ", i64 {}, i32 0)"
    numbers = "call i64 @__ockl_printf_append_args(i64 %d, i32 1, i64 {}" + ", i64 0" * 6 + ", i32 {})"
    body = f"""%d = call i64 @__ockl_printf_begin(i64 0)
        {string.format("format", 12)}
        %negative = sub i32 0, %thread
        %wide = zext i32 %negative to i64
        {numbers.format("%wide", 0)}
        {string.format("word", 3)}
        {numbers.format(np.float64(2.5).view("u8"), 1)}
        %r = add i32 0, 0"""
    evaluate(body, "i32", prologue=texts, active=np.isin(THREAD, (3, 70)))
    assert capsys.readouterr().out == "-3 of 2.5\n-70 of 2.5\n"


@pytest.mark.parametrize(
    ("template", "values", "want"),
    [
        ("%5u|%-3d|%lld", [2**32 - 1, 7, 2**64 - 2], "4294967295|7  |-2"),
        ("%#x %hhd %c %p 100%%", [255, 255, 65, 4096], "0xff -1 A 0x1000 100%"),
        ("%*d %.*s", [4, 1, 2, "word"], "   1 wo"),
    ],
)
def test_formats(template, values, want):
    assert printing.formatted(template, values) == want


def test_a_failed_assertion_names_its_lane():
    body = "call void @__assert_fail()\n%r = add i32 0, 0"
    evaluate(body, "i32", active=THREAD < 0)
    with pytest.raises(LaunchError, match=r"(?s)assertion.*wave 1, lane 6") as raised:
        evaluate(body, "i32", active=THREAD == 70)
    assert raised.value.finding.kind is Kind.ERROR

import numpy as np
import pytest

from irguard.kernel.decoded import load_kernel
from irguard.model import target_for
from irguard.sanitizers.overflow.wraps import has_wrapping_constants
from tests.emulator.harness import Bench, run
from tests.emulator.sources import kernel, kinds

GEP = "%p = at i32 %x, %i\nstore i32 1, gptr %p"
BUFFER = """%d = descriptor %x, 4294967295
    %o = mul i32 %i, 4
    call void @llvm.amdgcn.raw.ptr.buffer.store.i32(i32 1, rsrc %d, i32 %o, i32 0, i32 0)"""
# %w is %tid, but only because it wrapped.
WRAP = "%big = mul i32 %n, %n\n%w = add i32 %big, %tid"
PICK = "%is = icmp sgt i32 %n, 1\n%pick = select i1 %is"


def findings_of(body):
    return run(kernel("gptr %x, i32 %n", body), np.zeros(1024, np.int32), 65536)


@pytest.mark.parametrize("use", [GEP, BUFFER])
@pytest.mark.parametrize(
    ("lines", "wraps"),
    [
        ("%i = add i32 %w, 1", True),
        ("%i = sdiv i32 %w, 4", True),
        ("%i = and i32 %w, -4", True),
        ("%i = or i32 %w, 64", True),
        ("%i = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %w)", True),
        ("%l = sext i32 %n to i64\n%m = mul i64 %l, %l\n%i = trunc i64 %m to i32", True),
        ("%s = shl i32 %n, 16\n%i = add i32 %s, %tid", True),
        ("%i = sub i32 %w, %big", False),
        ("%never = icmp eq i32 %n, 0\n%i = select i1 %never, i32 %w, i32 %tid", False),
        ("%below = sub i32 %tid, %n\n%i = add i32 %below, %n", False),
        # Hashes and random numbers.
        ("%h = mul i32 %tid, -1640531535\n%i = lshr i32 %h, 22", False),
        ("%h = mul i32 %tid, 1664525\n%g = mul i32 %h, 1664525\n%i = urem i32 %g, 1000", False),
        ("%h = mul i32 %w, 16777619\n%s = lshr i32 %h, 7\n%g = xor i32 %h, %s\n%i = and i32 %g, 1023", False),
        (
            "%h = mul i32 %tid, 747796405\n%z = zext i32 %h to i64\n%m = mul i64 %z, 1000\n"
            "%t = lshr i64 %m, 32\n%i = trunc i64 %t to i32",
            False,
        ),
    ],
)
def test_a_wrap_that_lands_in_bounds(lines, wraps, use):
    assert kinds(findings_of(f"{WRAP}\n{lines}\n{use}")) == ["offset-overflow"] * wraps


@pytest.mark.parametrize("sentinel", [0x7FFFFFFF, -1])
def test_a_sentinel_that_the_descriptor_clips(sentinel):
    assert findings_of(f"%ok = icmp ult i32 %tid, 9\n%i = select i1 %ok, i32 %tid, i32 {sentinel}\n{BUFFER}") == []


def test_a_pointer_that_is_split_in_halves_and_joined_again():
    body = """%a = ptrtoint gptr %x to i64
        %low = trunc i64 %a to i32
        %top = lshr i64 %a, 32
        %l = zext i32 %low to i64
        %h = shl i64 %top, 32
        %b = add i64 %h, %l
        %p = inttoptr i64 %b to gptr
        store i32 1, gptr %p"""
    assert findings_of(body) == []


@pytest.mark.parametrize(("kept", "expected"), [(32, []), (33, ["offset-overflow"])])
def test_a_wrapped_load_counts_only_if_it_is_used_even_by_way_of_lds(kept, expected):
    body = f"""{WRAP}
        %padding = icmp uge i32 %tid, 32
        %i = select i1 %padding, i32 %w, i32 %tid
        %p = at i32 %x, %i
        %v = load i32, gptr %p
        %own = at i32 @lds, %tid
        store i32 %v, lptr %own
        %u = load i32, lptr %own
        %real = icmp ult i32 %tid, {kept}
        %r = select i1 %real, i32 %u, i32 0
        %to = at i32 %x, %tid
        store i32 %r, gptr %to"""
    findings = findings_of(body)
    assert kinds(findings) == expected
    assert all(
        finding.line == 6 and "65536 * 65536 wrapped in i32 at k.py:1" in finding.message for finding in findings
    )


NARROWED = "%wide = zext i32 %tid to i64\n%far = add i64 %wide, 4294967296\n%i = trunc i64 %far to i32"
# Lane r wraps in round r, so the second round takes the place of lane 0's operands.
EACH_IN_ITS_ROUND = """br label %loop
    loop:
    %round = phi i32 [0, %entry], [%next, %loop]
    %sum = phi i32 [%tid, %entry], [%i, %loop]
    %mine = icmp eq i32 %tid, %round
    %factor = select i1 %mine, i32 %n, i32 0
    %big = mul i32 %factor, %n
    %i = or i32 %sum, %big
    %next = add i32 %round, 1
    %more = icmp ult i32 %next, 2
    br i1 %more, label %loop, label %end
    end:"""


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (NARROWED, "the conversion of 4294967296 to 32 bits wrapped in i32 at k.py:3"),
        (EACH_IN_ITS_ROUND, "a multiply wrapped in i32 at k.py:7, in an earlier round"),
    ],
)
def test_an_overflow_names_the_operation_that_wrapped(body, words):
    (finding,) = findings_of(f"{body}\n{GEP}")
    assert words in finding.message


def test_a_pointer_is_held_to_its_own_tensor_even_if_it_lands_in_another():
    bench, x, y = Bench(), np.zeros(4, np.int32), np.zeros(4, np.int32)
    distance = bench.buffer(y).ctypes.data - bench.buffer(x).ctypes.data
    text = kernel("gptr %x, gptr %y, i64 %far", "%p = getelementptr i8, gptr %x, i64 %far\nstore i32 1, gptr %p")
    (finding,) = bench.run(bench.launch(text, x, y, distance))
    assert (finding.kind.value, finding.message.splitlines()[0]) == ("out-of-bounds", "store to `arg1` (int32)")


def test_a_pointer_that_was_read_from_a_table_is_held_to_the_tensor_that_it_is_in():
    bench, x = Bench(), np.zeros(60, np.int32)
    table = np.array([bench.buffer(x).ctypes.data], np.uint64)
    text = kernel("gptr %table", f"%x = load gptr, gptr %table\n%i = add i32 %tid, 0\n{GEP}")
    assert bench.run(bench.launch(text, table, block=60)) == []
    assert kinds(bench.run(bench.launch(text, table, block=61))) == ["out-of-bounds"]


def test_a_write_to_a_guard_band_is_reported_and_happens():
    bench, x = Bench(), np.zeros(63, np.int32)
    assert kinds(bench.run(bench.launch(kernel("gptr %x", f"%i = add i32 %tid, 0\n{GEP}"), x))) == ["out-of-bounds"]
    assert np.lib.stride_tricks.as_strided(bench.buffer(x), (64,))[63] == 1


@pytest.mark.parametrize(("align", "expected"), [(4, []), (8, ["misaligned"])])
def test_alignment_in_lds(align, expected):
    assert kinds(findings_of(f"%p = at i32 @lds, 1\nstore i64 0, lptr %p, align {align}")) == expected


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("%row = add i32 %n, 2097151\n%i = shl i32 %row, 11", True),
        ("%row = add i32 %n, -1\n%i = shl i32 %row, 11", False),
        ("%row = xor i32 %n, 2097151\n%m = mul i32 %row, 32\n%i = shl i32 %m, 6", True),
        (f"{PICK}, i32 268435454, i32 0\n%row = add i32 %pick, %n\n%i = shl i32 %row, 4", True),
        ("%wide = zext i32 %n to i64\n%less = add i64 %wide, 4294901760\n%i = trunc i64 %less to i32", True),
        ("%row = urem i32 %n, 2097151\n%i = shl i32 %row, 11", False),
        ("%is = icmp sgt i32 %n, 2097151\n%row = select i1 %is, i32 1, i32 2\n%i = shl i32 %row, 11", False),
        (f"{PICK}, i32 %tid, i32 -2147483648\n%i = add i32 %pick, 4", False),
    ],
)
def test_constants_that_can_wrap_by_themselves(lines, expected):
    decoded = load_kernel(kernel("gptr %x, i32 %n", f"{lines}\n{GEP}"), "k", target_for("gfx950"))
    assert has_wrapping_constants(decoded) == expected

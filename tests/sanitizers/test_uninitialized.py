import numpy as np
import pytest

from tests.emulator.harness import Bench, run
from tests.emulator.sources import kernel, kinds

# Only lanes 0 to 47 have written their word, so %v is padding in the others.
PADDED = """%own = at i32 @lds, %tid
    %real = icmp ult i32 %tid, 48
    br i1 %real, label %fill, label %filled
    fill:
    store i32 %tid, lptr %own
    br label %filled
    filled:
    %v = load i32, lptr %own
    %keep = zext i1 %real to i32"""
ZEROS = "<4 x float> zeroinitializer, i32 0, i32 0, i32 0"
ON_PADDING = """%c = icmp eq i32 %v, 0
br i1 %c, label %zero, label %other
zero:
br label %next
other:
br label %next
next:
"""
HALF_BRANCH = "br i1 %real, label %use, label %merge\nuse:\nbr label %merge\nmerge:\n"
MFMA = f"""%f = bitcast i32 %v to float
    %acc = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x4f32(float %f, float 1.0, {ZEROS})
    %e = extractelement <4 x float> %acc, i32 0
    %r = bitcast float %e to i32"""


@pytest.mark.parametrize(
    ("lines", "matters"),
    [
        ("%r = add i32 %v, 1", True),
        ("%r = select i1 %real, i32 %v, i32 0", False),
        ("%r = mul i32 %v, %keep", False),
        ("%m = sext i1 %real to i32\n%r = and i32 %v, %m", False),
        ("%c = icmp eq i32 %v, 0\n%both = and i1 %c, %real\n%r = zext i1 %both to i32", False),
        ("%c = icmp eq i32 %v, 0\n%r = select i1 %c, i32 1, i32 2", True),
        ("%s = shl i32 %v, 16\n%o = or i32 %s, 5\n%t = trunc i32 %o to i16\n%r = zext i16 %t to i32", False),
        (
            "%w = insertelement <2 x i32> splat (i32 1), i32 %v, i32 1\n%q = add <2 x i32> %w, %w\n"
            "%r = extractelement <2 x i32> %q, i32 0",
            False,
        ),
        (
            "%f = bitcast i32 %v to float\n%k = uitofp i32 %keep to float\n"
            "%z = fmul float %f, %k\n%r = bitcast float %z to i32",
            True,
        ),
        ("%r = call i32 @llvm.amdgcn.readlane.i32(i32 %v, i32 47)", False),
        ("%r = call i32 @llvm.amdgcn.readlane.i32(i32 %v, i32 48)", True),
        (MFMA, True),
        ("%j = add i32 %tid, 64\n%copy = at i32 @lds, %j\nstore i32 %v, lptr %copy\n%r = load i32, lptr %copy", True),
        ("store i32 3, lptr %own\n%r = load i32, lptr %own", False),
        (
            HALF_BRANCH + "%r = phi i32 [ %v, %use ], [ 0, %filled ]",
            False,
        ),
        (
            HALF_BRANCH + "%r = phi i32 [ 0, %use ], [ %v, %filled ]",
            True,
        ),
        (ON_PADDING + "%r = add i32 0, 0", False),
        (ON_PADDING + "%r = phi i32 [ 1, %zero ], [ 2, %other ]", True),
        (ON_PADDING.replace("zero:", "zero:\nstore i32 3, lptr %own") + "%r = add i32 0, 0", True),
    ],
)
def test_padding_matters_unless_it_is_masked_away(lines, matters):
    text = kernel("gptr %out", f"{PADDED}\n{lines}\n%to = at i32 %out, %tid\nstore i32 %r, gptr %to")
    assert kinds(run(text, np.zeros(64, np.int32), grid=1)) == ["uninitialized"] * matters


def test_what_was_written_is_remembered_until_the_host_poisons_it():
    bench, scratch, out = Bench(), np.zeros(64, np.int32), np.zeros(64, np.int32)
    address = bench.buffer(scratch, initialized=False).ctypes.data
    fill = bench.launch(kernel("gptr %x", "%p = at i32 %x, %tid\nstore i32 1, gptr %p"), scratch, block=60)
    body = "%p = at i32 %x, %tid\n%v = load i32, gptr %p\n%to = at i32 %out, %tid\nstore i32 %v, gptr %to"
    copy = bench.launch(kernel("gptr %x, gptr %out", body), scratch, out)
    assert bench.run(fill) == []
    (finding,) = bench.run(copy)
    assert "at k.py:2, first at byte 240\n4 times" in finding.message
    bench.machine.mark(address + 240, 16, initialized=True)
    assert bench.run(copy) == []
    bench.machine.mark(address + 9, 1, initialized=False)
    assert "lane 2" in bench.run(copy)[0].message


@pytest.mark.parametrize(("operation", "expected"), [("add", ["uninitialized"]), ("xchg", [])])
def test_an_atomic_on_never_written_output(operation, expected):
    bench, out = Bench(), np.zeros(1, np.int32)
    bench.buffer(out, initialized=False)
    text = kernel("gptr %out", f"%old = atomicrmw {operation} gptr %out, i32 1 monotonic")
    assert kinds(bench.run(bench.launch(text, out))) == expected


@pytest.mark.parametrize(("stored", "origin"), [("%own", "load from `arg0`"), ("%far", "load from LDS")])
def test_a_value_that_passes_through_lds_is_blamed_on_the_load_that_first_got_it(stored, origin):
    bench, x, out = Bench(), np.zeros(64, np.int32), np.zeros(64, np.int32)
    bench.buffer(x, initialized=False)
    body = f"""%from = at i32 %x, %tid
        %v = load i32, gptr %from
        %upper = add i32 %tid, 64
        %own = at i32 @lds, %tid
        %far = at i32 @lds, %upper
        store i32 %v, lptr {stored}
        %back = load i32, lptr %own
        %to = at i32 %out, %tid
        store i32 %back, gptr %to"""
    (finding,) = bench.run(bench.launch(kernel("gptr %x, gptr %out", body), x, out))
    assert f"it came from the {origin}" in finding.message

"""`no limit` is said only of a tensor whose every use was followed."""

from dataclasses import replace

import pytest

from irguard.analysis.reach import reach_of
from irguard.model.reach import Extent, Reach
from tests.explore.test_reach import ROW, STORE, X, launch_of
from tests.rules.values import golden, lowered

HEADER = (
    "loop:\n%k = phi i32 [ 0, %entry ], [ %next, %latch ]\n%p = at i32 %x, %k\nstore i32 1, gptr %p\nbr label %latch"
)
LATCH = "latch:\n%next = add i32 %k, 64\n%more = icmp slt i32 %next, {}\nbr i1 %more, label %loop, label %end"
NUMBER = "%a = ptrtoint gptr %x to i64"
HALVES = f"{NUMBER}\n%h = bitcast i64 %a to <2 x i32>\n%lo = extractelement <2 x i32> %h, i32 0"
THROUGH_Q = f"{ROW}\n{STORE.replace('%x', '%q')}"


def limit(body):
    return reach_of(launch_of(body), [Extent("x", X, 64)])["x"].limit


@pytest.mark.parametrize("blocks", [(HEADER, LATCH), (LATCH, HEADER)])
@pytest.mark.parametrize(("bound", "expected"), [("%n", "8 GiB"), (4096, "no limit")])
def test_a_loop_counts_in_whichever_order_it_is_printed(blocks, bound, expected):
    assert limit("\n".join(["br label %loop", *blocks, "end:"]).format(bound)) == expected


def test_a_golden_of_format_2_does_not_drift_where_its_reach_was_overstated():
    old = replace(golden(), further=None, reach={"x": Reach()})

    def drift(body):
        reach = reach_of(launch_of(body), [Extent("x", X, 64)])
        return lowered(reach=reach, specializations={"k": "x: *fp32"}).narrowed_reach(old)

    loops = [
        "\n".join(["br label %loop", *blocks, "end:"]).format("%n") for blocks in [(HEADER, LATCH), (LATCH, HEADER)]
    ]
    assert [bool(drift(body)) for body in (*loops, "store gptr %x, lptr @lds")] == [True, False, False]


@pytest.mark.parametrize(
    ("use", "expected"),
    [
        ("%q = call gptr @llvm.amdgcn.permlane64.p1(gptr %x)", "not known"),
        ("call void @llvm.amdgcn.new(gptr %x, i32 %n)", "not known"),
        ("%q = call gptr @our_readlane(gptr %x)", "not known"),
        (f"{NUMBER}\n%b = call i64 @llvm.amdgcn.permlane64.i64(i64 %a)", "not known"),
        (f"{NUMBER}\ncall void @helper(i64 %a)", "not known"),
        (f"{HALVES}\n%b = call i32 @llvm.amdgcn.writelane.i32(i32 %lo, i32 0, i32 0)", "not known"),
        (
            f"{HALVES}\n%d = insertelement <4 x i32> zeroinitializer, i32 %lo, i32 0\n{ROW}\n"
            "%v = call float @llvm.amdgcn.raw.buffer.load.f32(<4 x i32> %d, i32 %i, i32 0, i32 0)",
            "not known",
        ),
        ("store gptr %x, lptr @lds", "not known"),
        (f"{NUMBER}\nstore i64 %a, gptr %table", "not known"),
        (f"%q = call gptr @llvm.amdgcn.readlane.p1(gptr %x, i32 0)\n{THROUGH_Q}", "8 GiB"),
        (f"%q = call gptr @llvm.ptrmask.p1.i64(gptr %x, i64 -16)\n{THROUGH_Q}", "8 GiB"),
        ("%v = load i64, gptr %x\nstore i64 %v, lptr @lds\ncall void @helper(i64 %v)", "no limit"),
        (f"{NUMBER}\n%c = icmp eq i64 %a, 0\n%w = zext i1 %c to i32\ncall void @helper(i32 %w)", "no limit"),
        ("call void @llvm.memset.p1.i32(gptr %x, i8 0, i32 %n, i1 false)", "no limit"),
    ],
)
def test_one_plain_access_does_not_vouch_for_another_use(use, expected):
    assert limit(f"store i32 0, gptr %x\n{use}") == expected


def test_a_pointer_that_only_goes_to_a_call_is_not_known():
    calls = ("readlane.p1(gptr %x, i32 0)", "permlane64.p1(gptr %x)")
    assert [limit(f"%q = call gptr @llvm.amdgcn.{call}") for call in calls] == ["not known"] * 2

"""The rules that name a risk, float constants in decimal, and the comparison of results."""

from dataclasses import replace

import numpy as np
import pytest

from irguard.commands.diff.results import in_run_order
from irguard.drift import risks
from irguard.drift.changes import Change
from irguard.drift.constants import in_decimal
from irguard.drift.model import Group, Risk, SourceLine
from irguard.drift.results import compare
from irguard.model import EntryId, Finding, Kind
from irguard.model.launch_log import LaunchSize
from irguard.model.seen import CaseSeen, Contents
from tests.report.samples import kernel, program

BODY = """\
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %inside = icmp slt i32 %id, 100
  %both = and i1 %inside, true
  %clamped = call i32 @llvm.smin.i32(i32 %id, i32 99)
  %index = select i1 %both, i32 %clamped, i32 0
  %address = getelementptr float, ptr %0, i32 %index
  %value = load float, ptr %address, align 4
  call void @llvm.amdgcn.s.waitcnt(i32 0)
  fence syncscope("agent") release
  call void @llvm.amdgcn.s.barrier()
  %flag = load atomic i32, ptr %0 syncscope("agent") acquire, align 4
  %sum = fadd contract float %value, 1.000000e+00
  store float %sum, ptr %address, align 4"""
BARRIER = "  call void @llvm.amdgcn.s.barrier()\n"


def risks_of(*edits):
    body = BODY
    for old, new in edits:
        assert old in body
        body = body.replace(old, new, 1)
    return risks_between(BODY, body)


def risks_between(old, new):
    lines = [SourceLine("k.py", number) for number in range(-3, 20)]
    return Change([program(kernel(old))], [program(kernel(new))]).risks(lambda program, function: lines)


@pytest.mark.parametrize(
    ("edit", "kind", "words"),
    [
        ((BARRIER, ""), "barrier", "a barrier is gone"),
        (('  fence syncscope("agent") release\n', ""), "fence", "a fence is gone"),
        (('"agent") release', '"workgroup") release'), "fence", "only its workgroup, not the agent"),
        ((") acquire", ") monotonic"), "fence", "from acquire to monotonic"),
        (("  call void @llvm.amdgcn.s.waitcnt(i32 0)\n", ""), "wait", "a wait is gone"),
        (("waitcnt(i32 0)", "waitcnt(i32 4)"), "wait", "another count"),
        (("icmp slt", "icmp sle"), "bounds check", "from slt to sle"),
        (("fadd contract", "fadd ninf contract"), "fast-math", "ninf; an infinity would be undefined"),
        (("%address, align 4", "%address, align 16"), "alignment", "a global load now claims 16-byte alignment, not 4"),
    ],
)
def test_a_dangerous_edit_is_named_once_with_its_line(edit, kind, words):
    (risk,) = risks_of(edit)
    assert (risk.kind, words in risk.words) == (kind, True)
    edited = BODY[: BODY.index(edit[0]) + 2].count("\n") + 1
    assert risk.source == SourceLine("k.py", edited - (edit[1] == ""))


@pytest.mark.parametrize(
    "edits",
    [
        [(BARRIER, ""), ("  store float", f"{BARRIER}  store float")],
        [(BARRIER, BARRIER * 2)],
        [("fadd contract", "fadd")],
        [("%address, align 4", "%address, align 1")],
        [('"agent") release', '"agent") seq_cst')],
        [("1.000000e+00", "2.000000e+00")],
    ],
)
def test_moving_adding_or_strengthening_is_no_risk(edits):
    assert risks_of(*edits) == ()


@pytest.mark.parametrize(
    ("edit", "kind"),
    [
        (("icmp slt i32 %id, 100", "or i1 true, true"), "bounds check"),
        (("call i32 @llvm.smin.i32(i32 %id, i32 99)", "add i32 %id, 0"), "clamp"),
    ],
)
def test_a_lost_guard_is_named_once_at_the_store_that_it_guarded(edit, kind):
    (risk,) = risks_of(edit)
    assert (risk.kind, risk.words, risk.source.line) == (kind, f"a {kind} is gone from this store", 13)


TILE = """\
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %row = lshr i32 %id, 4
  %column = and i32 %id, 15
  %has_row = icmp ult i32 %row, {rows}
  %has_column = icmp ult i32 %column, {columns}
  %inside = and i1 %has_row, {other}
  %to = select i1 %inside, i32 %id, i32 -2147483648
  call void @llvm.amdgcn.raw.ptr.buffer.store.f32(float 1.0, ptr addrspace(8) null, i32 %to, i32 0, i32 0)"""


@pytest.mark.parametrize(("rows", "columns", "kinds"), [(12, 12, ["bounds check"]), (12, 8, [])])
def test_half_of_a_triton_mask_is_missed_unless_it_may_only_pick_threads(rows, columns, kinds):
    old, new = (TILE.format(rows=rows, columns=columns, other=other) for other in ("%has_column", "true"))
    sides = ([replace(program(kernel(body)), frontend="triton")] for body in (old, new))
    assert [risk.kind for risk in Change(*sides).risks(lambda program, function: [])] == kinds


def test_a_mask_is_missed_although_its_comparison_still_guards_another_access():
    masked = """\
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %inside = icmp slt i32 %id, 100
  %from = select i1 %inside, i32 %id, i32 -2147483648
  %value = call float @llvm.amdgcn.raw.ptr.buffer.load.f32(ptr addrspace(8) null, i32 %from, i32 0, i32 0)
  %is_first = icmp eq i32 %id, 0
  %both = and i1 %is_first, %inside
  %to = select i1 %both, i32 %id, i32 -2147483648
  call void @llvm.amdgcn.raw.ptr.buffer.store.f32(float %value, ptr addrspace(8) null, i32 %to, i32 0, i32 0)"""
    bare = masked.replace("  %both = and i1 %is_first, %inside\n", "").replace("%both", "%is_first")
    assert [(risk.kind, risk.source) for risk in risks_between(masked, bare)] == [
        ("bounds check", SourceLine("k.py", 7))
    ]
    assert risks_between(bare, masked) == ()


@pytest.mark.parametrize(("bound", "would_show"), [("100", True), ("%1", False)])
def test_only_a_lost_mask_against_a_constant_is_left_to_a_run(bound, would_show):
    masked = f"""\
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %first = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %id)
  %index = add i32 %first, %id
  %inside = icmp slt i32 %index, {bound}
  %to = select i1 %inside, i32 %index, i32 -2147483648
  call void @llvm.amdgcn.raw.ptr.buffer.store.f32(float 0.0, ptr addrspace(8) null, i32 %to, i32 0, i32 0)"""
    bodies = (masked, masked.replace("i32 %to", "i32 %index"))
    sides = ([replace(program(kernel(body, "ptr %0, i32 %1")), frontend="triton")] for body in bodies)
    assert [risk.would_show_in_a_run for risk in Change(*sides).risks(lambda program, function: [])] == [would_show]


def test_a_flag_whose_value_now_comes_from_the_host():
    body = "  %token = sext i32 {} to i64\n  store atomic i64 %token, ptr %0 monotonic, align 8"
    old, new = ([program(kernel(body.format(value), "ptr %0, i32 %1"))] for value in ("1", "%1"))
    assert [risk.kind for risk in Change(old, new).risks(lambda program, function: ())] == ["flag"]
    assert Change(new, old).risks(lambda program, function: ()) == ()


@pytest.mark.parametrize(
    ("edit", "kinds"),
    [
        (("br i1 %both, label %body, label %end", "br label %body"), ["bounds check"]),
        (("  store i32 %quotient, ptr %to\n", "  store i32 %quotient, ptr %to\n" * 2), []),
        (("icmp ult i32 %lane, 16", "or i1 true, true"), []),
        (("icmp slt i32 %group, %last", "or i1 true, true"), []),
        (("udiv i32 %sum, %divisor", "udiv i32 %sum, %1"), ["clamp"]),
    ],
)
def test_only_a_check_that_guards_an_access_or_a_division_counts(edit, kinds):
    old = """\
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %inside = icmp slt i32 %lane, %1
  %low = icmp ult i32 %lane, 16
  %sum = select i1 %low, i32 %lane, i32 0
  %divisor = call i32 @llvm.umax.i32(i32 %1, i32 1)
  %quotient = udiv i32 %sum, %divisor
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %last = add i32 %group, %1
  %has_work = icmp slt i32 %group, %last
  %both = and i1 %inside, %has_work
  br i1 %both, label %body, label %end
body:
  %to = getelementptr i32, ptr %0, i32 %lane
  store i32 %quotient, ptr %to
  br label %end
end:"""
    sides = ([program(kernel(body, "ptr %0, i32 %1"))] for body in (old, old.replace(*edit)))
    assert [risk.kind for risk in Change(*sides).risks(lambda program, function: ())] == kinds


def test_two_loads_that_now_share_one_bound_have_lost_no_check():
    body = "  %lane = call i32 @llvm.amdgcn.workitem.id.x()"
    for name, bound in (("a", "%1"), ("b", "%2")):
        body += f"""
  %in.{name} = icmp slt i32 %lane, {bound}
  %index.{name} = select i1 %in.{name}, i32 %lane, i32 0
  %at.{name} = getelementptr i32, ptr %0, i32 %index.{name}
  %{name} = load i32, ptr %at.{name}"""
    sides = ([program(kernel(it, "ptr %0, i32 %1, i32 %2"))] for it in (body, body.replace("%2", "%1")))
    assert Change(*sides).risks(lambda program, function: ()) == ()


def test_a_parameter_that_claims_more_alignment():
    old, new = ([program(kernel("", f"ptr align {size} %0"))] for size in (4, 16))
    (risk,) = Change(old, new).risks(lambda program, function: ())
    assert risk.words.startswith("a global pointer argument now claims 16-byte alignment, not 4")


def test_options_and_launches():
    (fused,) = risks.in_options('{"enable_fp_fusion": false}', '{"enable_fp_fusion": true}')
    assert fused.words.endswith("enable_fp_fusion")
    plain = '{"targets": ["#rocdl.target<chip = \\"gfx942\\">"]}'
    (risk,) = risks.in_options(plain, plain.replace(">", ", flags = {fast, unsafe_math}>"))
    assert risk.words.endswith("fast, unsafe_math") and not list(risks.in_options(plain, plain))
    old = LaunchSize("k", (8, 1, 1), (64, 1, 1), None, 0)
    new = old._replace(grid=(2, 1, 1), cluster=(2, 1, 1), dynamic_lds=16)
    assert [str(risk) for risk in risks.in_launches([old], [new])] == [
        "a launch has another grid ((8, 1, 1) to (2, 1, 1))",
        "a launch has another cluster (none to (2, 1, 1))",
        "a launch has another dynamic LDS size (0 to 16)",
    ]
    assert [risk.detail for risk in risks.in_launches([old], [old, old])] == ["1 before, 2 now"]
    assert not list(risks.in_launches([], [new]))
    assert (risks.threads_ratio([old], [new]), risks.threads_ratio([], [new])) == (0.25, 1.0)


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("fmul float %1, f0x38D1B717", "fmul float %1, 0.0001"),
        ("fmul float %1, 0x3F1A36E2E0000000", "fmul float %1, 0.0001"),
        ("fadd <2 x half> %1, <half 0xH3C01, half 0xHFC00>", "fadd <2 x half> %1, <half 1.001, half -inf>"),
        ("fadd bfloat %1, 0xR3E9A", "fadd bfloat %1, 0.3"),
        ("fadd double %1, 0x3FB999999999999A", "fadd double %1, 0.1"),
        ("store float 0x7FF8000000000000, ptr %0", "store float 0x7FF8000000000000, ptr %0"),
        ('call float asm "v_and_b32 $0, 0x7FFFFFFF, $1"', 'call float asm "v_and_b32 $0, 0x7FFFFFFF, $1"'),
    ],
)
def test_float_constants_are_shown_in_decimal(line, shown):
    assert in_decimal(line) == shown


def test_when_only_some_entries_run_a_risky_change_goes_first():
    entries = a1, a2, b1, z1 = [EntryId(*name, "gfx942", "f") for name in ("a1", "a2", "b1", "z1")]
    groups = [Group((a1, a2), ()), Group((b1,), ()), Group((z1,), (), risks=(Risk("wait", ""),))]
    assert in_run_order(entries, groups) == [z1, a1, b1, a2]


STORE = {
    name: np.array(values, np.float32).tobytes() for name, values in {"a": [3, 4, 0], "b": [3, 4.5, np.nan]}.items()
}
RACE, FAULT = Finding(Kind.RACE, "store"), Finding(Kind.OUT_OF_BOUNDS, "load", fatal=True)


def seen(key="a", inputs="same", findings=()):
    return {"c": CaseSeen(inputs, {"`out`": Contents(key, "float32", (3,))} if key else {}, findings)}


@pytest.mark.parametrize(
    ("old", "new", "sameness", "detail", "findings"),
    [
        (seen(), seen(), "bit-identical", "", ()),
        (
            seen(),
            seen("b"),
            "differ",
            "`out`: 2 of 3 elements differ, by up to 0.5 among values of about 2.89; 1 are",
            (),
        ),
        (seen(), seen(findings=(RACE,)), "bit-identical", "", (RACE,)),
        (seen(findings=(RACE,)), seen(findings=(RACE,)), "bit-identical", "", ()),
        (seen(), seen(inputs="other"), "not compared", "other inputs", ()),
        (seen(), seen(None, findings=(FAULT,)), "not compared", "did not finish", (FAULT,)),
        (seen(None), seen(None), "not compared", "only sampled", ()),
        (seen() | {"d": seen()["c"]}, seen(), "bit-identical where compared", "case d is gone", ()),
        ({}, seen(), "not compared", "case c is new", ()),
        (seen(), seen() | {"d": seen()["c"]}, "bit-identical where compared", "case d is new", ()),
        (seen(), seen() | {"d": seen(None, findings=(FAULT,))["c"]}, "not compared", "case d is new", (FAULT,)),
    ],
)
def test_results_are_identical_only_if_something_was_compared(old, new, sameness, detail, findings):
    results = compare(old, new, STORE.get)
    assert (results.sameness.value, results.findings) == (f"results {sameness}", findings)
    assert detail in results.explanation

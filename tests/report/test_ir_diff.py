"""The aligned diff of LLVM IR, on text alone."""

import random
import re
from dataclasses import dataclass, replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from irguard.drift.changes import Change
from irguard.drift.difference import Difference
from irguard.drift.listing import llvm_listings
from irguard.drift.sequences import common_pairs
from tests.report.samples import kernel, program, shown, unrolled

# Few enough that equal lines are common, and with `%` and `;` where they are not names and comments.
OPERATIONS = [
    "{} = add i32 {}, {}",
    "{} = add nsw i32 {}, {}",
    "{} = mul i32 {}, 2",
    "{} = mul i32 {}, 3",
    "{} = load i32, ptr {}, align 4",
    "{} = load i32, ptr {}, align 16",
    "{} = phi i32 [ {}, {} ], [ {}, {} ]",
    '{} = call i32 asm "v_nop %1 ; a", "=v,v"(i32 {})',
    '{} = call i32 asm "v_nop %2 ; a", "=v,v"(i32 {})',
    '{} = call i32 asm "v_nop %1 ; b", "=v,v"(i32 {})',
    'fence syncscope("agent") release',
    'fence syncscope("workgroup") release',
    "store i32 {}, ptr {}",
    "br i1 {}, label {}, label {}",
    "{}:",
]
PARAMETERS = 2
IMPLICIT = PARAMETERS + 1  # and the entry block


@dataclass(frozen=True)
class Statement:
    operation: str
    picks: tuple[int, ...]

    @property
    def defines(self):
        return self.operation.startswith("{}")


statements = st.builds(Statement, st.sampled_from(OPERATIONS), st.tuples(*[st.integers(0, 40)] * 4))
bodies = st.lists(statements, max_size=14)


def resolved(body):
    """Each statement with its operands as ordinals. Two bodies are the same up to names exactly when these are."""
    values = IMPLICIT + sum(statement.defines for statement in body)
    return [(s.operation, [pick % values for pick in s.picks[: s.operation.count("{}") - s.defines]]) for s in body]


def printed(body, seed):
    rng = random.Random(seed)
    numbers = rng.sample(range(IMPLICIT, 200), len(body))
    names = [f"%{n}" for n in range(IMPLICIT)] + [rng.choice(["%{}", "%v.{}", '%"a {};"']).format(n) for n in numbers]
    lines, defined = ["  call void @llvm.donothing()"], iter(names[IMPLICIT:])
    for operation, operands in resolved(body):
        if operation == "{}:":
            lines.append(f"\n{next(defined)[1:]}:    ; preds = %{rng.randrange(99)}")
        else:
            own = [next(defined)] if operation.startswith("{}") else []
            lines.append("  " + operation.format(*own, *(names[operand] for operand in operands)))
    return kernel("\n".join(lines), "i32 %0, ptr %1")


@st.composite
def edited(draw):
    old = draw(bodies)
    new = list(old)
    for _ in range(draw(st.integers(0, 2))):
        place, other = draw(st.integers(0, len(new))), draw(statements)
        action = draw(st.sampled_from(["insert", "delete", "swap", "operation", "operands"]))
        if action == "insert" or place == len(new):
            new.insert(place, other)
        elif action == "delete":
            del new[place]
        elif action == "swap":
            new[place - 1], new[place] = new[place], new[place - 1]
        else:
            field = "operation" if action == "operation" else "picks"
            new[place] = replace(new[place], **{field: getattr(other, field)})
    return old, new


def changed_lines(old, new):
    return [line for line in shown(old, new) if line[0] in "+-"]


@settings(max_examples=500, derandomize=True, deadline=None, database=None)
@given(edited(), st.integers(0, 99), st.integers(0, 99))
def test_the_diff_is_empty_exactly_when_the_ir_is_the_same_up_to_names(bodies, old_seed, new_seed):
    old, new = bodies
    same = resolved(old) == resolved(new)
    assert (changed_lines(printed(old, old_seed), printed(new, new_seed)) == []) == same


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.text("abc", max_size=12), st.text("abc", max_size=12))
def test_common_pairs_are_a_longest_common_subsequence(old, new):
    table = [[0] * (len(new) + 1) for _ in range(len(old) + 1)]
    for i, a in enumerate(old):
        for j, b in enumerate(new):
            table[i + 1][j + 1] = table[i][j] + 1 if a == b else max(table[i][j + 1], table[i + 1][j])
    pairs = common_pairs(old, new)
    assert len(pairs) == table[-1][-1]
    assert all(old[i] == new[j] for i, j in pairs)
    assert all(list(side) == sorted(set(side)) for side in zip(*pairs, strict=True))


MODULE = """@lds = addrspace(3) global [64 x float] undef, align 16

define amdgpu_kernel void @k(ptr addrspace(1) noalias %0, float %1) #0 !reqd_work_group_size !1 {
  %3 = load float, ptr addrspace(1) %0, align 16, !nontemporal !2
  %4 = fmul fast float %3, %1
  %5 = call float @llvm.exp2.f32(float %4) #2
  fence syncscope("agent") release
  store float %5, ptr addrspace(1) %0, align 4, !alias.scope !3
  ret void
}

; Function Attrs: nounwind
declare float @llvm.exp2.f32(float) #1

attributes #0 = { "amdgpu-waves-per-eu"="2" }
attributes #1 = { nounwind }
attributes #2 = { convergent }

!1 = !{i32 64, i32 1, i32 1}
!2 = !{i32 1}
!3 = !{!4}
!4 = distinct !{!4, !"input"}
"""


@pytest.mark.parametrize(
    ("was", "now"),
    [
        ("fmul fast", "fmul contract"),
        ("%0, align 16", "%0, align 8"),
        ('"agent"', '"workgroup"'),
        ("noalias", "readonly"),
        ('="2"', '="4"'),
        ("convergent", "cold"),
        ("nounwind }", "willreturn }"),
        ("i32 64", "i32 128"),
        ("!nontemporal", "!invariant.load"),
        ('"input"', '"output"'),
        ("[64 x", "[65 x"),
        ("%3, %1", "%1, %3"),
        ("@k(", "@renamed("),
    ],
)
def test_every_flag_and_attribute_shows_as_one_changed_line(was, now):
    removed, added = changed_lines(MODULE, MODULE.replace(was, now))
    assert was in removed and was not in added and now in added


def test_the_numbers_of_attribute_groups_and_metadata_are_names_too():
    renumbered = re.sub(r"([#!])(\d)", lambda number: f"{number[1]}{9 - int(number[2])}", MODULE)
    assert shown(MODULE, renumbered) == []


def test_an_added_parameter_does_not_change_the_users_of_the_others():
    old = kernel("  %3 = add i32 %0, %1\n  store i32 %3, ptr null", "i32 %0, i32 %1")
    new = kernel("  %4 = add i32 %1, %2\n  store i32 %4, ptr null", "i64 %0, i32 %1, i32 %2")
    assert changed_lines(old, new) == ["+  i64 %0"]


def test_a_moved_instruction_does_not_change_its_users():
    lines = [f"  %v{n} = mul i32 %0, {n}" for n in range(8)]
    stores = ["  store i32 %v0, ptr %1"] * 2
    old, new = (kernel("\n".join(body + stores), "i32 %0, ptr %1") for body in (lines, lines[1:] + lines[:1]))
    assert changed_lines(old, new) == ["-  %v0 = mul i32 %0, 0", "+  %v0 = mul i32 %0, 0"]


@pytest.mark.parametrize("step", [0, 1, 57, 119])
def test_one_instruction_added_among_hundreds_like_it_is_three_lines(step):
    lines = changed_lines(unrolled(120), unrolled(120, scaled={step}))
    assert [line[0] for line in lines] == ["+", "-", "+"]


def test_scattered_edits_in_unrolled_code_stay_minimal():
    steps = set(random.Random(0).sample(range(300), 40))
    old, new = (llvm_listings(unrolled(300, scaled=scaled))["@k"] for scaled in ({7, 200} - steps, steps))
    difference = Difference(old, new)
    assert difference.added + difference.removed <= 3 * (len(steps) + 2)


def test_an_edit_that_repeats_is_shown_once_and_counted():
    old, new = unrolled(60), unrolled(60, scaled=set(range(60)))
    lines = shown(old, new)
    assert sum(line[0] in "+-" for line in lines) == 3
    assert lines.count("\\ and 59 more like it") == 2
    assert sum(line[0] in "+-" for line in shown(old, new, fold=False)) == 180


def signature(old, new):
    return Change([program(old)], [program(new)]).signature


def test_the_same_edit_has_one_signature_across_sizes_types_and_llvm_spellings():
    plain = signature(unrolled(8), unrolled(8, scaled={3}))
    assert signature(unrolled(40), unrolled(40, scaled={0, 9, 17})) == plain
    assert signature(*(ir.replace("4 x", "8 x") for ir in (unrolled(8), unrolled(8, scaled={3})))) == plain
    assert signature(unrolled(8), unrolled(8, scaled={3}).replace("2.000000e+00", "f0x40000000")) == plain


def test_different_edits_have_different_signatures():
    edits = [
        ("2.000000e+00", "3.000000e+00"),
        ("fmul", "fadd"),
        ("fmul", "fmul fast"),
        ("align 16", "align 8"),
        ("", ""),
    ]
    assert len({signature(unrolled(8), unrolled(8, scaled={3}).replace(*edit)) for edit in edits}) == len(edits)


def test_specialisations_are_paired_by_likeness_and_share_one_hunk():
    old = [program(unrolled(steps)) for steps in (4, 30)]
    new = [program(unrolled(steps, scaled={2})) for steps in (30, 4)]
    (section,) = Change(old, new).sections(lambda program, function: (), fold=True)
    assert (section.added, section.removed, section.alike) == (2, 1, 1)

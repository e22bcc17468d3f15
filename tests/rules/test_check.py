"""What `check` and `list` make of one entry."""

import pytest

from irguard.commands import check, listing
from irguard.commands.inspection import Inspected, name_collisions
from irguard.goldens.format import Damaged
from irguard.model import Level
from tests.rules.values import CRASH, ID, OLD_TOOLCHAIN, TOOLCHAIN, entry, file_of, golden, lowered, recorded

BLESSED = file_of(golden("emulator"))
DAMAGED = Damaged("it is truncated")


def decide(subject=None, new=None, file=BLESSED, require=Level.RUN):
    return check.decide(subject or entry(), new or lowered(), recorded(file), TOOLCHAIN, require, Inspected())


@pytest.mark.parametrize(
    ("situation", "status", "next_command"),
    [
        ({}, "ok", None),
        ({"new": lowered(ir="edited")}, "drift", f"irguard bless --write {ID.flags}"),
        ({"file": None}, "missing", f"irguard bless --write {ID.flags}"),
        ({"file": DAMAGED}, "error", "irguard bless --write --suite scale --flavor llvm24"),
        ({"file": file_of(golden(), OLD_TOOLCHAIN)}, "drift", "irguard bless --write --suite scale --flavor llvm24"),
        ({"new": CRASH, "file": DAMAGED}, "error", f"irguard check {ID.flags}"),
        ({"subject": entry(budget={"vgprs": 39})}, "failed", f"irguard check {ID.flags}"),
        ({"subject": entry(budget={"vgprs": 40})}, "ok", None),
    ],
)
def test_the_status_and_the_command_to_run_about_it(situation, status, next_command):
    result = decide(**situation)
    assert (result.status.value, result.next, result.validated) == (status, next_command, status == "ok")


@pytest.mark.parametrize(
    ("new", "file", "status"),
    [(CRASH, None, "expected-error"), (CRASH, BLESSED, "orphan"), (CRASH, DAMAGED, "error"), (None, None, "failed")],
)
def test_an_expected_error_must_fail_to_build_and_have_no_golden(new, file, status):
    assert decide(entry(expected_error="needs gfx950"), new, file).status.value == status


@pytest.mark.parametrize(
    ("passed", "met"),
    [((), "none run"), (("emulator",), "none run"), (("cuda",), "none run gpu"), (("rocm",), "none run gpu silicon")],
)
def test_each_level_asks_for_its_own_evidence(passed, met):
    statuses = {level.value: decide(file=file_of(golden(*passed)), require=level).status.value for level in Level}
    assert statuses == {level.value: "ok" if level.value in met.split() else "unvalidated" for level in Level}


def test_other_cases_are_not_validated_by_old_evidence():
    assert not decide(new=lowered(cases="edited")).validated


@pytest.mark.parametrize(
    ("subject", "file", "status"),
    [
        (entry(), BLESSED, "ok"),
        (entry(), None, "missing"),
        (entry(), DAMAGED, "error"),
        (entry(broken=CRASH), BLESSED, "error"),
        (entry(broken=CRASH, expected_error="needs gfx950"), None, "expected-error"),
    ],
)
def test_list_needs_no_lowering(subject, file, status):
    assert listing.decide(subject, recorded(file)).status.value == status


def test_a_name_collides_only_with_other_code_on_the_same_architecture_and_flavor():
    same, other, elsewhere = ID._replace(config="b"), ID._replace(config="c"), ID._replace(arch="gfx950")
    assert name_collisions({ID: {"k": ("1",)}, same: {"k": ("1",)}, elsewhere: {"k": ("2",)}}) == {}
    assert name_collisions({ID: {"k": ("1",)}, other: {"k": ("2",)}}).keys() == {ID, other}

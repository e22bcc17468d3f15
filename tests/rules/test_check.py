"""What `check` and `list` make of one entry."""

import pytest

from irguard.commands import check, listing
from irguard.goldens.format import Damaged
from irguard.model import ExpectedError, Kind, Level, UserMistake
from irguard.project.inspection import Inspected, name_collisions
from tests.rules.values import (
    CRASH,
    ID,
    OLD_TOOLCHAIN,
    TOOLCHAIN,
    entry,
    file_of,
    format_1_golden,
    golden,
    lowered,
    recorded,
)

BLESSED = file_of(golden("emulator"))
DAMAGED = Damaged("it is truncated")


def decide(subject=None, new=None, file=BLESSED, require=Level.RUN):
    return check.decide(subject or entry(), new or lowered(), recorded(file), require, Inspected())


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
    assert decide(entry(expected_error=ExpectedError("needs gfx950")), new, file).status.value == status


@pytest.mark.parametrize(
    ("passed", "met"),
    [((), "none run"), (("emulator",), "none run"), (("cuda",), "none run gpu"), (("rocm",), "none run gpu silicon")],
)
def test_each_level_asks_for_its_own_evidence(passed, met):
    statuses = {level.value: decide(file=file_of(golden(*passed)), require=level).status.value for level in Level}
    assert statuses == {level.value: "ok" if level.value in met.split() else "unvalidated" for level in Level}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (golden("cuda"), lowered(scalars="edited"), "a run-time scalar or grid changed"),
        (golden("cuda"), lowered("edited", "edited"), "the device IR and a run-time scalar or grid changed"),
        (golden("cuda"), lowered(cases="edited"), None),
        (format_1_golden("cuda"), lowered(), None),
        (format_1_golden("cuda"), lowered("edited", cases="edited"), "the device IR changed"),
        (format_1_golden("cuda"), lowered(cases="edited"), "a case or a launch (a golden of format 1 cannot say"),
    ],
)
def test_check_and_list_agree_on_changed_launches(old, new, message):
    for result in (decide(new=new, file=file_of(old)), listing.decide(entry(), new, recorded(file_of(old)), TOOLCHAIN)):
        assert (result.status.value, result.validated) == ("drift" if message else "ok", not message)
        assert all(finding.message.startswith(message) for finding in result.findings)


@pytest.mark.parametrize(
    ("cause", "match", "is_accepted"),
    [
        (CRASH, None, True),
        (CRASH, "scaled M.MA", True),
        (CRASH, "too much LDS", False),
        (UserMistake(Kind.ERROR, "TypeError: takes 2 arguments", "suites.py", 9), None, False),
        (UserMistake(Kind.ERROR, "KeyError: 'gfx942'", "kernel.py", 9), None, True),
        (UserMistake(Kind.ERROR, "KeyError: 'gfx942'", "suites.py", 9), "KeyError", True),
        (UserMistake(Kind.ERROR, "NameError: name 'tiel' is not defined", "kernel.py", 9), None, False),
        (UserMistake(Kind.ERROR, "timed out: still computing after 120 s", "kernel.py", 9), None, False),
    ],
)
def test_which_errors_are_the_expected_one(cause, match, is_accepted):
    result = decide(entry(expected_error=ExpectedError("needs gfx950", match)), cause, None)
    assert result.status.value == ("expected-error" if is_accepted else "error")


@pytest.mark.parametrize(
    ("subject", "file", "status"),
    [
        (entry(), BLESSED, "ok"),
        (entry(), None, "missing"),
        (entry(), DAMAGED, "error"),
        (entry(broken=CRASH), BLESSED, "error"),
        (entry(broken=CRASH, expected_error=ExpectedError("needs gfx950")), None, "expected-error"),
    ],
)
def test_what_list_says_from_the_goldens_alone(subject, file, status):
    assert listing.decide(subject, None, recorded(file), TOOLCHAIN).status.value == status


def test_a_name_collides_only_with_other_code_on_the_same_architecture_and_flavor():
    same, other, elsewhere = ID._replace(config="b"), ID._replace(config="c"), ID._replace(arch="gfx950")
    assert name_collisions({ID: {"k": ("1",)}, same: {"k": ("1",)}, elsewhere: {"k": ("2",)}}) == {}
    assert name_collisions({ID: {"k": ("1",)}, other: {"k": ("2",)}}).keys() == {ID, other}

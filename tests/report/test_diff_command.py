"""`irguard diff`, and its short form, on a project in which every suite drifts in its own way."""

import json
import re

import pytest

from tests.report.drifting import HOSTILE


@pytest.fixture(scope="module")
def report(drifted):
    return drifted.irguard("diff", "--json", "--isa", "--output", "report.txt")


def hunks(report, prefix, part="device IR"):
    change = json.loads(report.out)["changes"][report.entry(prefix)["change"]]
    return [hunk for section in change["parts"] if section["part"] == part for hunk in section["hunks"]]


def edits(report, prefix, part="device IR"):
    return [line for hunk in hunks(report, prefix, part) for line in hunk["lines"] if line[0] in "+-"]


def figures(report, prefix, outcome):
    return {shift["figure"]: (shift["before"], shift["after"]) for shift in report.entry(prefix)[outcome]}


@pytest.mark.parametrize(
    ("suite", "status", "verdict"),
    [
        ("raising", "error", "error"),
        ("aborting", "error", "error"),
        ("fastmath", "drift", "machine code changed"),
        ("live_option", "drift", "machine code changed"),
        ("idle_option", "drift", "launcher or options only"),
        ("grid", "drift", "launcher or options only"),
        ("refactored", "drift", "machine code identical"),
        ("new_name", "missing", "new"),
        ("old_name", "orphan", "removed"),
    ],
)
def test_each_entry_gets_its_verdict(report, suite, status, verdict):
    assert (report.entry(suite)["status"], report.entry(suite)["verdict"]) == (status, verdict)


def test_a_report_with_errors_in_it_was_still_made_and_they_come_first(drifted, report):
    assert report.code == 0
    assert list(report.statuses.values())[:2] == ["error", "error"]
    text = (drifted.root / "report.txt").read_text()
    assert text.index("Cannot select") < text.index("invalid literal") < text.index("machine code changed (")


def test_a_helpers_new_default_is_one_change_at_the_helpers_line(drifted, report):
    assert report.entry("helper/own/gfx942")["status"] == "ok"
    moved = [f"helper/{HOSTILE}/{arch}" for arch in ("gfx942", "gfx950")]
    assert report.entry(moved[0])["change"] == report.entry(moved[1])["change"]
    (hunk,) = hunks(report, moved[0])
    assert hunk["sources"] == [f"helpers.py:{drifted.line_of('helpers.py', 'value * factor')}"]
    removed, added = edits(report, moved[0])
    assert removed[1:].replace("2.0", "3.0") == added[1:] != removed[1:]


def test_a_dropped_fastmath_flag_shows(report):
    removed, added = edits(report, "fastmath")
    assert removed[1:].replace("fdiv fast", "fdiv") == added[1:] != removed[1:]
    assert "instructions" in figures(report, "fastmath", "hurt")


def test_an_operation_that_flydsl_does_not_locate_still_has_its_line(drifted, report):
    assert hunks(report, "hinted")[0]["sources"] == [f"suites.py:{drifted.line_of('suites.py', 's_setprio')}"]


def test_added_spills_are_hurt_first_and_never_netted_against_a_gain(drifted, report):
    before, after = figures(report, "spilling", "hurt")["spills"]
    assert before == 0 and after > 40
    assert figures(report, "spilling", "hurt")["occupancy"] == (8, 4)
    assert "vgprs" in figures(report, "slimming", "helped") and not figures(report, "slimming", "hurt")
    text = (drifted.root / "report.txt").read_text()
    assert re.search(rf"^Hurt .*\n  spilling/\S+  spills 0 -> {after}, ", text, re.M)
    assert re.search(r"^Helped .*\n  slimming/", text, re.M)
    assert re.search(r"^  VGPRs .* 1 +3$", text, re.M)


def test_a_changed_grid_shows_in_the_launch_and_an_option_by_name(report):
    removed, added = edits(report, "grid", "launcher")
    assert "blocks in (4, 1, 1)" in removed and "blocks in (8, 1, 1)" in added
    assert edits(report, "idle_option", "options") == [
        "-llvm_options.unroll-threshold = 100",
        "+llvm_options.unroll-threshold = 200",
    ]


def test_the_isa_diff_is_there_on_request(report):
    assert edits(report, "hinted", "ISA") == ["+  s_setprio 1"]
    assert edits(report, "refactored", "ISA") == []


@pytest.fixture(scope="module")
def blessing(drifted, report):
    goldens = drifted.goldens()
    blessed = drifted.irguard("bless", "--write", "--json", "--suite", "budgeted", "--suite", "spilling")
    assert (blessed.code, drifted.goldens()) == (1, goldens)
    return blessed


def test_a_broken_budget_shows_in_the_report_and_bless_cannot_move_it(report, blessing):
    assert report.kinds("budgeted") == blessing.kinds("budgeted") == {"resource-limit"}
    assert "at most 12" in blessing.messages("budgeted")


@pytest.mark.parametrize(
    ("suites", "code"),
    [(["refactored", "idle_option"], 0), (["refactored", "fastmath"], 1), (["grid"], 1), (["old_name"], 1)],
)
def test_expect_identical(drifted, report, suites, code):
    assert drifted.irguard("diff", "--expect", "identical", *(f"--suite={suite}" for suite in suites)).code == code


def test_the_terminal_gets_colour_and_a_pipe_none(drifted, report):
    coloured = drifted.irguard("diff", "--suite", "grid", env={"FORCE_COLOR": "1", "TERM": "xterm", "NO_COLOR": ""})
    plain = drifted.irguard("diff", "--suite", "grid", env={"FORCE_COLOR": ""})
    assert "\x1b[32m+" in coloured.out and "\x1b" not in plain.out
    assert re.sub(r"\x1b\[[\d;]*m", "", coloured.out) == plain.out


def test_check_shows_a_shared_change_once(drifted, report):
    checked = drifted.irguard("check", "--suite", "helper")
    assert checked.code == 1
    assert checked.out.count("3.000000e+00") == 1 and "helpers.py:" in checked.out
    assert f"the same change as in helper/{HOSTILE}/gfx942/installed" in checked.out


def test_bless_says_briefly_what_it_would_hurt(blessing):
    (note,) = blessing.entry("spilling")["notes"]
    assert re.search(r"hurt: kernel_0: spills 0 -> \d\d", note)
    assert "more like it" in note and len(note.splitlines()) < 30


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--base", "HEAD~5"], "--base HEAD~5 cannot be read"),
        (["--flavors", "installed", "other"], "two different flavors out of installed"),
        (["--output", "nowhere/report.html"], "not a file in a folder that exists"),
        (["--suite", "unheard-of"], "nothing selected"),
    ],
)
def test_a_run_that_cannot_start_says_why(drifted, report, arguments, cause):
    refused = drifted.irguard("diff", *arguments)
    assert (refused.code, refused.out) == (2, "")
    assert cause in refused.err


def test_with_no_drift_there_is_one_line_to_read(drifted, report):
    clean = drifted.irguard("diff", "--expect", "identical", "--config", "own")
    assert (clean.code, clean.out.splitlines()[1:]) == (0, ["No drift in 2 entries."])

"""SARIF stays within its schema, and within what GitHub accepts."""

import json
from pathlib import Path

import pytest

from irguard.model import EntryId, Finding, Frame, Kind, Outcome, Result, Status
from irguard.render import sarif

ROOT = Path("/no/such/project")


def document(*findings):
    result = Result(EntryId("s", "c", "gfx942", "f"), Status.FAILED, findings)
    return sarif.of_outcome(Outcome("run", (result,)), ROOT)


def results(*findings):
    return json.loads(document(*findings))["runs"][0]["results"]


@pytest.mark.parametrize(
    ("other", "count"),
    [(Frame("k.py", 1), 1), (Frame(f"{ROOT}/sub/../k.py", 0), 1), (Frame("k.py", 2), 2)],
)
def test_a_line_that_races_with_itself_has_one_stack(other, count):
    (result,) = results(Finding(Kind.RACE, "m", "k.py", 1, stack=(Frame("k.py", 1),), other_stack=(other,)))
    assert len(result["stacks"]) == count


@pytest.mark.parametrize(
    ("file", "uri"), [("a b/../k#1.py", "k%231.py"), ("../outside.py", "pyproject.toml"), (".", "pyproject.toml")]
)
def test_a_result_is_placed_in_a_file_of_the_repository(file, uri):
    (result,) = results(Finding(Kind.ERROR, "m", file, 3))
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == uri


def test_a_message_holds_no_link_no_placeholder_and_only_unicode():
    (result,) = results(Finding(Kind.ERROR, "[a](b) {0}\n\udcff"))
    assert result["message"]["text"] == "error: \\[a\\](b) {{0}}\n\\\\udcff\nin s/c/gfx942/f"


@pytest.mark.parametrize(("count", "length"), [(6_000, 1), (3_000, 10_000)])
def test_what_github_would_not_take_is_left_out_and_counted(count, length):
    text = document(*(Finding(Kind.RACE, "m" * length, "k.py", line + 1) for line in range(count)))
    (run,) = json.loads(text)["runs"]
    *kept, last = run["results"]
    assert len(text) < 10_000_000 and 2_000 < len(kept) < 5_000
    assert (last["level"], last["message"]["text"].split()[0]) == ("error", f"{count - len(kept):,}")
    assert [rule["id"] for rule in run["tool"]["driver"]["rules"]] == ["left-out", "race"]

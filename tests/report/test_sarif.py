"""SARIF stays within its schema, and within what GitHub accepts."""

import json
from pathlib import Path

import jsonschema
import pytest

from irguard.model import EntryId, Finding, Frame, Kind, Outcome, Result, Status
from irguard.render import sarif
from irguard.render.run.of_outcome import report_of
from tests.report.readers import valid_sarif

ROOT = Path("/no/such/project")


def document(*findings):
    result = Result(EntryId("s", "c", "gfx942", "f"), Status.FAILED, findings)
    return sarif.of_run(report_of(Outcome("run", (result,)), ROOT))


def results(*findings):
    return valid_sarif(document(*findings))["results"]


def flows(result):
    def lines(thread):
        return [step["location"]["physicalLocation"]["region"]["startLine"] for step in thread["locations"]]

    return [[*map(lines, flow["threadFlows"])] for flow in result["codeFlows"]]


def race(stack, other):
    frames = [tuple(Frame("k.py", line) for line in lines) for lines in (stack, other)]
    return Finding(Kind.RACE, "m", "k.py", stack[0], stack=frames[0], other_stack=frames[1])


def test_each_way_to_a_line_is_a_code_flow_from_the_outermost_call_with_a_thread_for_each_party():
    (result,) = results(race([1, 10], [2]), race([1, 11], [1, 11]))
    assert flows(result) == [[[10, 1], [2]], [[11, 1]]] and "stacks" not in result


def test_a_finding_in_a_library_is_placed_at_the_projects_call():
    stack = (Frame("/venv/site-packages/lib.py", 7), Frame("k.py", 3))
    (result,) = results(Finding(Kind.OUT_OF_BOUNDS, "m", *stack[0], stack=stack))
    assert flows(result) == [[[3]]] and "site-packages" not in json.dumps(result)


def test_every_kind_has_a_rule_with_texts_of_its_own():
    rules = valid_sarif(document(*(Finding(kind, "m") for kind in Kind)))["tool"]["driver"]["rules"]
    assert len({rule["fullDescription"]["text"] for rule in rules}) == len(Kind)


def test_the_schema_refuses_what_is_no_sarif():
    with pytest.raises(jsonschema.ValidationError, match="fatal"):
        valid_sarif(document(race([1], [2])).replace('"error"', '"fatal"'))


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

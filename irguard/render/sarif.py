"""Findings and drift as SARIF 2.1.0, which code hosts show on the lines of a pull request."""

from __future__ import annotations

import itertools
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from irguard.model import Finding, Frame, Kind
from irguard.model.version import VERSION
from irguard.render import findings, kinds
from irguard.render.causes import Cause, by_cause
from irguard.render.kinds import Explanation
from irguard.render.text import printable, printable_lines, some_of
from irguard.settings import sites

if TYPE_CHECKING:
    from irguard.drift.model import DriftReport, SourceLine
    from irguard.render.run.report import RunReport

_NAMED_ENTRIES = 5
_MOST_LINES_OF_A_CHANGE = 20
_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_LEVELS = ("error", "warning", "note")
# GitHub shows 5,000 results, and refuses a file of over 25,000, or of over 10 MB when compressed.
_MOST_RESULTS = 5_000
_MOST_BYTES = 9_000_000
_MOST_CHARACTERS = 4_000
_MOST_FRAMES = 100
_MOST_FLOWS = 10
_REVIEW = "Read the change in the report of `irguard diff`."
_OTHER_RULES = {
    "risk": Explanation("This kind of edit is known to cause bugs that a test at small sizes passes.", _REVIEW),
    "results-differ": Explanation("The old and the new code give different results from the same inputs.", _REVIEW),
    "left-out": Explanation("There are more results than GitHub takes.", "Read the run's own report."),
}


@dataclass(frozen=True)
class _Alert:
    rule: str
    level: str
    text: str
    place: Frame | SourceLine | None
    findings: tuple[Finding, ...] = ()
    """Those of one cause, for their call stacks."""


_Alerts = Iterable[tuple[_Alert, Sequence[str]]]
"""Each with the entries or tests that have it."""


def of_run(report: RunReport) -> str:
    return _document(_of_causes(report.causes, report.root), report.root, report.category)


def of_drift(report: DriftReport, root: Path, flags: str) -> str:
    """`flags` are those that select the entries."""
    found = ((it, str(entry.id)) for entry in report.entries for it in (*entry.findings, *entry.new_findings))
    grouped: dict[object, tuple[_Alert, list[str]]] = {}
    for alert, entry in _drift_alerts(report):
        subject = "" if alert.rule == "results-differ" else alert.text.partition("\n")[0]
        grouped.setdefault((alert.rule, alert.place, subject), (alert, []))[1].append(entry)
    return _document([*_of_causes(by_cause(found), root), *grouped.values()], root, f"diff {flags}".strip())


def _drift_alerts(report: DriftReport) -> Iterator[tuple[_Alert, str]]:
    groups = {entry: group for group in report.groups for entry in group.entries}
    for entry in report.entries:
        sections = groups[entry.id].sections if entry.id in groups else ()
        sources = (source for section in sections for hunk in section.hunks for source in hunk.sources)
        lines: list[SourceLine | None] = [*dict.fromkeys(sources)] or [entry.place]
        for risk in entry.risks:
            rule = f"risk/{risk.kind.replace(' ', '-')}"
            yield _Alert(rule, "warning", risk.words, risk.source or lines[0]), str(entry.id)
        if (results := entry.results) and results.differ:
            yield _Alert("results-differ", "warning", f"results differ: {results.detail}", lines[0]), str(entry.id)
        for line in lines[:_MOST_LINES_OF_A_CHANGE]:
            yield _Alert("drift", "note", entry.verdict.value, line), str(entry.id)


def _of_causes(causes: Iterable[Cause], root: Path) -> _Alerts:
    for cause in causes:
        finding = cause.first
        place = Frame(finding.file, finding.line or 1) if finding.file else None
        if place is None and finding.test:
            place = sites.place_of_test(finding.test, root)
        case = f" in case {finding.case}" if finding.case else ""
        text = f"{finding.kind.value}{case}: {findings.relative(finding.message, root)}"
        yield _Alert(finding.kind.value, "error", text, place, tuple(cause.findings)), cause.met_by


def _document(alerts: _Alerts, root: Path, category: str) -> str:
    # Code hosts look for paths from the top of the repository, and a project may lie below it.
    top = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), root)
    by_level = sorted(alerts, key=lambda pair: _LEVELS.index(pair[0].level))
    results = _within_limits(_result(alert, names, root, top) for alert, names in by_level)
    if left_out := by_level[len(results) :]:
        text = f"{len(left_out):,} more results do not fit in this file; the run's own report has them all"
        results.append(_result(_Alert("left-out", left_out[0][0].level, text, None), left_out[0][1], root, top))
    levels = {each["ruleId"]: each["level"] for each in reversed(results)}
    driver = {"name": "irguard", "version": VERSION, "rules": [_rule(*pair) for pair in sorted(levels.items())]}
    # An upload replaces the earlier one of its category, and the action cannot change one that the file names.
    folder = "" if top == root else f"{root.relative_to(top)}/"
    details = {"id": printable(f"irguard/{folder}{findings.relative(category, root)}/")}
    run = {"tool": {"driver": driver}, "automationDetails": details, "results": results}
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}) + "\n"


def _within_limits(results: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """The first ones, with room for one more."""
    kept, size = [], 0
    for result in itertools.islice(results, _MOST_RESULTS - 1):
        if (size := size + len(json.dumps(result))) > _MOST_BYTES:
            break
        kept.append(result)
    return kept


def _rule(rule: str, level: str) -> dict[str, Any]:
    """GitHub shows the short description as an alert's title, and the help under its code."""
    meaning, fix = _OTHER_RULES.get(rule.partition("/")[0]) or kinds.EXPLANATIONS[Kind(rule)]
    return {
        "id": rule,
        "shortDescription": {"text": f"{rule}: {meaning}"},
        "fullDescription": {"text": f"{meaning} {fix}"},
        "help": {"text": f"{meaning}\nUsual fix: {fix}", "markdown": f"{meaning}\n\n**Usual fix:** {fix}"},
        "defaultConfiguration": {"level": level},
    }


def _result(alert: _Alert, names: Sequence[str], root: Path, top: Path) -> dict[str, Any]:
    def path_of(frame: Frame | SourceLine) -> Path:
        return Path(os.path.normpath(root / frame.file))

    def is_inside(frame: Frame | SourceLine | None) -> bool:
        return frame is not None and top in path_of(frame).parents and "site-packages" not in frame.file

    def location(frame: Frame | SourceLine) -> dict[str, Any]:
        uri = quote(os.fsencode(path_of(frame).relative_to(top)))
        return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": max(frame.line, 1)}}}

    def thread_flow(title: str, stack: Sequence[Frame]) -> dict[str, Any]:
        """In the order of execution. A code host cannot show a line outside the repository."""
        frames = [frame for frame in stack[:_MOST_FRAMES] if is_inside(frame)]
        steps = [{**location(it), "message": {"text": title if it is stack[0] else "call"}} for it in reversed(frames)]
        return {"locations": [{"location": step} for step in steps]}

    def code_flow(finding: Finding) -> dict[str, Any]:
        parties = [(finding.kind.value, finding.stack), *[*findings.stacks_of(finding)][1:]]
        return {"threadFlows": [thread_flow(*party) for party in parties if any(map(is_inside, party[1]))]}

    places = (alert.place, *(frame for finding in alert.findings for frame in sites.frames_of(finding)))
    place = next(filter(is_inside, places), None) or Frame("pyproject.toml", 1)
    text = f"{_plain(alert.text)}\nin {_plain(some_of([*dict.fromkeys(names)], _NAMED_ENTRIES))}"
    result = {"ruleId": alert.rule, "level": alert.level, "message": {"text": text}, "locations": [location(place)]}
    distinct = {(finding.stack, finding.other_stack): finding for finding in alert.findings}
    flows = [flow for flow in map(code_flow, [*distinct.values()][:_MOST_FLOWS]) if flow["threadFlows"]]
    return result | ({"codeFlows": flows} if flows else {})


def _plain(text: str) -> str:
    """In a SARIF message, square brackets would make a link, and braces a placeholder."""
    clipped = text if len(text) <= _MOST_CHARACTERS else f"{text[:_MOST_CHARACTERS]}..."
    escapes = {"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"}
    return "\n".join(printable_lines(clipped)).translate(str.maketrans(escapes))

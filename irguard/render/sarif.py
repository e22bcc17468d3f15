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

from irguard.model import EntryId, Finding, Frame, Outcome
from irguard.model.version import VERSION
from irguard.render.findings import relative
from irguard.render.text import and_more, printable_lines

if TYPE_CHECKING:
    from irguard.drift.model import DriftReport, SourceLine

_NAMED_ENTRIES = 5
_MOST_LINES_OF_A_CHANGE = 20
_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_LEVELS = ("error", "warning", "note")
# GitHub shows 5,000 results, and refuses a file of over 25,000, or of over 10 MB when compressed.
_MOST_RESULTS = 5_000
_MOST_BYTES = 9_000_000
_MOST_CHARACTERS = 4_000
_MOST_FRAMES = 100


@dataclass(frozen=True)
class _Alert:
    rule: str
    level: str
    text: str
    place: Frame | SourceLine | None
    stacks: tuple[tuple[Frame, ...], ...] = ()


def of_outcome(outcome: Outcome, root: Path) -> str:
    alerts = ((_of_finding(found, root), each.id) for each in outcome.results for found in each.findings)
    return _document(alerts, root, outcome.command)


def of_drift(report: DriftReport, root: Path) -> str:
    return _document(_drift_alerts(report, root), root, "diff")


def _drift_alerts(report: DriftReport, root: Path) -> Iterator[tuple[_Alert, EntryId]]:
    groups = {entry: group for group in report.groups for entry in group.entries}
    for entry in report.entries:
        sections = groups[entry.id].sections if entry.id in groups else ()
        sources = (source for section in sections for hunk in section.hunks for source in hunk.sources)
        lines: list[SourceLine | None] = [*dict.fromkeys(sources)] or [entry.place]
        for finding in (*entry.findings, *entry.new_findings):
            yield _of_finding(finding, root), entry.id
        for risk in entry.risks:
            rule = f"risk/{risk.kind.replace(' ', '-')}"
            yield _Alert(rule, "warning", risk.words, risk.source or lines[0]), entry.id
        if (results := entry.results) and results.differ:
            yield _Alert("results-differ", "warning", f"results differ: {results.detail}", lines[0]), entry.id
        for line in lines[:_MOST_LINES_OF_A_CHANGE]:
            yield _Alert("drift", "note", entry.verdict.value, line), entry.id


def _of_finding(finding: Finding, root: Path) -> _Alert:
    place = Frame(finding.file, finding.line or 1) if finding.file else None
    case = f" in case {finding.case}" if finding.case else ""
    text = f"{finding.kind.value}{case}: {relative(finding.message, root)}"
    return _Alert(finding.kind.value, "error", text, place, tuple(filter(None, (finding.stack, finding.other_stack))))


def _document(alerts: Iterable[tuple[_Alert, EntryId]], root: Path, command: str) -> str:
    """One result for each rule and line, however many entries have it."""
    grouped: dict[object, tuple[_Alert, list[EntryId]]] = {}
    for alert, entry in alerts:
        subject = "" if alert.rule == "results-differ" else alert.stacks[:1] or alert.text.partition("\n")[0]
        grouped.setdefault((alert.rule, alert.place, subject), (alert, []))[1].append(entry)
    # Code hosts look for paths from the top of the repository, and a project may lie below it.
    top = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), root)
    by_level = sorted(grouped.values(), key=lambda pair: _LEVELS.index(pair[0].level))
    results = _within_limits(_result(alert, [*dict.fromkeys(entries)], root, top) for alert, entries in by_level)
    if left_out := by_level[len(results) :]:
        text = f"{len(left_out):,} more results do not fit in this file; `irguard {command}` prints them all"
        results.append(_result(_Alert("left-out", left_out[0][0].level, text, None), left_out[0][1], root, top))
    rules = [_rule(rule, command) for rule in sorted({each["ruleId"] for each in results})]
    driver = {"name": "irguard", "version": VERSION, "rules": rules}
    run = {"tool": {"driver": driver}, "automationDetails": {"id": f"irguard/{command}/"}, "results": results}
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}) + "\n"


def _within_limits(results: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """The first ones, with room for one more."""
    kept, size = [], 0
    for result in itertools.islice(results, _MOST_RESULTS - 1):
        if (size := size + len(json.dumps(result))) > _MOST_BYTES:
            break
        kept.append(result)
    return kept


def _rule(rule: str, command: str) -> dict[str, Any]:
    """GitHub asks for all three texts."""
    return {
        "id": rule,
        "shortDescription": {"text": rule},
        "fullDescription": {"text": f"`irguard {command}` reports {rule}."},
        "help": {"text": f"Run `irguard {command}` for the whole report."},
    }


def _result(alert: _Alert, entries: Sequence[EntryId], root: Path, top: Path) -> dict[str, Any]:
    def path_of(frame: Frame | SourceLine) -> Path:
        return Path(os.path.normpath(root / frame.file))

    def is_inside(frame: Frame | SourceLine | None) -> bool:
        return frame is not None and top in path_of(frame).parents and "site-packages" not in frame.file

    def location(frame: Frame | SourceLine) -> dict[str, Any]:
        path = path_of(frame)
        uri = quote(os.fsencode(path.relative_to(top))) if is_inside(frame) else path.as_uri()
        return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": max(frame.line, 1)}}}

    places = (alert.place, *(frame for stack in alert.stacks for frame in stack))
    place = next(filter(is_inside, places), None) or Frame("pyproject.toml", 1)
    named = ", ".join(map(str, entries[:_NAMED_ENTRIES]))
    text = f"{_plain(alert.text)}\nin {_plain(named)}{and_more(len(entries) - _NAMED_ENTRIES)}"
    result = {"ruleId": alert.rule, "level": alert.level, "message": {"text": text}, "locations": [location(place)]}
    stacks = [{"frames": [{"location": location(frame)} for frame in each[:_MOST_FRAMES]]} for each in alert.stacks]
    # The schema wants them unique, and both parties to a race may be one line.
    unique = [stack for index, stack in enumerate(stacks) if stack not in stacks[:index]]
    return result | ({"stacks": unique} if unique else {})


def _plain(text: str) -> str:
    """In a SARIF message, square brackets would make a link, and braces a placeholder."""
    clipped = text if len(text) <= _MOST_CHARACTERS else f"{text[:_MOST_CHARACTERS]}..."
    escapes = {"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"}
    return "\n".join(printable_lines(clipped)).translate(str.maketrans(escapes))

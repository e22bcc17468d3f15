"""Findings and drift as SARIF 2.1.0, which code hosts show on the lines of a pull request."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from irguard.model import EntryId, Finding, Frame, Outcome
from irguard.render.findings import relative
from irguard.render.text import and_more

if TYPE_CHECKING:
    from irguard.drift.model import DriftReport, SourceLine

_NAMED_ENTRIES = 5
_MOST_LINES_OF_A_CHANGE = 20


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
    results = [_result(alert, [*dict.fromkeys(entries)], root, top) for alert, entries in grouped.values()]
    driver = {"name": "irguard", "rules": [{"id": rule} for rule in sorted({each["ruleId"] for each in results})]}
    run = {"tool": {"driver": driver}, "automationDetails": {"id": f"irguard/{command}/"}, "results": results}
    return json.dumps({"version": "2.1.0", "runs": [run]}, indent=1) + "\n"


def _result(alert: _Alert, entries: Sequence[EntryId], root: Path, top: Path) -> dict[str, Any]:
    def is_inside(frame: Frame | SourceLine | None) -> bool:
        return frame is not None and (root / frame.file).is_relative_to(top) and "site-packages" not in frame.file

    def location(frame: Frame | SourceLine) -> dict[str, Any]:
        path = root / frame.file
        uri = quote(os.fsencode(path.relative_to(top))) if is_inside(frame) else path.as_uri()
        return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": max(frame.line, 1)}}}

    places = (alert.place, *(frame for stack in alert.stacks for frame in stack))
    place = next(filter(is_inside, places), None) or Frame("pyproject.toml", 1)
    named = ", ".join(map(str, entries[:_NAMED_ENTRIES]))
    text = f"{alert.text}\nin {named}{and_more(len(entries) - _NAMED_ENTRIES)}"
    # In a SARIF message, square brackets would make a link.
    escaped = text.replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")
    result = {"ruleId": alert.rule, "level": alert.level, "message": {"text": escaped}, "locations": [location(place)]}
    stacks = [{"frames": [{"location": location(frame)} for frame in stack]} for stack in alert.stacks]
    return result | ({"stacks": stacks} if stacks else {})

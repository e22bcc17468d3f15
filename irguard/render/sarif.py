"""Findings and drift as SARIF 2.1.0, which code hosts show on the lines of a pull request."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from irguard.model import Finding, Frame, Outcome
from irguard.render.findings import relative

if TYPE_CHECKING:
    from irguard.drift.model import DriftReport

_NAMED_ENTRIES = 5
_MOST_LINES_OF_A_CHANGE = 20


@dataclass(frozen=True)
class _Remark:
    rule: str
    level: str
    text: str
    place: Frame | None
    stacks: tuple[tuple[Frame, ...], ...] = ()


def of_outcome(outcome: Outcome, root: Path) -> str:
    remarks = ((_of_finding(found, root), str(each.id)) for each in outcome.results for found in each.findings)
    return _document(remarks, root, outcome.command)


def of_drift(report: "DriftReport", root: Path) -> str:
    return _document(_drift_remarks(report, root), root, "diff")


def _drift_remarks(report: "DriftReport", root: Path) -> Iterator[tuple[_Remark, str]]:
    groups = {entry: group for group in report.groups for entry in group.entries}
    for entry in report.entries:
        sections = groups[entry.id].sections if entry.id in groups else ()
        lines = [*dict.fromkeys(source for section in sections for hunk in section.hunks for source in hunk.sources)]
        fallback = next(iter(lines), entry.place)
        results = entry.results
        for finding in (*entry.findings, *(results.findings if results else ())):
            yield _of_finding(finding, root), entry.id
        for risk in entry.risks:
            yield (
                _Remark(f"risk/{risk.kind.replace(' ', '-')}", "warning", risk.words, _frame(risk.source or fallback)),
                entry.id,
            )
        if results and results.differ:
            yield _Remark("results-differ", "warning", f"results differ: {results.detail}", _frame(fallback)), entry.id
        for line in lines[:_MOST_LINES_OF_A_CHANGE] or [entry.place or ""]:
            yield _Remark("drift", "note", entry.verdict.value, _frame(line)), entry.id


def _frame(source: str | None) -> Frame | None:
    file, _, line = (source or "").rpartition(":")
    return Frame(file, int(line)) if line.isdecimal() else None


def _of_finding(finding: Finding, root: Path) -> _Remark:
    place = Frame(finding.file, finding.line or 1) if finding.file else None
    text = (
        f"{finding.kind.value}{f' in case {finding.case}' if finding.case else ''}: {relative(finding.message, root)}"
    )
    return _Remark(finding.kind.value, "error", text, place, tuple(filter(None, (finding.stack, finding.other_stack))))


def _document(remarks: Iterable[tuple[_Remark, str]], root: Path, command: str) -> str:
    """One result for each rule and line, however many entries meet it."""
    grouped: dict[object, tuple[_Remark, list[str]]] = {}
    for remark, entry in remarks:
        subject = remark.stacks[:1] or remark.text.partition("\n")[0] * (remark.rule != "results-differ")
        grouped.setdefault((remark.rule, remark.place, subject), (remark, []))[1].append(entry)
    # Code hosts look for paths from the top of the repository, and a project may lie below it.
    top = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), root)
    results = [_result(remark, [*dict.fromkeys(entries)], root, top) for remark, entries in grouped.values()]
    driver = {"name": "irguard", "rules": [{"id": rule} for rule in sorted({each["ruleId"] for each in results})]}
    run = {"tool": {"driver": driver}, "automationDetails": {"id": f"irguard/{command}/"}, "results": results}
    return json.dumps({"version": "2.1.0", "runs": [run]}, indent=1) + "\n"


def _result(remark: _Remark, entries: Sequence[str], root: Path, top: Path) -> dict[str, Any]:
    def is_inside(frame: Frame | None) -> bool:
        return frame is not None and (root / frame.file).is_relative_to(top) and "site-packages" not in frame.file

    def location(frame: Frame) -> dict[str, Any]:
        path = root / frame.file
        uri = quote(os.fsencode(path.relative_to(top))) if is_inside(frame) else path.as_uri()
        return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": max(frame.line, 1)}}}

    places = (remark.place, *(frame for stack in remark.stacks for frame in stack))
    place = next(filter(is_inside, places), None) or Frame("pyproject.toml", 1)
    more = f" and {len(entries) - _NAMED_ENTRIES} more" * (len(entries) > _NAMED_ENTRIES)
    text = f"{remark.text}\nin {', '.join(entries[:_NAMED_ENTRIES])}{more}"
    # In a SARIF message, square brackets would make a link.
    escaped = text.replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")
    result = {
        "ruleId": remark.rule,
        "level": remark.level,
        "message": {"text": escaped},
        "locations": [location(place)],
    }
    stacks = [{"frames": [{"location": location(frame)} for frame in stack]} for stack in remark.stacks]
    return result | ({"stacks": stacks} if stacks else {})

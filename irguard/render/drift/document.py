"""The report as JSON, in the shape that the other commands print."""

import json
from dataclasses import asdict
from typing import Any

from irguard.drift.model import DriftReport, EntryDrift, Group, Hunk, Results, Risk, Verdict
from irguard.model import EntryId, Status
from irguard.render import timings

_STATUSES = {Verdict.NEW: Status.MISSING, Verdict.REMOVED: Status.ORPHAN}


def render(report: DriftReport) -> str:
    numbers = {entry: number for number, group in enumerate(report.groups) for entry in group.entries}
    entries = [_entry(entry) | {"change": numbers.get(entry.id)} for entry in report.entries]
    entries += [_record(entry, Status.OK) for entry in report.unchanged]
    data = {"version": 1, "entries": entries, "changes": list(map(_change, report.groups))}
    return json.dumps(data | ({"timings": timings.as_data(report.timings)} if report.timings else {}), indent=1)


def _record(entry: EntryId, status: Status) -> dict[str, Any]:
    return {"id": str(entry), "status": status.value, "device": None, "validated": False, "findings": []}


def _entry(entry: EntryDrift) -> dict[str, Any]:
    status = Status.of(entry.findings) if entry.findings else _STATUSES.get(entry.verdict, Status.DRIFT)
    return _record(entry.id, status) | {
        "findings": [asdict(finding) for finding in entry.findings],
        "verdict": entry.verdict,
        "same_code": entry.same_code,
        "notes": [entry.note] if entry.note else [],
        "risks": [_risk(it) for it in entry.risks],
        "improvements": list(map(asdict, entry.improvements)),
        "results": entry.results and _results(entry.results),
        "same_results": entry.same_results,
        "threads": entry.threads,
        "hurt": [asdict(shift) for shift in entry.shifts if shift.hurt],
        "helped": [asdict(shift) for shift in entry.shifts if not shift.hurt],
    }


def _risk(risk: Risk) -> dict[str, Any]:
    source = risk.source and str(risk.source)
    return {"kind": risk.kind, "words": risk.words, "source": source, "detail": risk.detail, "code": risk.code}


def _results(results: Results) -> dict[str, Any]:
    findings = [asdict(finding) for finding in results.findings]
    return {"sameness": results.sameness, "detail": results.explanation, "findings": findings}


def _change(group: Group) -> dict[str, Any]:
    ids = list(map(str, group.entries))
    parts = [
        {"part": it.part, "added": it.added, "removed": it.removed, "hunks": list(map(_hunk, it.hunks))}
        for it in group.sections
    ]
    return {"entries": ids, "example": ids[0], "specializations": group.specializations, "parts": parts}


def _hunk(hunk: Hunk) -> dict[str, Any]:
    lines = [sign + line.text for sign, line in hunk.unified()]
    return {"function": hunk.function, "sources": list(map(str, hunk.sources)), "code": hunk.code, "lines": lines}

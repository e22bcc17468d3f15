"""The report as JSON, in the shape that the other commands print."""

import json
from dataclasses import asdict
from typing import Any

from irguard.drift.model import DriftReport, EntryDrift, Group, Verdict
from irguard.model import Status
from irguard.render import timings

_STATUSES = {Verdict.NEW: Status.MISSING, Verdict.REMOVED: Status.ORPHAN}


def render(report: DriftReport) -> str:
    numbers = {entry: number for number, group in enumerate(report.groups) for entry in group.entries}
    entries = [_entry(entry) | {"change": numbers.get(entry.id)} for entry in report.entries]
    entries += [_record(entry, Status.OK) for entry in report.unchanged]
    data = {"version": 1, "entries": entries, "changes": list(map(_change, report.groups))}
    return json.dumps(data | ({"timings": timings.as_data(report.timings)} if report.timings else {}), indent=1)


def _record(entry: str, status: Status) -> dict[str, Any]:
    return {"id": entry, "status": status.value, "device": None, "validated": False, "findings": []}


def _entry(entry: EntryDrift) -> dict[str, Any]:
    status = Status.of(entry.findings) if entry.findings else _STATUSES.get(entry.verdict, Status.DRIFT)
    return _record(entry.id, status) | {
        "findings": [asdict(finding) for finding in entry.findings],
        "verdict": entry.verdict,
        "same_code": entry.same_code,
        "notes": [entry.note] if entry.note else [],
        "risks": [asdict(risk) for risk in entry.risks],
        "results": entry.results and asdict(entry.results),
        "same_results": entry.same_results,
        "threads": entry.threads,
        "hurt": [asdict(shift) for shift in entry.shifts if shift.hurt],
        "helped": [asdict(shift) for shift in entry.shifts if not shift.hurt],
    }


def _change(group: Group) -> dict[str, Any]:
    parts = [
        {
            "part": section.part,
            "added": section.added,
            "removed": section.removed,
            "hunks": [
                {
                    "function": hunk.function,
                    "sources": hunk.sources,
                    "code": hunk.code,
                    "lines": [sign + line.text for sign, line in hunk.unified()],
                }
                for hunk in section.hunks
            ],
        }
        for section in group.sections
    ]
    return {
        "entries": group.entries,
        "example": group.example,
        "specializations": group.specializations,
        "parts": parts,
    }

"""A run as JSON."""

import json
from typing import Any

from irguard.render import coverage, findings
from irguard.render.run.report import NotChecked, RunReport


def render(report: RunReport) -> str:
    root = report.root
    document = {
        "version": 1,
        "entries": report.entries,
        "failed": report.fails,
        "causes": [{**findings.as_data(cause.first, root), "met_by": cause.met_by} for cause in report.causes],
        "not_checked": [_as_data(each, report) for each in report.not_checked],
    }
    if report.coverage is not None:
        document["coverage"] = coverage.as_data(report.coverage, root)
    return json.dumps(document, indent=1)


def _as_data(each: NotChecked, report: RunReport) -> dict[str, Any]:
    detail = findings.relative(each.detail, report.root)
    return {"id": each.name, "reason": each.reason, "detail": detail, "fails": each.fails}

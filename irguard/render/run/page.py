"""A run as one HTML page that needs no other file."""

import collections
from functools import partial

import jinja2

from irguard.files import shown
from irguard.model import Kind
from irguard.model.grouping import group_by_key
from irguard.render import coverage, findings, kinds
from irguard.render.run.report import RunReport
from irguard.render.run.source import SourceFiles
from irguard.render.text import printable_lines
from irguard.settings.waivers import waiver_for

_MOST_OPEN = 5
"""With more findings or files, each starts as one line."""
_MOST_LISTED = 200
_MOST_CAUSES = 2000


def render(report: RunReport) -> str:
    root = report.root
    environment = jinja2.Environment(
        # The second has the style that both pages share.
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(f"irguard.render.{each}") for each in ("run", "drift")]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["plain"] = lambda text: "\n".join(printable_lines(findings.relative(text, root)))
    environment.filters["thousands"] = "{:,}".format
    causes = [cause for cause in report.causes if cause.first.kind is not Kind.UNCHECKED]  # those have a section
    causes.sort(key=lambda cause: (cause.first.file is None, cause.first.file or "", cause.first.line or 0))
    reasons = group_by_key(((each.reason, each.fails), each) for each in report.not_checked)
    return environment.get_template("run.html.j2").render(
        report=report,
        causes=causes,
        counts=collections.Counter(cause.first.kind.value for cause in causes).most_common(),
        reasons=sorted(reasons.items(), key=lambda pair: not pair[0][1]),
        files=[] if report.coverage is None else [*coverage.by_file(report.coverage)],
        coverage=coverage,
        sources=SourceFiles(),
        explanations=kinds.EXPLANATIONS,
        stacks_of=findings.stacks_of,
        place_of=partial(findings.place_of, root=root),
        shown=partial(shown, root=root),
        waiver_for=partial(waiver_for, root=root),
        most_open=_MOST_OPEN,
        most_listed=_MOST_LISTED,
        most_causes=_MOST_CAUSES,
    )

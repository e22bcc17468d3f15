"""The report for a pull request. Whatever a user wrote goes inside code spans and fences, where it stays text."""

import re
from collections.abc import Iterable, Iterator, Sequence

from irguard.drift import resources
from irguard.drift.model import DriftReport, Group, count
from irguard.model import EntryId
from irguard.render import timings
from irguard.render.drift.limits import Limits, braced, listed
from irguard.render.drift.terminal import describe, section_lines
from irguard.render.text import and_more, printable

GITHUB_LIMIT = 65_536

_LIMITS_TO_TRY = (
    Limits(columns=200, rows=120, groups=20, items=40),
    Limits(columns=160, rows=40, groups=12, items=20),
    Limits(columns=160, rows=24, groups=5, items=10),
    Limits(columns=120, rows=12, groups=2, items=3),
)
_LONGEST_NAME = 600


def render(report: DriftReport) -> str:
    for limits in _LIMITS_TO_TRY:
        text = _joined([*_opening(report), *_details(report, limits)])
        if len(text.encode()) <= GITHUB_LIMIT:
            return text
    return _joined([*_opening(report), *_totals(report), "The rest is too long for this page: see the HTML report."])


def _joined(paragraphs: Iterable[str]) -> str:
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _opening(report: DriftReport) -> list[str]:
    return [f"## Kernel drift from {_code(report.old)} to {_code(report.new)}", report.summary]


def _details(report: DriftReport, limits: Limits) -> Iterator[str]:
    causes = list(report.errors_by_cause().items())
    for findings, ids in causes[: limits.items]:
        lines = [line for finding in findings for line in describe(finding)]
        yield from (f"### :x: {findings[0].kind.value} ({len(ids):,})", _ids(ids, limits))
        yield from (_fenced(lines[: limits.rows]), _more(len(lines) - limits.rows, "lines"))
    yield _more(len(causes) - limits.items, "errors")
    yield from _risks(report, limits)
    yield from _improvements(report, limits)
    for results, ids in report.results()[: limits.items]:
        example = f", such as {_code(ids[0])}" if results.differ else ""
        detail = f": {_code(results.explanation)}" if results.detail else ""
        yield f"**{results.sameness.value}** in {count(len(ids), 'entry', 'entries')}{example}{detail}"
    for (verdict, note), ids in report.by_verdict().items():
        yield from (f"**{verdict.value}** ({len(ids):,})" + (f": {_code(note)}" if note else ""), _ids(ids, limits))
    yield from _speed(report, limits)
    yield from _totals(report)
    for title, hurt in (("Hurt", True), ("Helped", False)):
        yield from _kernel_changes(title, resources.kernel_changes(report.entries, hurt), limits)
    for number, group in enumerate(report.groups[: limits.groups], 1):
        yield from _group(number, group, report, limits)
    yield _more(len(report.groups) - limits.groups, "changes")


def _item(kind: str, texts: Iterable[str], ids: Sequence[EntryId]) -> str:
    lines = [*map(_code, filter(None, texts)), f"in {_code(ids[0])}{and_more(len(ids) - 1)}"]
    return f"- **{kind}**: " + "  \n  ".join(lines)


def _risks(report: DriftReport, limits: Limits) -> Iterator[str]:
    items = [_item(risk.kind, (str(risk), risk.code), ids) for risk, ids in report.risks().items()]
    items += [_item("new finding", describe(finding)[:1], ids) for finding, ids in report.new_findings_by_line()]
    if items:
        yield from (f"### :warning: Risks ({len(items):,})", "\n".join(items[: limits.items]))
        yield _more(len(items) - limits.items, "risks")


def _improvements(report: DriftReport, limits: Limits) -> Iterator[str]:
    if items := [_item(each.kind, [each.words], ids) for each, ids in report.improvements().items()]:
        yield from (f"### Improvements ({len(items):,})", "\n".join(items[: limits.items]))
        yield _more(len(items) - limits.items, "improvements")


def _ids(ids: Sequence[EntryId], limits: Limits) -> str:
    lines = listed(ids, limits)
    shown = [_code(line) for line in lines[: limits.items]]
    return "\n".join(f"- {item}" for item in (*shown, _more(len(lines) - limits.items, "lines of entries")) if item)


def _speed(report: DriftReport, limits: Limits) -> Iterator[str]:
    if report.timings:
        timed, untimed = report.timings.timed, report.timings.untimed
        yield from ("### Speed", _code(report.timings.summary))
        rows = [(_code(entry), _code(case), *rest) for entry, case, *rest in map(timings.cells, timed[: limits.items])]
        yield _table(timings.HEADINGS, ["---"] * len(timings.HEADINGS), *rows) if rows else ""
        yield _more(len(timed) - limits.items, "cases")
        yield "\n".join(f"- {_code(entry)} was not timed: {_code(cause)}" for entry, cause in untimed[: limits.items])
        yield _more(len(untimed) - limits.items, "entries")


def _totals(report: DriftReport) -> Iterator[str]:
    if totals := resources.totals(report.entries):
        rows = [(t.label, f"{t.before:,}", f"{t.after:,}", t.change, str(t.helped), str(t.hurt)) for t in totals]
        yield "### Resources"
        yield _table(
            ("in affected kernels", "before", "after", "change", "helped", "hurt"), ["---"] + ["--:"] * 5, *rows
        )


def _kernel_changes(title: str, changes: Sequence[resources.KernelShifts], limits: Limits) -> Iterator[str]:
    if changes:
        shown = changes[: limits.items]
        rows = [(_code(braced(each.entries, limits)[0]), _code(each.kernel), each.figures) for each in shown]
        yield f"#### {title} ({count(resources.kernels_in(changes), 'kernel', 'kernels')})"
        yield _table(("entry", "kernel", "figures"), ["---"] * 3, *rows)
        yield _more(resources.kernels_in(changes[limits.items :]), "kernels")


def _group(number: int, group: Group, report: DriftReport, limits: Limits) -> Iterator[str]:
    yield f"### Change {number} of {len(report.groups)}, in {count(len(group.entries), 'entry', 'entries')}"
    if len(group.entries) not in (1, len(report.entries)):
        yield _ids(group.entries, limits)
    yield report.results_of(group).capitalize()
    yield f"As it is in {_code(group.example)}:"
    if group.specializations:
        yield _fenced([printable(line)[: 4 * limits.columns] for line in group.specializations[: limits.items]])
    for section in group.sections:
        yield _fenced([line.plain for line in section_lines(section, limits)], "diff")


def _more(number: int, what: str) -> str:
    return f"*and {number:,} more {what}, not shown*" if number > 0 else ""


def _table(*rows: Sequence[str]) -> str:
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in rows)


def _short(text: str) -> str:
    text = printable(text)
    return text if len(text) <= _LONGEST_NAME else text[:_LONGEST_NAME] + "… (cut)"


def _backticks_around(text: str, fewest: int) -> str:
    return "`" * max([fewest, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(value: object) -> str:
    text = _short(str(value))
    ticks, space = _backticks_around(text, 1), " " if "`" in text else ""
    return f"{ticks}{space}{text}{space}{ticks}"


def _fenced(lines: Sequence[str], language: str = "") -> str:
    text = "\n".join(map(_short, lines))
    fence = _backticks_around(text, 3)
    return f"{fence}{language}\n{text}\n{fence}"

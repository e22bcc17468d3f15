"""The report for a terminal, in colour."""

import textwrap
from collections.abc import Iterator, Sequence

from rich.text import Text

from irguard.drift import resources
from irguard.drift.model import DriftReport, Group, Line, Sameness, Section, Verdict, count, such_as
from irguard.model import EntryId, Finding
from irguard.render import timings
from irguard.render.drift.limits import Limits, abridged, braced, listed
from irguard.render.text import and_more, printable

LIMITS = Limits(columns=150, rows=40, groups=12, items=6)

_VERDICT_STYLES = {
    Verdict.CHANGED: "yellow",
    Verdict.LAUNCHES: "yellow",
    Verdict.LARGE: "red",
    Verdict.UNKNOWN: "red",
    Verdict.IDENTICAL: "green",
}
_RESULTS_STYLES = {Sameness.DIFFERENT: "bold red", Sameness.IDENTICAL: "bold green"}
_SIGN_STYLES = {"-": "red", "+": "green", " ": "", "\\": "dim"}


def render(report: DriftReport, limits: Limits = LIMITS) -> Text:
    paragraphs = [
        [_text(f"Kernel drift {report.title}", "bold"), _text(report.summary)],
        _errors(report, limits),
        _risks(report, limits),
        _improvements(report, limits),
        _results(report, limits),
        _verdicts(report, limits),
        _speed(report, limits),
        _totals(resources.totals(report.entries)),
        _kernel_changes(report, limits, hurt=True),
        _kernel_changes(report, limits, hurt=False),
        *(_group(number, group, report, limits) for number, group in enumerate(report.groups[: limits.groups], 1)),
        _more(len(report.groups) - limits.groups, "changes; --full shows them", indent=""),
    ]
    return Text("\n\n").join(Text("\n").join(lines) for lines in map(list, paragraphs) if lines)


def describe(finding: Finding) -> list[str]:
    where = f"{finding.file}:{finding.line}: " if finding.file else ""
    return f"{finding.kind.value}: {where}{finding.message}".splitlines()


def section_lines(section: Section, limits: Limits) -> Iterator[Text]:
    hunks, cuts = abridged(section, limits)
    yield _text(section.heading, "bold")
    for hunk in hunks:
        yield _text(f"@@ {hunk.heading}", "cyan")
        yield from (_text(f"@@   {line[: limits.columns]}", "cyan") for line in hunk.code if line)
        yield from (_diff_line(sign, line) for sign, line in hunk.unified())
    if cuts:
        yield _text(f"({cuts})", "dim")


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def _more(number: int, what: str, indent: str = "  ") -> list[Text]:
    return [_text(f"{indent}... and {number:,} more {what}", "dim")] if number > 0 else []


def _diff_line(sign: str, line: Line) -> Text:
    text = _text(sign + line.text, _SIGN_STYLES[sign])
    for start, end in line.marks:
        text.stylize("reverse", start + 1, end + 1)
    return text


def _ids(ids: Sequence[EntryId], limits: Limits) -> Iterator[Text]:
    lines = listed(ids, limits)
    yield from (_text(f"  {line}") for line in lines[: limits.items])
    yield from _more(len(lines) - limits.items, "lines of entries")


def _errors(report: DriftReport, limits: Limits) -> Iterator[Text]:
    causes = list(report.errors_by_cause().items())
    for findings, ids in causes[: limits.items]:
        yield _text(f"{findings[0].kind.value} ({len(ids):,})", "bold red")
        yield from _ids(ids, limits)
        lines = [line for finding in findings for line in describe(finding)]
        yield from (_text(f"    {line}", "red") for line in lines[: limits.rows])
        yield from _more(len(lines) - limits.rows, "lines", indent="    ")
    yield from _more(len(causes) - limits.items, "errors", indent="")


def _where(ids: Sequence[EntryId]) -> Text:
    return _text(f"    in {ids[0]}{and_more(len(ids) - 1)}", "dim")


def _risks(report: DriftReport, limits: Limits) -> Iterator[Text]:
    risks, findings = list(report.risks().items()), report.new_findings_by_line()
    if risks or findings:
        yield _text(f"Risks ({len(risks) + len(findings):,})", "bold red")
    for risk, ids in risks[: limits.items]:
        yield _text(f"  {risk}", "red")
        if risk.code:
            yield _text(f"    {risk.code[: limits.columns]}")
        yield _where(ids)
    yield from _more(len(risks) - limits.items, "risks; --full shows them")
    for finding, ids in findings[: limits.items]:
        first, *rest = filter(str.strip, describe(finding))
        yield _text(f"  new finding{f', in case {finding.case}' if finding.case else ''}: {first}", "red")
        yield from (_text(f"    {line}") for line in rest[:2])
        yield _where(ids)
    yield from _more(len(findings) - limits.items, "new findings; `irguard run` shows them")


def _improvements(report: DriftReport, limits: Limits) -> Iterator[Text]:
    if improvements := list(report.improvements().items()):
        yield _text(f"Improvements ({len(improvements):,})", "bold green")
    for improvement, ids in improvements[: limits.items]:
        yield from (_text(f"  {improvement.words}", "green"), _where(ids))
    yield from _more(len(improvements) - limits.items, "improvements; --full shows them")


def _results(report: DriftReport, limits: Limits) -> Iterator[Text]:
    for results, ids in report.results()[: limits.items]:
        where = such_as(ids) if results.differ else count(len(ids), "entry", "entries")
        yield _text(f"{results.sameness.value} in {where}", _RESULTS_STYLES.get(results.sameness, "bold"))
        if results.detail:
            yield _text(f"  {results.explanation}")


def _verdicts(report: DriftReport, limits: Limits) -> Iterator[Text]:
    for (verdict, note), ids in report.by_verdict().items():
        yield _text(f"{verdict.value} ({len(ids):,})", f"bold {_VERDICT_STYLES.get(verdict, 'blue')}")
        yield from (_text(f"  {line}", "italic") for line in textwrap.wrap(note, 110, break_long_words=False))
        yield from _ids(ids, limits)


def _speed(report: DriftReport, limits: Limits) -> Iterator[Text]:
    if report.timings:
        yield Text.assemble(("Speed  ", "bold"), _text(report.timings.summary))
        lines = [*timings.table(report.timings), *(f"{id} was not timed: {why}" for id, why in report.timings.untimed)]
        yield from (_text(f"  {line}") for line in lines[: limits.rows])
        yield from _more(len(lines) - limits.rows, "lines")


def _totals(totals: Sequence[resources.Total]) -> Iterator[Text]:
    if totals:
        yield _text(f"{'In affected kernels':<24}{'before':>10}{'after':>10}{'':>9}{'helped':>8}{'hurt':>6}", "bold")
    for total in totals:
        yield Text.assemble(
            f"  {total.label:<22}{total.before:>10,}{total.after:>10,}{total.change:>9}",
            (f"{total.helped:>8}", "green" if total.helped else "dim"),
            (f"{total.hurt:>6}", "red" if total.hurt else "dim"),
        )


def _kernel_changes(report: DriftReport, limits: Limits, hurt: bool) -> Iterator[Text]:
    title, colour = ("Hurt", "red") if hurt else ("Helped", "green")
    changes = resources.kernel_changes(report.entries, hurt)
    if changes:
        yield _text(f"{title} ({count(resources.kernels_in(changes), 'kernel', 'kernels')})", f"bold {colour}")
    for change in changes[: limits.items]:
        (where,) = braced(change.entries, limits)
        yield Text.assemble(_text(f"  {where}  "), _text(change.figures, colour), _text(f"  {change.kernel}", "dim"))
    yield from _more(resources.kernels_in(changes[limits.items :]), "kernels")


def _group(number: int, group: Group, report: DriftReport, limits: Limits) -> Iterator[Text]:
    yield _text(f"Change {number} of {len(report.groups)}, in {such_as(group.entries)}", "bold magenta")
    if results := report.results_of(group):
        yield _text(results, "italic")
    if len(group.entries) not in (1, len(report.entries)):
        yield from _ids(group.entries, limits)
    yield from (_text(line, "italic") for line in group.specializations[: limits.items])
    yield from _more(len(group.specializations) - limits.items, "specialisations")
    for section in group.sections:
        yield from section_lines(section, limits)

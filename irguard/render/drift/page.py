"""The report as one HTML page that needs no other file."""

import itertools
from collections.abc import Iterator

import jinja2
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Token, is_token_subtype

from irguard.drift import resources
from irguard.drift.model import DriftReport, Line, Part, count, such_as
from irguard.model.grouping import group_by_key
from irguard.render import timings
from irguard.render.drift.limits import Limits, abridged
from irguard.render.drift.terminal import describe

LIMITS = Limits(columns=600, rows=400, groups=50, items=0)

_LANGUAGES = {Part.DEVICE_IR: "llvm", Part.LAUNCHER: "llvm", Part.ISA: "amdgpu"}
_TOKEN_CLASSES = {
    Token.Keyword.Type: "type",
    Token.Keyword: "keyword",
    Token.Name.Variable.Global: "symbol",
    Token.Name.Variable: "value",
    Token.Number: "number",
    Token.String: "string",
    Token.Comment: "remark",
}
_AXIS_ENDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)


def render(report: DriftReport, limits: Limits = LIMITS) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("irguard.render.drift"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    lexers = {part: get_lexer_by_name(_LANGUAGES.get(part, "text"), stripnl=False, ensurenl=False) for part in Part}
    shifts = [(number, shift) for number, entry in enumerate(report.entries) for shift in entry.shifts]
    largest = max((abs(shift.ratio) for _, shift in shifts), default=0)
    return environment.get_template("page.html.j2").render(
        report=report,
        limits=limits,
        numbers={str(entry.id): number for number, entry in enumerate(report.entries)},
        facets=_facets(report),
        totals=resources.totals(report.entries),
        kernel_changes=resources.kernel_changes,
        dots=group_by_key((shift.figure, (number, shift)) for number, shift in shifts),
        axis_end=next((end for end in _AXIS_ENDS if end >= largest), _AXIS_ENDS[-1]),
        intervals=report.timings and timings.IntervalChart.of(report.timings),
        abridged=abridged,
        count=count,
        such_as=such_as,
        describe=describe,
        timings=timings,
        pieces=lambda line, part: _pieces(line, lexers[part]),
    )


def _facets(report: DriftReport) -> dict[str, list[str]]:
    rows = [(*entry.id, entry.verdict.value) for entry in report.entries]
    places = {"verdict": 4, "suite": 0, "arch": 2, "flavor": 3}
    return {facet: list(dict.fromkeys(row[place] for row in rows)) for facet, place in places.items()}


def _pieces(line: Line, lexer: Lexer) -> Iterator[tuple[str, str]]:
    """Runs of text with their CSS classes: the syntax's, and `mark` where the two sides differ."""
    classes = [""] * len(line.text)
    for start, token, text in lexer.get_tokens_unprocessed(line.text):
        name = next((name for kind, name in _TOKEN_CLASSES.items() if is_token_subtype(token, kind)), "")
        classes[start : start + len(text)] = [name] * len(text)
    for start, end in line.marks:
        classes[start:end] = [f"{name} mark" for name in classes[start:end]]
    for name, run in itertools.groupby(zip(classes, line.text, strict=True), key=lambda pair: pair[0]):
        yield name.strip(), "".join(character for _, character in run)

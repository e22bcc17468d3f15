"""`irguard diff`: explains drift to a reviewer."""

import argparse
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from rich.console import Console

from irguard.commands.bench.comparing import EntryTimer
from irguard.commands.diff import pairing
from irguard.commands.diff.report_builder import ReportBuilder
from irguard.commands.diff.results import DEFAULT_RUNS
from irguard.drift.model import DriftReport, EntryDrift, count
from irguard.model import CannotStart
from irguard.project import readiness
from irguard.project.project import Project
from irguard.project.selection import Selection
from irguard.render import sarif
from irguard.render.drift import document, markdown, terminal
from irguard.render.drift.limits import UNLIMITED
from irguard.render.output import empty_earlier, require_writable, write_output
from irguard.render.text import printable

_EXPECTATIONS: dict[str, tuple[str, Callable[[EntryDrift], bool]]] = {
    "identical": ("machine code was not shown identical", lambda entry: entry.same_code),
    "same-results": ("results were not shown to be the same", lambda entry: entry.same_results),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    old_side = parser.add_mutually_exclusive_group()
    old_side.add_argument("--base", metavar="REV", help="compare with the goldens at this git revision")
    old_side.add_argument("--flavors", nargs=2, metavar=("A", "B"), help="compare the working tree on two flavors")
    parser.add_argument("--format", choices=("text", "markdown", "html"), default="text")
    parser.add_argument("--output", "-o", type=Path, metavar="FILE", help="write the report here")
    parser.add_argument("--isa", action="store_true", help="also show the diff of the machine code")
    parser.add_argument("--full", action="store_true", help="cut nothing short, show every repeat, and run every entry")
    parser.add_argument("--no-run", action="store_true", help="do not run old and new to compare their results")
    parser.add_argument("--bench", action="store_true", help="also time old against new, on the GPU")
    parser.add_argument(
        "--expect", choices=_EXPECTATIONS, help="exit 1 unless all machine code, or every result, is the same"
    )


def main(project: Project, selection: Selection, args: argparse.Namespace) -> int:
    if args.flavors and selection.flavor:
        raise CannotStart("--flavors already names the flavors; leave out --flavor")
    if args.flavors and args.bench:
        raise CannotStart("--bench times old and new in one process, which cannot hold two flavors")
    require_writable(args.output, "--output")
    if args.no_run and args.expect == "same-results":
        raise CannotStart("--expect same-results has to run the code; leave out --no-run")
    empty_earlier(args.output, "--output")
    report = _report(project, selection, args)
    if args.sarif:
        write_output(args.sarif, "--sarif", sarif.of_drift(report, project.settings.root, selection.flags))
    _publish(report, args)
    for note in project.notes:
        print(f"irguard: {note}", file=sys.stderr)
    if args.expect is None:
        return 0
    if not (report.entries or report.unchanged):
        raise CannotStart("nothing was compared: no selected entry has a golden or launches a kernel")
    failure, holds = _EXPECTATIONS[args.expect]
    if unproven := [entry.id for entry in report.entries if not holds(entry)]:
        others = f" and {count(len(unproven) - 1, 'other', 'others')}" if unproven[1:] else ""
        print(f"irguard: {failure} for {printable(str(unproven[0]))}{others}", file=sys.stderr)
    return int(bool(unproven))


def _report(project: Project, selection: Selection, args: argparse.Namespace) -> DriftReport:
    card = readiness.gpu_for(project, selection, "--bench") if args.bench else None
    runs = 0 if args.no_run else None if args.full or args.expect == "same-results" else DEFAULT_RUNS
    if args.flavors:
        matrix, pairs = pairing.between_flavors(project, selection, *args.flavors)
        old, new = (f"{flavor}, {matrix.toolchains.get(flavor, 'unavailable')}" for flavor in args.flavors)
    else:
        matrix, pairs = pairing.against_goldens(project, selection, args.base, runs)
        old, new = "the goldens" + (f" at {args.base}" if args.base else ""), "the working tree"
    entries = {entry.id: entry for entry in matrix.entries}
    builder = ReportBuilder(project, entries, not args.no_cache, args.base or "HEAD", args.isa, not args.full, runs)
    report = builder.report(old, new, pairs, between_flavors=bool(args.flavors))
    if card is None:
        return report
    _, timings = EntryTimer(project, card, entries, builder.revision).compare(pairs, report)
    return replace(report, timings=timings)


def _publish(report: DriftReport, args: argparse.Namespace) -> None:
    if args.output:
        write_output(args.output, "--output", _rendered(report, args))
    if args.json:
        print(document.render(report))
    elif args.output:
        print(f"{report.summary} The report is in {args.output}")
    elif args.format == "text":
        Console().print(terminal.render(report, UNLIMITED if args.full else terminal.LIMITS), soft_wrap=True)
    else:
        sys.stdout.buffer.write(_rendered(report, args).encode(errors="backslashreplace"))
    sys.stdout.flush()


def _rendered(report: DriftReport, args: argparse.Namespace) -> str:
    if args.format == "markdown":
        return markdown.render(report)
    if args.format == "html":
        from irguard.render.drift import page  # slow to import

        return page.render(report, UNLIMITED if args.full else page.LIMITS)
    return terminal.render(report, UNLIMITED if args.full else terminal.LIMITS).plain + "\n"

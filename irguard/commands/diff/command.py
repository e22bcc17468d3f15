"""`irguard diff`: explains drift to a reviewer."""

import argparse
import sys
from pathlib import Path

from rich.console import Console

from irguard.commands.diff import pairing
from irguard.commands.diff.gathering import Gatherer
from irguard.commands.project import Project
from irguard.commands.selection import Selection
from irguard.drift.model import DriftReport, count
from irguard.model import CannotStart
from irguard.render.drift import document, markdown, terminal
from irguard.render.drift.limits import UNLIMITED
from irguard.render.text import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    old_side = parser.add_mutually_exclusive_group()
    old_side.add_argument("--base", metavar="REV", help="compare with the goldens at this git revision")
    old_side.add_argument("--flavors", nargs=2, metavar=("A", "B"), help="compare the working tree on two flavors")
    parser.add_argument("--format", choices=("text", "markdown", "html"), default="text")
    parser.add_argument("--output", "-o", type=Path, metavar="FILE", help="write the report here")
    parser.add_argument("--isa", action="store_true", help="also show the diff of the machine code")
    parser.add_argument("--full", action="store_true", help="cut nothing short, and show every repeat of an edit")
    parser.add_argument("--expect", choices=("identical",), help="exit 1 unless all machine code is unchanged")


def main(project: Project, selection: Selection, args: argparse.Namespace) -> int:
    if args.flavors and selection.flavor:
        raise CannotStart("--flavors already names the flavors; leave out --flavor")
    if args.output and (args.output.is_dir() or not args.output.parent.is_dir()):
        raise CannotStart(f"--output {args.output} is not a file in a folder that exists")
    report = _report(project, selection, args)
    _publish(report, args)
    unproven = [entry.id for entry in report.entries if not entry.same_code]
    if args.expect and unproven:
        others = f" and {count(len(unproven) - 1, 'other', 'others')}" if unproven[1:] else ""
        print(f"irguard: machine code was not shown identical for {printable(unproven[0])}{others}", file=sys.stderr)
        return 1
    return 0


def _report(project: Project, selection: Selection, args: argparse.Namespace) -> DriftReport:
    if args.flavors:
        matrix, pairs = pairing.between_flavors(project, selection, *args.flavors)
        old, new = (f"{flavor}, {matrix.toolchains.get(flavor, 'unavailable')}" for flavor in args.flavors)
    else:
        matrix, pairs = pairing.against_goldens(project, selection, args.base)
        old, new = "the goldens" + (f" at {args.base}" if args.base else ""), "the working tree"
    entries = {entry.id: entry for entry in matrix.entries}
    gatherer = Gatherer(project, entries, not args.no_cache, args.base or "HEAD", isa=args.isa, fold=not args.full)
    return gatherer.report(old, new, pairs, between_flavors=bool(args.flavors))


def _publish(report: DriftReport, args: argparse.Namespace) -> None:
    if args.output:
        try:
            args.output.write_text(_rendered(report, args), encoding="utf-8", errors="backslashreplace")
        except OSError as error:
            raise CannotStart(f"--output {args.output} cannot be written: {error.strerror}") from error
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

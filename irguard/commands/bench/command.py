"""The arguments and the output of `irguard bench`."""

import argparse
import math

from irguard.commands.bench.comparing import EntryTimer, is_runnable
from irguard.commands.diff import pairing
from irguard.commands.diff.report_builder import ReportBuilder
from irguard.model import CannotStart
from irguard.model.timings import LOWEST_FLOOR
from irguard.project import readiness, timing
from irguard.project.project import Project
from irguard.project.selection import Selection
from irguard.render import timings as rendering


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--base", metavar="REV", help="compare with the goldens at this git revision")
    parser.add_argument("--all", action="store_true", help="time unchanged entries too, each against itself")
    parser.add_argument("--fail-slower", type=_percent, metavar="PERCENT", help="exit 1 unless all stay within this")
    timing.add_rounds_argument(parser)


def _percent(text: str) -> float:
    try:
        percent = float(text.removesuffix("%"))
    except ValueError:
        percent = math.nan
    if not 100 * LOWEST_FLOOR <= percent < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a percentage of {100 * LOWEST_FLOOR:g} or more")
    return percent


def main(project: Project, selection: Selection, args: argparse.Namespace) -> int:
    card = readiness.gpu_for(project, selection, "bench")
    matrix, pairs = pairing.against_goldens(project, selection, args.base)
    entries, revision = {entry.id: entry for entry in matrix.entries}, args.base or "HEAD"
    runnable = [pair for pair in pairs if is_runnable(card, pair, entries)]
    if not runnable:
        raise CannotStart(f"nothing would run on {card}: no selected suite is built for that architecture")
    builder = ReportBuilder(project, entries, not args.no_cache, revision)
    report = builder.report("", "", runnable, between_flavors=False)
    timer = EntryTimer(project, card, entries, revision, args.rounds, args.all, args.fail_slower)
    outcome, timings = timer.compare(pairs, report)
    print((rendering.as_json if args.json else rendering.as_text)(outcome, timings, project.settings.root), flush=True)
    return int(outcome.failed)

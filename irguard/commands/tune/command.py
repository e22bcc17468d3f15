"""The arguments of `irguard tune`, what it sweeps, and where the rows go."""

import argparse
from pathlib import Path

from irguard.commands.tune import writing
from irguard.commands.tune.sweeping import Sweeper
from irguard.devices import Card
from irguard.files import shown
from irguard.isolation.messages import Failure
from irguard.jobs.timing import PlanSweep
from irguard.model import CannotStart, Entry, flag
from irguard.model.sweeps import SweepPlan
from irguard.model.timings import RETARGETED
from irguard.project import matrix, readiness, timing
from irguard.project.project import Project
from irguard.project.selection import Selection
from irguard.project.workers import blamed, on_entry
from irguard.render import sweeps as rendering
from irguard.render.output import require_writable
from irguard.render.text import printable_lines

_Planned = list[tuple[Entry, SweepPlan]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--write", action="store_true", help="put the winners in the table")
    where.add_argument("--output", "-o", type=Path, metavar="FILE", help="write a copy of the table with them here")
    timing.add_rounds_argument(parser)


def main(project: Project, selection: Selection, args: argparse.Namespace) -> int:
    if selection.config or selection.shard:
        raise CannotStart("tune sweeps whole tables, so it takes no --config and no --shard")
    require_writable(args.output, "--output")
    card = readiness.gpu_for(project, selection, "tune")
    planned = _chosen(_plans(project, selection, card), card, write=args.write)
    if args.write or args.output:
        writing.refuse_unwritable([(entry.id.arch, plan) for entry, plan in planned], args.output)
    sweepers = [Sweeper(project, card, *each, rounds=args.rounds, resume=not args.no_cache) for each in planned]
    sweeps = [sweeper.sweep() for sweeper in sweepers]
    is_whole = all(shape.is_whole for sweep in sweeps for shape in sweep.shapes)
    root = project.settings.root
    print((rendering.as_json if args.json else rendering.as_text)(sweeps, root), flush=True)
    if not is_whole:
        ending = "refused: some band has no tile that passed, so nothing was written"
    elif args.write or args.output:
        winners = [
            writing.Winners(entry.id.arch, plan, sweep.card, sweep.shapes)
            for (entry, plan), sweep in zip(planned, sweeps, strict=True)
        ]
        ending = f"wrote {', '.join(shown(path, root) for path in writing.write(winners, args.output))}"
        archs = " ".join(dict.fromkeys(flag("arch", entry.id.arch) for entry, _ in planned))
        ending += f"\nnext: irguard bless --write {archs}" if args.write else ""
    else:
        ending = "nothing was written; --write or --output FILE records the winners"
    if not args.json:
        print(*printable_lines(ending), sep="\n", flush=True)
    for sweeper in sweepers:
        sweeper.drop_saved_times()
    return int(not is_whole)


def _plans(project: Project, selection: Selection, card: Card) -> _Planned:
    """One for each suite and architecture, on the last selected flavor that the settings list."""
    flavors = list(project.settings.flavors)
    entries = sorted(matrix.build(project, selection).entries, key=lambda entry: flavors.index(entry.id.flavor))
    chosen = {(e.id.suite, e.id.arch): e for e in entries if e.expected_error is None and card.takes(e)}
    requests = [on_entry(entry, PlanSweep(entry.id.suite)) for entry in chosen.values()]
    planned = []
    for entry, plan in zip(chosen.values(), project.workers.map(requests, "finding legal tiles"), strict=True):
        if isinstance(plan, Failure):
            cause = entry.placed(blamed(plan))
            place = f"{shown(cause.file or '', project.settings.root)}:{cause.line}"
            raise CannotStart(f"the space of {entry.id.suite} cannot be read\n  {place}: {cause.message}")
        if plan and plan.shapes:
            planned.append((entry, plan))
    if not planned:
        raise CannotStart(f"nothing to tune: no selected suite has an irguard.space with rows that {card} can run")
    return planned


def _chosen(planned: _Planned, card: Card, *, write: bool) -> _Planned:
    """Retargeted code is swept only if nothing else was selected."""
    native = [(entry, plan) for entry, plan in planned if entry.id.arch == card.arch]
    if write and not native:
        raise CannotStart(
            f"--write is refused: {card.name} is {card.arch}, and {RETARGETED}\n"
            "to try the sweep all the same: --output FILE"
        )
    return native or planned

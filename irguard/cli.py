"""The command line."""

import argparse
import dataclasses
import functools
import gc
import importlib
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from irguard import devices, interrupts, settings
from irguard.commands import emulate
from irguard.isolation.blame import VERBOSE
from irguard.isolation.pool import CacheUse
from irguard.model import CannotStart, EntryId, Outcome, Progress, Status
from irguard.model.version import VERSION
from irguard.project import matrix
from irguard.project.project import Project
from irguard.project.selection import Selection, parse_shard
from irguard.render import progress, show
from irguard.render.output import FORMATS
from irguard.render.results import as_json, as_text
from irguard.render.run.files import ReportFiles
from irguard.render.run.of_outcome import report_of
from irguard.render.text import printable_lines
from irguard.settings.search import DEFAULT_SECONDS
from irguard.settings.waivers import UNJUDGED

_COMMANDS = {
    "check": "lower every entry and compare it with its golden",
    "run": "run the cases under the numeric gate and, on the emulator, the sanitizers",
    "explore": "look for the sizes, layouts and data that break each entry, on the emulator",
    "bless": "prove each entry and say what would be recorded; with --write, record it",
    "diff": "explain drift to a reviewer",
    "bench": "on a GPU, time the goldens' code against the working tree's",
    "tune": "on a GPU, sweep the legal tiles of each table; with --write, record the winners",
    "waive": "run on the emulator, and add a waiver to pyproject.toml for each finding that can have one",
    "list": "show the matrix, and what is validated where",
    "show": "print what each entry is made of: its kernels, their resources and their specialisations",
}
_PACKAGES = ("diff", "bench", "tune")
"""Commands with a package and arguments of their own. They are slow to import, so only the one asked for is."""
_MERGED = ("check", "run", "explore")
"""Those whose shards `merge` can judge. Each has the functions `each_entry` and `conclude`."""
_DEVICES = ("auto", *devices.KINDS)
_FILES = {
    **dict.fromkeys(("run", "explore", "merge"), tuple(FORMATS)),
    **dict.fromkeys(("check", "bless"), ("html", "sarif", "json-file")),
    "diff": ("sarif",),
}
# A large matrix is many objects and no cycles, and Python's default would collect for longer than it works.
_ALLOCATIONS_PER_COLLECTION = 1_000_000


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    shown = progress.for_standard_error()
    try:
        args = _parser(argv).parse_args(argv)
        if args.command == "emulate":
            importlib.import_module("irguard.subjects.script")  # and torch, which an exception in its import aborts
        with interrupts.raising():
            return _execute(args, shown)
    except ModuleNotFoundError as error:
        print(f"irguard: {error}\nnext: irguard doctor", file=sys.stderr)
        return 2
    except CannotStart as error:
        print(*printable_lines(f"irguard: {error}"), sep="\n", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print(*shown.account(), interrupts.MESSAGE, sep="\n", file=sys.stderr)
        return interrupts.STATUS
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141


def _execute(args: argparse.Namespace, shown: Progress) -> int:
    if args.command == "init":
        from irguard.commands.init.command import initialize

        print(initialize(args.project, tests=args.tests))
        return 0
    if args.command == "emulate":
        return emulate.main(args)
    if args.command == "doctor":
        from irguard.commands import doctor

        # Bars need Rich, which may be the very thing that is missing.
        return doctor.main(args.project, args.flavor, progress.Lines(), as_json=args.json)
    ReportFiles.asked_by(args, Path()).prepare(args.shard_file, *getattr(args, "files", ()))
    if args.command == "merge":
        return _merge(args, shown)
    resolved = settings.load(args.project)
    if args.timeout is not None:
        resolved = dataclasses.replace(resolved, timeout=args.timeout, run_timeout=args.timeout)
    selection = Selection(tuple(args.suite), tuple(args.config), tuple(args.arch), tuple(args.flavor), args.shard)
    if args.verbose:
        os.environ[VERBOSE] = "1"
    if args.command == "bless":
        importlib.import_module("yaml")  # if it is missing, say so before the work and not when writing
    gc.freeze()
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    with _open(resolved, args, shown) as project:
        if args.command in _PACKAGES:
            command = importlib.import_module(f"irguard.commands.{args.command}.command")
            return int(command.main(project, selection, args))
        if args.command == "show":
            return _show(project, selection, args)
        outcome = (_of_a_part if args.command in _MERGED else _outcome)(project, selection, args)
    return _report(outcome, selection.flags, resolved, args)


def _open(resolved: settings.Settings, args: argparse.Namespace, shown: Progress) -> Project:
    cache = CacheUse.WRITE if args.command == "bless" else CacheUse.READ_AND_WRITE
    return Project(resolved, shown, jobs=args.jobs, cache=CacheUse.NONE if args.no_cache else cache)


def _report(outcome: Outcome, flags: str, resolved: settings.Settings, args: argparse.Namespace) -> int:
    """`flags` are those that selected the entries."""
    root, refusal, files = resolved.root, _refusal(outcome, resolved, args), ReportFiles.asked_by(args, Path())
    report = functools.cache(lambda: report_of(outcome, root, flags, refusal))
    shown = outcome
    if args.coverage:
        from irguard.render import coverage

        if outcome.coverage is None:
            raise CannotStart("these shards have no coverage; only `run` and `explore` on the emulator measure it")
        shown = dataclasses.replace(outcome, notes=(*outcome.notes, *coverage.lines(outcome.coverage, root)))
    if not args.json:
        text = as_text(shown, root)
    elif outcome.command in _FILES:
        from irguard.render.run import document

        text = document.render(report())
    else:
        text = as_json(outcome, root)
    try:
        print(text, flush=True)
    finally:  # also if a pipe to `head` has closed
        if files.paths:
            files.write(report())
    if outcome.command == "list":
        return int(any(result.status is Status.ERROR for result in outcome.results))
    if refusal:
        raise CannotStart(refusal)
    return int(outcome.failed)


def _refusal(outcome: Outcome, resolved: settings.Settings, args: argparse.Namespace) -> str | None:
    if args.shard_file:
        return None  # `merge` asks whether any shard ran anything
    if resolved.tests.paths and all(it.status is Status.NOT_RUN and not it.change for it in outcome.results):
        return "nothing was checked: no selected test ran to its end and launched a kernel"
    if outcome.command in ("run", "explore") and outcome.ran_nothing:
        return "nothing was run: no selected entry builds for this device"
    return None


def _merge(args: argparse.Namespace, shown: Progress) -> int:
    from irguard.commands import merge

    resolved = settings.load_or_default(args.project)
    shards = merge.read_shards(args.files, resolved.root)
    if tests := [shard.tests for shard in shards if shard.tests]:
        return merge.report_tests(
            merge.of_tests(tests, resolved), ReportFiles.asked_by(args, Path()), as_json=args.json
        )
    runs = [shard.entries for shard in shards if shard.entries]
    with _open(resolved := settings.load(args.project), args, shown) as project:
        outcome = merge.of_entries(project, runs)
    return _report(outcome, runs[0].selection.flags, resolved, args)


def _show(project: Project, selection: Selection, args: argparse.Namespace) -> int:
    from irguard.commands.show import gather

    entries = gather(project, matrix.build(project, selection))
    if not entries:
        raise CannotStart("nothing to show: the selection has only goldens that no suite declares")
    parts = [part for part in show.PARTS if getattr(args, part)]
    print((show.as_json if args.json else show.as_text)(entries, parts, project.settings.root), flush=True)
    return int(any(entry.result.status.is_failure for entry in entries))


def _of_a_part(project: Project, selection: Selection, args: argparse.Namespace) -> Outcome:
    # Importing is most of an unchanged `check`, so it pays for no other command.
    command = importlib.import_module(f"irguard.commands.{args.command}")
    if args.shard_file:
        from irguard.shards.file import ShardFile

        file = ShardFile(args.shard_file, "--shard-file", selection.shard, project.settings.root)
    selected = matrix.build(project, selection, allow_empty=bool(args.shard_file))
    if args.command == "run":
        from irguard.project.running import choose_device

        card = choose_device(project, selected, "emulator" if args.coverage and args.device == "auto" else args.device)
        if args.coverage and card.kind.is_gpu:
            raise CannotStart("only the emulator measures coverage; add --device emulator")
        part = command.each_entry(project, selected, card)
    elif args.command == "explore":
        part = command.each_entry(project, selected, args.seconds, args.seed)
    else:
        part = command.each_entry(project, selected)
    if args.shard_file:
        file.write_entries(selection, selected, part)
    outcome: Outcome = command.conclude(project, selected, part)
    return outcome


def _outcome(project: Project, selection: Selection, args: argparse.Namespace) -> Outcome:
    from irguard.commands.bless.command import bless
    from irguard.commands.listing import listing
    from irguard.commands.waive import waive

    selected = matrix.build(project, selection)
    if args.command == "bless":
        return bless(project, selected, selection, write=args.write, device=args.device)
    if args.command == "waive":
        return waive(project, selected, args.reason)
    return listing(project, selected, recorded_only=args.recorded)


def _parser(argv: Sequence[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="irguard", description="Gate GPU kernels on their LLVM IR and numerics.")
    parser.add_argument("--version", action="version", version=f"irguard {VERSION}")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    commands = {name: subparsers.add_parser(name, help=text, description=text) for name, text in _COMMANDS.items()}
    for name in commands.keys() & argv[:1]:
        _add_common_arguments(command := commands[name])
        command.set_defaults(coverage=None, shard_file=None)
        if name in _MERGED:
            command.add_argument("--shard-file", type=Path, metavar="FILE", help="also write this, for `irguard merge`")
    about = "judge the shards of a CI matrix as one run, from the files that --shard-file wrote"
    commands["merge"] = merge = subparsers.add_parser("merge", help=about, description=about)
    merge.add_argument("files", type=Path, nargs="+", metavar="FILE", help="one for each shard")
    merge.set_defaults(shard_file=None)
    _add_running_arguments(merge)
    commands["bless"].add_argument("--write", action="store_true", help="write the goldens")
    for name, formats in _FILES.items():
        for each in formats:
            commands[name].add_argument(f"--{each}", type=Path, metavar="FILE", help=FORMATS[each])
    commands["explore"].add_argument(
        "--seconds",
        type=_positive,
        default=DEFAULT_SECONDS,
        metavar="N",
        help="for each entry or test function (default: %(default)s)",
    )
    commands["explore"].add_argument("--seed", type=_seed, default=0, metavar="S", help="of the random trials")
    commands["list"].add_argument("--recorded", action="store_true", help="lower nothing; say what the goldens hold")
    commands["waive"].add_argument("--reason", default=UNJUDGED, metavar="TEXT", help="why they are accepted")
    for part, text in show.PARTS.items():
        commands["show"].add_argument(f"--{part}", action="store_true", help=f"print {text} too")
    for name in ("run", "bless"):
        commands[name].add_argument("--device", choices=_DEVICES, default="auto", help="auto: a GPU if present")
    for name in {*argv[:1]} & {*_PACKAGES}:
        importlib.import_module(f"irguard.commands.{name}.command").add_arguments(commands[name])
    commands["doctor"] = subparsers.add_parser("doctor", help="say what this machine can do, and what is missing")
    commands["doctor"].add_argument("--flavor", action="append", default=[], metavar="GLOB", help="try only these")
    commands["doctor"].add_argument("--json", action="store_true", help="print only JSON on standard output")
    commands["init"] = subparsers.add_parser("init", help="write the settings and an example suite")
    commands["init"].add_argument(
        "--tests", nargs="*", metavar="PATH", help="pin these tests instead, or all the GPU tests that it finds"
    )
    for command in commands.values():
        command.add_argument("--project", type=Path, default=Path(), metavar="DIR", help="start here, not in ./")
    about = "run a script on an emulated card, with the sanitizers"
    emulate.add_arguments(subparsers.add_parser("emulate", help=about, description=about, allow_abbrev=False))
    return parser


def _add_common_arguments(command: argparse.ArgumentParser) -> None:
    for part in EntryId._fields:
        command.add_argument(f"--{part}", action="append", default=[], metavar="GLOB", help=f"select by {part}")
    command.add_argument("--shard", type=parse_shard, metavar="I/N", help="take the I-th of N parts of the selection")
    command.add_argument("--verbose", action="store_true", help="give each error its whole traceback")
    command.add_argument("--timeout", type=_positive, metavar="SECONDS", help="for each case, in place of the settings")
    _add_running_arguments(command)


def _add_running_arguments(command: argparse.ArgumentParser) -> None:
    command.add_argument("--json", action="store_true", help="print only JSON on standard output")
    command.add_argument("--no-cache", action="store_true", help="neither read nor write cached results")
    command.add_argument("-j", "--jobs", type=_positive, metavar="N", help="the cores to use (default: all)")


def _positive(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) <= settings.LARGEST_NUMBER:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 to {settings.LARGEST_NUMBER:,}")
    return int(text)


def _seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= 1 << 63:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 to 2^63 - 1")
    return int(text)

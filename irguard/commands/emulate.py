"""`irguard emulate`: the one command that runs the user's code in its own process."""

import argparse
from pathlib import Path

from irguard import settings
from irguard.render.output import FORMATS
from irguard.render.run.files import ReportFiles
from irguard.settings import existing_tests


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--arch", required=True, help="such as gfx950")
    parser.add_argument("--budget", type=existing_tests.seconds, metavar="SECONDS", help="the most for one launch")
    parser.add_argument("--autotune", choices=existing_tests.AUTOTUNE, help="all: run again for each autotune config")
    parser.add_argument("--setup", metavar="FILE", help="a file, module or module:function to run first")
    parser.add_argument("--waive", action="store_true", help="add a waiver to pyproject.toml for each finding")
    for name, text in FORMATS.items():
        parser.add_argument(f"--{name}", type=Path, metavar="FILE", help=text)
    parser.add_argument("-m", dest="is_module", action="store_true", help="SCRIPT is a module, as for python -m")
    parser.add_argument("program", nargs=argparse.PARSER, metavar="SCRIPT", help="with its own arguments")


def main(args: argparse.Namespace) -> int:
    from irguard.subjects.script import run_script  # imports torch, which no other command does

    project = settings.load_or_default(Path()).overridden(budget=args.budget, autotune=args.autotune, setup=args.setup)
    files = ReportFiles.asked_by(args, Path.cwd())
    files.prepare(Path(args.program[0]))
    return run_script(args.program, args.is_module, args.arch, project, args.waive, files)

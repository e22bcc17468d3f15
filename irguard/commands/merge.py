"""`irguard merge`: judges the shards of a CI matrix as one run."""

from collections.abc import Sequence
from pathlib import Path

from irguard.commands import check, explore, run
from irguard.model import CannotStart, Outcome
from irguard.project import matrix as matrices
from irguard.project.parts import RunPart
from irguard.project.project import Project
from irguard.pytest_runs.conclusion import Conclusion
from irguard.pytest_runs.record import PytestRun
from irguard.pytest_runs.reporting import report_of
from irguard.render.run import document
from irguard.render.run.files import ReportFiles
from irguard.settings import Settings
from irguard.shards import file, matching
from irguard.shards.checkout import Checkout
from irguard.shards.file import CommandRun, Shard

_CONCLUDING = {"check": check.conclude, "run": run.conclude, "explore": explore.conclude}


def read_shards(paths: Sequence[Path], root: Path) -> list[Shard]:
    files = [(str(path), file.read(path, root)) for path in paths]
    matching.require_one_run(files, Checkout.at(root))
    return sorted((shard for _, shard in files), key=lambda shard: shard.number)


def of_entries(project: Project, runs: Sequence[CommandRun]) -> Outcome:
    """Like the command itself, it imports the project in workers, since a cache's keys show only in one process."""
    if (conclude := _CONCLUDING.get(runs[0].part.command)) is None:
        raise CannotStart(f"the shards are of `{runs[0].command}`, which cannot be merged")
    matrix = matrices.build(project, runs[0].selection)
    for number, each in enumerate(runs, 1):
        for flavor in each.compilers.keys() & matrix.toolchains.keys():
            if (theirs := each.compilers[flavor]) != (ours := str(matrix.toolchains[flavor])):
                raise CannotStart(f"flavor {flavor} was {theirs} in shard {number}/{len(runs)}, and is {ours} here")
    order = [*(matrix.orphans if conclude is check.conclude else ()), *(entry.id for entry in matrix.entries)]
    matching.require_each_once(order, (result.id for each in runs for result in each.part.results), "entry")
    return conclude(project, matrix, RunPart.of([each.part for each in runs], order))


def of_tests(runs: Sequence[PytestRun], settings: Settings) -> Conclusion:
    whole = PytestRun(runs[0].arch, runs[0].command, runs[0].rerun, may_check_more=False, selection=runs[0].selection)
    for each in runs:
        whole.add(each)
    matching.require_each_once(whole.ids.selected, (test for each in runs for test in each.finished), "test")
    failed = {f"shard {number}/{len(runs)}": each for number, each in enumerate(runs, 1) if each.status}
    return Conclusion(whole, settings, failed_shards=failed)


def report_tests(conclusion: Conclusion, files: ReportFiles, *, as_json: bool) -> int:
    report = report_of(conclusion)
    lines = conclusion.lines(is_verbose=False, has_coverage="coverage" in files.paths)
    try:
        print(document.render(report) if as_json else "\n".join(line for line, _ in lines), flush=True)
    finally:  # also if a pipe to `head` has closed
        files.write(report)
    return int(conclusion.fails)

"""How long `check` takes when nothing has changed. Each figure is the median of several runs of the real command.

python -m benchmarks.unchanged large             # a project of 10,000 entries
python -m benchmarks.unchanged against FOLDER    # this repository, against another checkout of it

Lowering 10,000 entries takes minutes, and is not what is timed. So unless `--lower-all` is given, the cache is filled
with copies of one real result, each with hashes of its own.
"""

import argparse
import contextlib
import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

from irguard import settings
from irguard.commands.check import check
from irguard.goldens import folder
from irguard.goldens.format import GoldenFile
from irguard.goldens.lowered import Lowered
from irguard.isolation.messages import Done
from irguard.isolation.process import Process
from irguard.jobs.lower import Lower, LowerTogether
from irguard.model import Fingerprint, Identities, Progress, sha256
from irguard.project import matrix
from irguard.project.lowering import lower
from irguard.project.project import Project
from irguard.project.selection import Selection

REPOSITORY = Path(__file__).resolve().parents[1]
ENTRIES = 10_000
ARCHS = 2
RUNS = 7
KEY = ("saxpy", "installed")


class Took(NamedTuple):
    wall: float
    cpu: float

    def __str__(self) -> str:
        return f"{self.wall:.2f} s ({self.cpu:.2f} s of CPU)"


def irguard(root: Path, *args: str) -> tuple[Took, str]:
    """Runs the irguard that is in `root`, if there is one."""
    start, used = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = subprocess.run([sys.executable, "-m", "irguard", *args], cwd=root, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    took = Took(time.perf_counter() - start, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used)
    return took, done.stdout + done.stderr


def unchanged(roots: Sequence[Path]) -> list[tuple[Took, int]]:
    """The time and the number of entries of each project. They take turns."""
    for root in [*roots] * 2:
        irguard(root, "check")
    runs = [[irguard(root, "check") for root in roots] for _ in range(RUNS)]
    results = []
    for own in zip(*runs, strict=True):
        if any("to do" in said for _, said in own):
            sys.exit(f"an unchanged check started workers:\n{own[-1][1]}")
        (entries,) = re.findall(r"check: (\d+) entries", own[0][1])
        results.append((Took(*map(statistics.median, zip(*(took for took, _ in own), strict=True))), int(entries)))
    return results


def _code_of(config: str, real: Lowered) -> Fingerprint:
    return replace(real.fingerprint, device_ir=sha256(config), launcher=sha256(f"launcher {config}"))


class _Copying:
    """Stands for a worker, which is forked only for what cannot be copied."""

    fork_really = staticmethod(Process.fork)
    real: Done | None = None

    def __init__(self, parent: Process) -> None:
        self._parent, self._process = parent, None  # type: Process, Process | None

    def fork(self) -> "_Copying":
        assert self._process is not None
        return _Copying(self._process)

    def perform(self, job: Any, timeout: Any) -> Any:
        last = getattr(job, "jobs", [job])[-1]
        if _Copying.real is None or not isinstance(last, Lower | LowerTogether):
            self._process = self.fork_really(self._parent)
            outcome = self._process.perform(job, timeout)
            if not isinstance(last, Lower):
                return outcome
            assert isinstance(outcome, Done), outcome
            _Copying.real = _Copying.real or outcome
        real = _Copying.real
        if isinstance(last, LowerTogether):
            return replace(real, value={entry: frozenset([_code_of(entry[1], real.value)]) for entry in last.entries})
        code = _code_of(last.config, real.value)
        identities = Identities({}, frozenset([code]), {sha256(f"key {last.config}"): code})
        return replace(real, value=replace(real.value, fingerprint=code, identities=identities))

    def close(self) -> None:
        if self._process is not None:
            self._process.close()


def make_large(root: Path, lower_all: bool) -> None:
    irguard(root, "init")
    irguard(root, "bless", "--write", "--config", "b64", "--arch", "gfx942")
    blessed = folder.read(root / "goldens", KEY)
    assert isinstance(blessed, GoldenFile)
    (golden,) = blessed.entries.values()
    example = root / "irguard_suites" / "example.py"
    source = example.read_text().replace("(block)", "(block, gain)").replace("x[i] * 2.0", "x[i] * gain")
    configs = f'configs={{f"g{{n}}": {{"block": 64, "gain": n + 0.5}} for n in range({ENTRIES // ARCHS})}})'
    example.write_text(re.sub(r"configs=.*", configs, source))
    copying = contextlib.nullcontext() if lower_all else mock.patch.object(Process, "fork", lambda it: _Copying(it))
    with copying, Project(settings.load(root), Progress()) as project:
        selected = matrix.build(project, Selection())
        check(project, selected)
        goldens = {
            entry: replace(golden, fingerprint=new.fingerprint, launches=new.launches)
            for entry, new in lower(project, selected.entries).items()
            if isinstance(new, Lowered)
        }
    folder.write(root / "goldens", {KEY: replace(blessed, entries=goldens)})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("large").add_argument("--lower-all", action="store_true")
    commands.add_parser("against").add_argument("folder", type=Path)
    args = parser.parse_args()
    if args.command == "against":
        (ours, our_entries), (theirs, their_entries) = unchanged([REPOSITORY, args.folder])
        print(f"this checkout   {our_entries} entries  {ours}  {ours.wall / theirs.wall:.2f} x the other")
        print(f"the other       {their_entries} entries  {theirs}")
        return
    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryDirectory() as root:
        os.environ["IRGUARD_CACHE_DIR"] = cache
        make_large(Path(root), args.lower_all)
        ((took, entries),) = unchanged([Path(root)])
    print(f"unchanged check of {entries:,} entries  {took}")


if __name__ == "__main__":
    main()

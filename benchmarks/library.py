"""What a Triton library's own tests cost, on tests that are drawn at random from a checkout of it.

python -m benchmarks.library floor FOLDER tests/ops tests/modules     # emulated, against their compiles and torch
python -m benchmarks.library pinned FOLDER tests/ops tests/modules    # `check`: cold, after a comment, after a move
python -m benchmarks.library engines FOLDER tests/ops/test_gdn.py::test_chunk --count 3   # native, against interpreted

The library's needs, and Triton, must be installed.
`pinned` reads the clock, with one job at a time. The others count CPU seconds.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

ARCH = "gfx950"
ROOT = Path(__file__).resolve().parents[1]
_PYTEST = ("-m", "pytest", "-p", "no:cacheprovider", "-q", "--irguard-emulate", ARCH)


def _run(folder: Path, args: Sequence[object], **variables: str) -> str:
    path = os.pathsep.join([str(folder), str(ROOT), os.environ.get("PYTHONPATH", "")]).rstrip(os.pathsep)
    environment = os.environ | variables | {"PYTHONPATH": path, "OMP_NUM_THREADS": "1"}
    done = subprocess.run(
        [sys.executable, *map(str, args)], cwd=folder, env=environment, capture_output=True, text=True
    )
    return done.stdout or done.stderr


def _collected(folder: Path, paths: Sequence[str]) -> list[str]:
    lines = _run(folder, [*_PYTEST, "--collect-only", "--continue-on-collection-errors", *paths]).splitlines()
    return [line for line in lines if "::" in line and line.startswith(tuple(paths))]


def _figures(folder: Path, args: Sequence[str]) -> list[dict[str, Any]]:
    """Of each test, from an empty cache of Triton's."""
    with tempfile.TemporaryDirectory() as scratch:
        figures = Path(scratch, "figures.jsonl")
        plugin = ["-p", "benchmarks.floor_plugin", "--floor-figures", figures]
        _run(folder, [*_PYTEST, *plugin, *args], TRITON_CACHE_DIR=scratch)
        return [json.loads(line) for line in figures.read_text().splitlines()]


def engines(folder: Path, paths: Sequence[str], count: int) -> None:
    """The time in launches, with decoding and lowering."""
    tests = _collected(folder, paths)[:count]
    for fast, slow in zip(_figures(folder, tests), _figures(folder, ["--floor-interpreter", *tests]), strict=True):
        ratio = slow["emulator"] / fast["emulator"]
        outcomes = f"{fast['outcome']} and {slow['outcome']}"
        print(f"{fast['emulator']:.2f} s, {ratio:.1f} times as fast as the interpreter  {outcomes} {fast['test']}")


def floor(folder: Path, paths: Sequence[str], count: int) -> None:
    """Any parameter set may be drawn."""
    rows = _figures(folder, random.Random(0).sample(_collected(folder, paths), count))
    for row in [*rows, {name: sum(row[name] for row in rows) for name in ("total", "compile", "torch")}]:
        ratio = row["total"] / max(row["compile"] + row["torch"], 1e-3)
        times = "  ".join(f"{name} {row[name]:6.1f}" for name in ("total", "compile", "torch"))
        print(f"{times}  {ratio:5.2f} times the floor  {row.get('outcome', '')} {row.get('test', 'in all')}")


def pinned(folder: Path, paths: Sequence[str], count: int) -> None:
    """The first parameter set of each function that is drawn, with its first autotune configs."""
    firsts = {test.partition("[")[0]: test for test in reversed(_collected(folder, paths))}
    tests = sorted(random.Random(0).sample(sorted(firsts.values()), count))
    with tempfile.TemporaryDirectory() as scratch:
        root, cache = Path(shutil.copytree(folder, Path(scratch, "first"))), str(Path(scratch, "cache"))
        with (root / "pyproject.toml").open("a") as settings:
            settings.write(f'\n[tool.irguard.tests]\npaths = {json.dumps(tests)}\narchs = ["{ARCH}"]\n')
            settings.write('autotune = "first"\n')
        cold, statuses = _check("cold", root, cache)
        for file in root.rglob("*.py"):
            file.write_bytes(b"# a comment, which moves every line\n" + file.read_bytes())
        _check("after a comment in every file", root, cache, cold, statuses)
        _check("unchanged", root, cache, cold, statuses)
        _check("after a move", root.rename(Path(scratch, "second")), cache, cold, statuses)


def _check(
    title: str, root: Path, cache: str, cold: float | None = None, expected: Mapping[str, str] | None = None
) -> tuple[float, dict[str, str]]:
    """There are no goldens, so an entry that lowers is `missing`."""
    start = time.perf_counter()
    report = _run(root, ["-m", "irguard", "check", "--json", "-j1"], IRGUARD_CACHE_DIR=cache)
    seconds = time.perf_counter() - start
    statuses = {entry["id"]: entry["status"] for entry in json.loads(report)["entries"]}
    if statuses != (expected or statuses):
        sys.exit(f"{title}, `check` gives other results:\n{report}")
    lowered = [*statuses.values()].count("missing")
    print(f"{title}: {seconds:.1f} s, {seconds / (cold or seconds):.3f} of the cold time; {lowered} entries lowered")
    return seconds, statuses


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    benchmarks = {each.__name__: each for each in (floor, pinned, engines)}
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("folder", type=Path)
    parser.add_argument("paths", nargs="+")
    parser.add_argument("--count", type=int, default=40)
    args = parser.parse_args()
    benchmarks[args.benchmark](args.folder.resolve(), args.paths, args.count)

"""How to emulate: what the command line says, and otherwise what the settings say, if there are any."""

import os
from dataclasses import dataclass
from pathlib import Path

from irguard.model import TARGETS, CannotStart
from irguard.settings import existing_tests, waivers
from irguard.settings.pyproject import find_root, read_section
from irguard.settings.waivers import Waiver

_MOST_CORES = 8
"""For one launch. Each takes memory for a batch of workgroups."""


@dataclass(frozen=True)
class Options:
    arch: str
    root: Path
    """Paths are shown, and waivers are written, relative to this."""
    budget: float
    takes_all_configs: bool
    setup: str | None
    waivers: tuple[Waiver, ...]
    cores: int = 1
    """How many one large launch may use."""


def resolve(
    arch: str, start: Path, *, budget: float | None = None, autotune: str | None = None, setup: str | None = None
) -> Options:
    if arch not in TARGETS:
        raise CannotStart(f"the emulator has no architecture {arch!r}; it has {', '.join(TARGETS)}")
    root = find_root(start.resolve())
    section = read_section(root / "pyproject.toml") if root else {}
    try:
        if not isinstance(section, dict) or not isinstance(section.get("setup", ""), str):
            raise ValueError('it must be a table, and its setup must be "module:function"')
        tests = existing_tests.parse(section.get("tests", {}), root or start)
    except ValueError as error:
        raise CannotStart(f"{root}/pyproject.toml, [tool.irguard]: {error}") from error
    return Options(
        arch=arch,
        root=project_folder(start),
        budget=budget or tests.budget,
        takes_all_configs=(autotune or tests.autotune) == "all",
        setup=setup or section.get("setup"),
        waivers=waivers_on(arch, start),
        cores=min(len(os.sched_getaffinity(0)) // int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1)), _MOST_CORES),
    )


def waivers_on(arch: str, start: Path) -> tuple[Waiver, ...]:
    return tuple(waiver for waiver in waivers.load(start) if waiver.applies("tests", arch))


def project_folder(start: Path) -> Path:
    """Where the settings are, or else where the user would paste a waiver."""
    start = start.resolve()
    with_pyproject = (folder for folder in (start, *start.parents) if (folder / "pyproject.toml").is_file())
    return find_root(start) or next(with_pyproject, start)

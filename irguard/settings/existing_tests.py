"""`[tool.irguard.tests]`: how the project's own tests are emulated, and which of them are pinned."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from irguard.model import EMULATED

_DEFAULT_BUDGET = 60.0
AUTOTUNE = ("first", "all")


@dataclass(frozen=True)
class ExistingTests:
    paths: tuple[str, ...] = ()
    """Those to pin, as pytest takes them."""
    archs: tuple[str, ...] = ()
    pytest_args: tuple[str, ...] = ()
    budget: float | None = None
    """Estimated seconds of emulation for each test, if the project says."""
    autotune: str | None = None
    """By default pinned tests take every config, and others the first."""

    @property
    def budget_or_default(self) -> float:
        return self.budget or _DEFAULT_BUDGET


def parse(table: Any, root: Path) -> ExistingTests:
    known = ("paths", "archs", "pytest-args", "budget", "autotune")
    if not isinstance(table, dict):
        raise ValueError(f"tests is {table!r:.80}; write it as a [tool.irguard.tests] table")
    if unknown := sorted(table.keys() - set(known)):
        raise ValueError(f"tests has the unknown key {unknown[0]!r}; the keys are {', '.join(known)}")

    def strings(name: str) -> tuple[str, ...]:
        value = table.get(name, [])
        if not isinstance(value, list) or not all(isinstance(each, str) and each for each in value):
            raise ValueError(f"tests.{name} is {value!r:.80}; it is a list of strings")
        return tuple(value)

    paths, archs = strings("paths"), tuple(dict.fromkeys(strings("archs")))
    budget, autotune = table.get("budget"), table.get("autotune")
    for path in paths:
        file = (root / path.partition("::")[0]).resolve()
        if not file.exists() or not file.is_relative_to(root.resolve()):
            raise ValueError(f"tests.paths has {path!r}, which is no file or folder of the project")
    if bool(paths) != bool(archs):
        raise ValueError('to pin tests, give both tests.paths and tests.archs, such as ["tests"] and ["gfx950"]')
    if unknown := [arch for arch in archs if arch not in EMULATED]:
        raise ValueError(f"tests.archs has {unknown[0]!r}; tests run on the emulator, which has {', '.join(EMULATED)}")
    if budget is not None and (type(budget) not in (int, float) or not budget > 0):
        raise ValueError(f"tests.budget is {budget!r}; it is a number of seconds above 0")
    if autotune not in (None, *AUTOTUNE):
        raise ValueError(f'tests.autotune is {autotune!r}; it is "first" or "all"')
    return ExistingTests(paths, archs, strings("pytest-args"), budget, autotune)


def seconds(text: str) -> float:
    """A budget on a command line. argparse puts this function's name in its complaint."""
    if math.isnan(budget := float(text)) or budget <= 0:
        raise ValueError(text)
    return budget

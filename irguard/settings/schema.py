"""`[tool.irguard]` as checked values, with their defaults."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from irguard.frontends.flavors import Flavor
from irguard.model import CannotStart, Level
from irguard.model.targets import AssumedCard, target_for
from irguard.settings import existing_tests, flavors, waivers
from irguard.settings.existing_tests import ExistingTests
from irguard.settings.pyproject import find_root, read_section
from irguard.settings.waivers import Waiver

LARGEST_NUMBER = 1_000_000
"""Of seconds or megabytes. A much longer wait overflows the system's timers."""
_MODULE = r"[^\W\d]\w*(\.\w+)*"
_OF_EMULATION = {"waivers", "setup", "tests", "cards", "explore"}
_DEFAULTS = {"goldens": "goldens", "require": "run", "timeout": 120, "run-timeout": 600, "cache-limit-mb": 2048}


@dataclass(frozen=True)
class Settings:
    root: Path
    suites: tuple[str, ...]
    goldens: Path
    require: Level
    flavors: Mapping[str, Flavor]
    setup: str | None
    timeout: float
    """Seconds for an import, or to lower one case."""
    run_timeout: float
    """Seconds to run one case."""
    cache_limit_bytes: int
    waivers: tuple[Waiver, ...]
    tests: ExistingTests
    cards: Mapping[str, AssumedCard]
    """By architecture, the cards that device queries answer for in place of the usual ones."""
    largest_tensor_bytes: float
    """That a search makes. It must also fit the card."""

    def waivers_for(self, run: str, arch: str) -> tuple[Waiver, ...]:
        """`run` is `suites`, `tests` or `explore`."""
        return tuple(waiver for waiver in self.waivers if waiver.applies(run, arch))

    def overridden(self, *, budget: float | None, autotune: str | None, setup: str | None) -> "Settings":
        """With what a command line gives."""
        tests = replace(self.tests, budget=budget or self.tests.budget, autotune=autotune or self.tests.autotune)
        return replace(self, tests=tests, setup=setup or self.setup)

    @property
    def names_flavors(self) -> bool:
        """If not, every suite is for the one flavor, which is what is installed."""
        return any(flavor.releases or flavor.python or flavor.variables for flavor in self.flavors.values())


def load(start: Path) -> Settings:
    """For the gate, which needs a project that has suites or pinned tests."""
    root = find_root(start.resolve())
    if root is None:
        raise CannotStart(f"no pyproject.toml with [tool.irguard] in {start} or above it\nnext: irguard init")
    return _read(root, needs_entries=True)


def load_or_default(start: Path) -> Settings:
    """With no settings, the root is the folder in which waivers would be written."""
    start = start.resolve()
    if root := find_root(start):
        return _read(root, needs_entries=False)
    with_pyproject = (folder for folder in (start, *start.parents) if (folder / "pyproject.toml").is_file())
    return _resolve(next(with_pyproject, start), {}, needs_entries=False)


def asks_for_a_gate(pyproject: Path) -> bool:
    """Whether it has more than the settings of emulation. Wrong settings count, so that the gate reports them."""
    if not pyproject.is_file() or b"irguard" not in pyproject.read_bytes():
        return False
    section = read_section(pyproject)
    if not isinstance(section, dict) or not section or not section.keys() <= _OF_EMULATION:
        return section is not None
    return not isinstance(tests := section.get("tests", {}), dict) or "paths" in tests


def _read(root: Path, needs_entries: bool) -> Settings:
    try:
        return _resolve(root, read_section(root / "pyproject.toml"), needs_entries)
    except ValueError as error:
        raise CannotStart(f"{root / 'pyproject.toml'}, [tool.irguard]: {error}") from error


def _resolve(root: Path, section: Any, needs_entries: bool) -> Settings:
    known = ("suites", "flavors", "cards", "setup", "tests", "explore", "waivers", *_DEFAULTS)
    if not isinstance(section, dict):
        raise ValueError(f"it is {section!r}, and must be a table")
    if unknown := sorted(section.keys() - set(known)):
        raise ValueError(f"unknown setting {unknown[0]!r}; the settings are {', '.join(known)}")
    values: dict[str, Any] = {**_DEFAULTS, **section}

    def expect(name: str, holds: object, rule: str) -> Any:
        if not holds:
            raise ValueError(f"{name} is {repr(values[name])[:200] if name in values else 'missing'}; {rule}")
        return values.get(name)

    def positive(name: str) -> float:
        is_in_range = type(values[name]) in (int, float) and 0 < values[name] <= LARGEST_NUMBER
        return float(expect(name, is_in_range, f"it is a number above 0, and at most {LARGEST_NUMBER:,}"))

    tests = existing_tests.parse(values.get("tests", {}), root)
    needs_suites = needs_entries and not tests.paths
    if not needs_suites:
        values.setdefault("suites", [])
    suites, goldens, setup = values.get("suites"), values["goldens"], values.get("setup")
    are_modules = (
        isinstance(suites, list) and (suites or not needs_suites) and all(_matches(_MODULE, name) for name in suites)
    )
    is_folder = (
        isinstance(goldens, str) and "\0" not in goldens and (root / goldens).resolve() not in (root, *root.parents)
    )
    levels = [level.value for level in Level]
    return Settings(
        root=root,
        suites=tuple(expect("suites", are_modules, 'it lists modules or packages, such as ["kernels"]')),
        tests=tests,
        goldens=root / expect("goldens", is_folder, "it names a folder that holds nothing but goldens"),
        require=Level(expect("require", values["require"] in levels, f"it is one of {', '.join(levels)}")),
        flavors=flavors.parse(values.get("flavors"), root),
        setup=expect("setup", setup is None or _matches(rf"{_MODULE}(:\w+)?", setup), 'it is "module:function"'),
        timeout=positive("timeout"),
        run_timeout=positive("run-timeout"),
        cache_limit_bytes=int(positive("cache-limit-mb") * 2**20),
        waivers=waivers.parse(values.get("waivers", []), root),
        cards=_cards(values.get("cards", {})),
        largest_tensor_bytes=_largest_tensor_bytes(values.get("explore", {})),
    )


def _largest_tensor_bytes(table: Any) -> float:
    if not isinstance(table, dict):
        raise ValueError(f"explore is {table!r:.80}; write it as a [tool.irguard.explore] table")
    if unknown := sorted(table.keys() - {"largest-tensor-gib"}):
        raise ValueError(f"explore has the unknown key {unknown[0]!r}; its only key is largest-tensor-gib")
    if type(gib := table.get("largest-tensor-gib", math.inf)) not in (int, float) or not gib > 0:
        raise ValueError(f"explore.largest-tensor-gib is {gib!r:.80}; it is a number above 0")
    return float(gib * 2**30)


def _cards(table: Any) -> dict[str, AssumedCard]:
    example = 'gfx942 = { name = "AMD Instinct MI300A", compute-units = 228, memory-gib = 128 }'
    if not isinstance(table, dict):
        raise ValueError(f"cards is {table!r}; it is a table, such as {example}")
    cards = {}
    for arch, card in table.items():
        target_for(arch)
        keys = ("name", "compute-units", "memory-gib")
        values = [card[key] for key in keys] if isinstance(card, dict) and card.keys() == {*keys} else []
        if list(map(type, values)) != [str, int, int] or min(values[1:]) < 1:
            raise ValueError(f"the card of {arch} is {card!r}; a card is written as {example}")
        cards[arch] = AssumedCard(*values)
    return cards


def _matches(pattern: str, value: Any) -> bool:
    return isinstance(value, str) and re.fullmatch(pattern, value) is not None

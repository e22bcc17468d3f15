"""How a kernel author says what ships."""

import inspect
import re
import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from irguard.authoring import budgets
from irguard.authoring.case import Case
from irguard.authoring.sizes import Size, checked
from irguard.authoring.tables import RowStatus, Table
from irguard.model import ExpectedError, target_for

SuiteFunction = Callable[..., Case | Iterable[Case]]
Config = Mapping[str, Any]
Sizes = Mapping[str, Size] | Callable[..., Mapping[str, Size]]

_MOST_ELEMENTS_RUN_WHOLE = 1 << 24


@dataclass(frozen=True)
class Suite:
    function: SuiteFunction
    module: str
    """The module whose import declares it."""
    builds: Mapping[tuple[str, str], Config]
    """Each config, by its id and architecture."""
    archs: tuple[str, ...]
    budget: Mapping[str, int]
    threaded: bool
    expected_errors: Mapping[str, ExpectedError]
    table: Table | None
    flavors: tuple[str, ...] | None
    sizes: Sizes
    examples: tuple[Mapping[str, int], ...]

    @property
    def name(self) -> str:
        return self.function.__name__

    def __call__(self, *args: Any, **kwargs: Any) -> Case | Iterable[Case]:
        return self.function(*args, **kwargs)

    def cases(self, config_id: str, arch: str) -> list[Case]:
        """Those at the default sizes, and then those of each example."""
        defaults = self.cases_at(config_id, arch, {})
        cases = list(defaults)
        for example in self.examples:
            suffix = ",".join(f"{name}={value}" for name, value in example.items())
            for case in changed(self.cases_at(config_id, arch, example), defaults):
                if case.elements > _MOST_ELEMENTS_RUN_WHOLE:
                    # A GPU runs it whole, and a reference that takes it in one piece would not fit.
                    case = case.but(sampled=True, reference=None if case.chunks is None else case.reference)
                cases.append(case.but(name=f"{case.name}[{suffix}]"))
        return cases

    def sizes_of(self, config_id: str, arch: str) -> dict[str, Size]:
        if not callable(self.sizes):
            return dict(self.sizes)
        known = {**self.builds[config_id, arch], "arch": arch}
        wanted = inspect.signature(self.sizes).parameters
        return checked(self.sizes(**{name: known[name] for name in wanted if name in known}), self.function)

    def cases_at(self, config_id: str, arch: str, sizes: Mapping[str, int]) -> list[Case]:
        arguments = {key: value for key, value in self.builds[config_id, arch].items() if key != "arch"}
        if "arch" in inspect.signature(self.function).parameters:
            arguments["arch"] = arch
        made = self.function(**{**arguments, **sizes})
        cases = [made] if isinstance(made, Case) or not isinstance(made, Iterable) else list(made)
        if not cases or not all(isinstance(case, Case) for case in cases):
            raise TypeError(f"suite {self.name} gave {cases or 'nothing'}; a suite returns one Case or yields several")
        names = [case.name for case in cases]
        if repeated := sorted({name for name in names if names.count(name) > 1}):
            raise ValueError(f"suite {self.name} has two cases named {repeated[0]}; each needs its own name")
        return cases


def changed(cases: Sequence[Case], defaults: Sequence[Case]) -> list[Case]:
    """The cases that differ from the defaults. If none visibly does, any case that is not sampled may."""
    outlines = {case.outline for case in defaults}
    return [case for case in cases if case.outline not in outlines] or [case for case in cases if not case.sampled]


declared: list[Suite] = []
"""Every suite that this process has imported, bound to a name or not."""


def suite(
    *,
    archs: Sequence[str],
    configs: Mapping[str, Config] | Table | None = None,
    budget: Mapping[str, int] | None = None,
    threaded: bool = False,
    expected_errors: Mapping[str, str | ExpectedError] | None = None,
    flavors: Sequence[str] | None = None,
    sizes: Sizes | None = None,
    examples: Sequence[Mapping[str, int]] = (),
) -> Callable[[SuiteFunction], Suite]:
    """Declare a function of a config as a suite.

    `expected_errors` maps a glob over `config/arch/flavor` (trailing parts may be left out) to the reason why
    those entries do not build. `flavors` are globs over the names of the flavors that the suite is for.
    `sizes` are the parameters that `irguard explore` varies, or a function of a config that gives them. Each of
    `examples` gives values for some of them, and adds the cases that it changes to every entry.
    """
    if isinstance(archs, str) or not archs:
        raise ValueError(f"archs is {archs!r}; it is a list of at least one architecture, such as ['gfx942']")
    for arch in archs:
        target_for(arch)
    if flavors is not None and (isinstance(flavors, str) or not flavors or {*map(type, flavors)} != {str}):
        raise ValueError(f"flavors is {flavors!r}; it is a list of at least one glob, such as ['triton*']")
    globs = None if flavors is None else tuple(flavors)
    if isinstance(examples, Mapping) or not all(isinstance(example, Mapping) and example for example in examples):
        raise TypeError(f"examples is {examples!r:.80}; it is a list of dicts of sizes, such as [{{'rows': 4097}}]")
    budgets.validate(budget or {})
    errors = {
        glob: it if isinstance(it, ExpectedError) else ExpectedError(it) for glob, it in (expected_errors or {}).items()
    }
    table = configs if isinstance(configs, Table) else None
    named = {"default": {}} if configs is None else configs
    builds = _builds(named.configs if isinstance(named, Table) else named.items(), archs)

    def declare(function: SuiteFunction) -> Suite:
        if not function.__name__.isidentifier():
            raise ValueError(f"a suite is named {function.__name__!r}; its name must be an identifier")
        if not builds and not (table and any(row.fate is RowStatus.FAILED for row in table.rows)):
            raise ValueError(f"suite {function.__name__} has no configs; a suite that pins nothing is not a pass")
        frames = (frame for frame, _ in traceback.walk_stack(inspect.currentframe()))
        module = next((f.f_globals["__name__"] for f in frames if f.f_code.co_name == "<module>"), function.__module__)
        ranges = sizes if callable(sizes) else checked({} if sizes is None else sizes, function)
        limits, pinned = dict(budget or {}), tuple({str(example): example for example in examples}.values())
        declared.append(
            Suite(function, module, builds, tuple(archs), limits, threaded, errors, table, globs, ranges, pinned)
        )
        return declared[-1]

    return declare


def _builds(configs: Iterable[tuple[str, Config]], archs: Sequence[str]) -> dict[tuple[str, str], Config]:
    builds = {}
    for config_id, config in configs:
        if not isinstance(config_id, str) or not re.fullmatch(r"[^/\x00-\x1f]+", config_id):
            raise ValueError(f"a config has the id {config_id!r}; an id is a line of text with no `/`")
        if not isinstance(config, Mapping):
            raise TypeError(f"config {config_id} is {config!r}; a config is a dict of the suite's arguments")
        if "arch" in config and config["arch"] not in archs:
            raise ValueError(
                f"config {config_id} is for {config['arch']}, but the suite's archs are {', '.join(archs)}; "
                "add it there, or leave the config out"
            )
        for arch in [config["arch"]] if "arch" in config else archs:
            builds[config_id, arch] = config
    return builds

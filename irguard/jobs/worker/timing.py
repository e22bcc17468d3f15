"""Times cases on a card."""

import functools
import math
import os
import pkgutil
import sys
from collections.abc import Callable
from pathlib import Path

from irguard.authoring import spaces
from irguard.authoring.case import Case, Scratch
from irguard.cases.stopwatch import RecordedCall, Stopwatch
from irguard.devices import DeviceKind
from irguard.files import PACKAGE
from irguard.frontends.session import current
from irguard.jobs.timing import PlanSweep, Screen, TimeChange, TimedChange, TimePairs, Trial
from irguard.model import target_for
from irguard.model.sweeps import SweepPlan
from irguard.model.timings import Rounds, TimedCase
from irguard.subjects import SubjectSource
from irguard.subjects.compiled import identities
from irguard.subjects.suites.cases import begin, cases_of
from irguard.subjects.suites.subject import Suites


def time_change(job: TimeChange) -> TimedChange:
    watch = _stopwatch(job.device)

    def record(case: Case) -> RecordedCall:
        begin(case)
        return watch.record(case)

    cases = cases_of(job.suite, job.config)
    marked = [case for case in cases if case.timed]
    news = {case.name: record(case) for case in marked or [max(cases, key=_bytes_of)]}
    new_programs = identities().programs

    _move_to(job.old, job.root)
    old_cases = {case.name: case for case in cases_of(job.suite, job.config)}
    refusals = {name: _mismatch(old_cases.get(name), new.loaded.case) for name, new in news.items()}
    olds = {name: record(old_cases[name]) for name in news if not refusals[name]}
    old_programs = identities().programs

    timed = [
        TimedCase(name, watch.paired(old, news[name], job.rounds), *watch.host_seconds(old, news[name]))
        for name, old in olds.items()
    ]
    return TimedChange(tuple(timed), tuple(filter(None, refusals.values())), bool(marked), old_programs, new_programs)


def _bytes_of(case: Case) -> int:
    return sum(math.prod(spec.shape) * spec.dtype.itemsize for spec in case.tensors.values())


def _mismatch(old: Case | None, new: Case) -> str:
    """Why the two would not do the same work."""
    if old is None:
        return f"the old suite has no case {new.name}"
    for name, spec in new.tensors.items():
        was = old.tensors.get(name, spec).shape
        if not isinstance(spec, Scratch) and math.prod(was) != math.prod(spec.shape):
            return f"case {new.name} has another size: `{name}` was {was}, and is {spec.shape}"
    return ""


def _move_to(tree: SubjectSource, root: Path) -> None:
    """Imports the project afresh from another tree. What has been recorded holds on to the code that it needs."""

    def is_the_projects(path: str) -> bool:
        is_installed = {"site-packages", "dist-packages"} & {*Path(path).parts} or path.startswith(PACKAGE)
        return Path(path).is_relative_to(root) and not is_installed

    for name, module in list(sys.modules.items()):
        attributes = getattr(module, "__dict__", {})
        # A namespace package has no file, and works out its path from its parent's, which may be gone by now.
        places = [attributes.get("__file__"), *getattr(attributes.get("__path__"), "__dict__", {}).get("_path", ())]
        if any(isinstance(place, str) and is_the_projects(place) for place in places):
            del sys.modules[name]
    sys.path[:] = [str(tree.root / os.path.relpath(p, root)) if is_the_projects(str(p)) else p for p in sys.path]
    Suites(tree)


def plan_sweep(job: PlanSweep) -> SweepPlan | None:
    found = [space for space in spaces.declared if space.suite == job.suite]
    if found[1:]:
        raise ValueError(f"suite {job.suite} has {len(found)} spaces; it may have one")
    return found[0].plan(current().arch) if found else None


def screen(job: Screen) -> dict[Trial, float]:
    watch = _stopwatch(job.device)
    return {trial: watch.roughly(_record(watch, job.suite, trial)) for trial in job.trials}


def time_pairs(job: TimePairs) -> dict[tuple[Trial, Trial], Rounds]:
    watch = _stopwatch(job.device)
    record: Callable[[Trial], RecordedCall] = functools.cache(functools.partial(_record, watch, job.suite))
    return {(old, new): watch.paired(record(old), record(new), job.rounds) for old, new in job.pairs}


def _record(watch: Stopwatch, suite: str, trial: Trial) -> RecordedCall:
    config, name = trial
    (case,) = [case for case in cases_of(suite, config) if case.name == name]
    begin(case)
    return watch.record(case)


def _stopwatch(kind: DeviceKind) -> Stopwatch:
    return Stopwatch(pkgutil.resolve_name(kind.implementation)(target_for(current().arch)))

"""Turns "this job, on this flavor and architecture" into an order for the pool of workers."""

import functools
import operator
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any, Generic

from irguard import frontends
from irguard.devices import EMULATOR, DeviceKind
from irguard.frontends.flavors import FlavorUnavailable, Installation, is_at_hand, provide
from irguard.isolation.messages import Failure, Job, T, Timeout
from irguard.isolation.pool import CacheUse, Order, Pool, Recipe, Stage
from irguard.jobs.stages import EnterProject, ImportEarly, LoadCompilers, LoadSource, LoadTorch, Preload
from irguard.model import Entry, EntryId, Finding, Kind, Progress, SubjectKind
from irguard.settings import Settings
from irguard.store import DiskStore, cache_folder
from irguard.subjects import SUITES, SubjectSource

if TYPE_CHECKING:
    from irguard.project.shared_imports import SharedImports

_SECONDS_TO_LOAD = 600
_SHOWN_REASONS = 5
_HIDDEN_VARIABLE = re.compile("|".join(kind.variables for kind in frontends.KINDS.values()))


@dataclass(slots=True)
class WorkRequest(Generic[T]):
    job: Job[T]
    flavor: str
    arch: str | None = None
    """With one, the job runs in the project, with the compilers hooked. The GPU is virtual unless `device` is one."""
    source: str | None = None
    """The module or file that is loaded before the job runs."""
    kind: SubjectKind = SUITES
    lines: bool = False
    device: DeviceKind | None = None
    """Given if the job runs kernels. It then has `run-timeout`, and otherwise `timeout`."""
    hash_seed: int = 1
    extra_seconds: float = 0
    title: str = ""
    problem: Callable[[Any], str | None] = lambda outcome: None
    """From its result or its `Failure` to a line that progress shows at once."""

    @property
    def is_for_an_older_golden(self) -> bool:
        return not getattr(self.job, "further", True)


_OF_THE_JOB = ("job", "extra_seconds", "title", "problem")
_NEEDS = operator.attrgetter(
    "is_for_an_older_golden", *(field.name for field in fields(WorkRequest) if field.name not in _OF_THE_JOB)
)
"""What a request asks of its worker."""


def on_entry(entry: Entry, job: Job[T], **options: Any) -> WorkRequest[T]:
    suite = entry.suite
    return WorkRequest(job, entry.id.flavor, entry.id.arch, suite.source, suite.kind, title=str(entry.id), **options)


def first_problem(outcome: Any) -> str | None:
    findings = (outcome.finding,) if isinstance(outcome, Failure) else getattr(outcome, "findings", ())
    return next((f"{finding.kind.value}: {finding.headline}" for finding in findings), None)


def blamed(failure: Failure) -> Finding:
    """The failure's finding, in the case and at the line where the worker was last heard of."""
    finding, milestone = failure.finding, failure.milestone
    if milestone is None:
        return finding
    file, line = (finding.file, finding.line) if finding.file else (milestone.file, milestone.line)
    kind = Kind.REPLAY if milestone.replaying else finding.kind
    return replace(finding, kind=kind, file=file, line=line, case=milestone.name or None)


def worker_environment(inherited: Mapping[str, str]) -> dict[str, str]:
    environment = {name: value for name, value in inherited.items() if not _HIDDEN_VARIABLE.fullmatch(name)}
    environment.pop("PYTHONOPTIMIZE", None)  # it would strip the assertions of tests, references and wrappers
    # After a page fault ROCm would leave a dump of the GPU's memory in the project's root.
    environment.setdefault("HSA_DISABLE_COREDUMP_ON_EXCEPTION", "1")
    # Kernels that poll one another hang if they share a hardware queue, so HIP keeps at least its default of four.
    if environment.get("GPU_MAX_HW_QUEUES", "").strip() in ("1", "2", "3"):
        environment["GPU_MAX_HW_QUEUES"] = "4"
    return environment


class Workers:
    def __init__(self, settings: Settings, progress: Progress, *, jobs: int | None, cache: CacheUse) -> None:
        self.store = DiskStore.shared()
        self.jobs = jobs or len(os.sched_getaffinity(0))
        self._settings = settings
        self._progress = progress
        self._installations: dict[str, Installation | Failure] = {}
        self._recipes: dict[object, Recipe] = {}
        self._usual = Timeout(settings.timeout, "timeout")
        self._pool = Pool(self.store, worker_environment(os.environ), str(settings.root), progress, self.jobs, cache)
        self.remember = self._pool.remember

    def map(self, requests: Sequence[WorkRequest[T]], title: str, *, at_once: int | None = None) -> list[T | Failure]:
        if new := sorted({request.flavor for request in requests} - self._installations.keys()):
            self._installations.update(zip(new, self._install_all(new), strict=True))
        orders = [self._order(request) for request in requests]
        performed = self._pool.map([order for order in orders if isinstance(order, Order)], title, at_once)
        results = iter(performed)
        return [next(results) if isinstance(order, Order) else order for order in orders]

    def by_entry(
        self, requests: Mapping[EntryId, WorkRequest[T]], title: str, *, at_once: int | None = None
    ) -> dict[EntryId, T | Finding]:
        outcomes = self.map(list(requests.values()), title, at_once=at_once)
        return {key: blamed(it) if isinstance(it, Failure) else it for key, it in zip(requests, outcomes, strict=True)}

    def cache_notes(self) -> list[str]:
        reasons = [each.replace(os.path.join(self._settings.root, ""), "") for each in self._pool.uncached_reasons()]
        return [f"not cached, so done again at every run: {reason}" for reason in reasons[:_SHOWN_REASONS]]

    def close(self) -> None:
        self._pool.close(self._settings.cache_limit_bytes)

    def _install_all(self, flavors: Sequence[str]) -> list[Installation | Failure]:
        if all(is_at_hand(self._settings.flavors[flavor], cache_folder()) for flavor in flavors):
            return list(map(self._install, flavors))
        from concurrent.futures import ThreadPoolExecutor  # slow to import

        with ThreadPoolExecutor() as threads:
            return list(threads.map(self._install, flavors))

    def _install(self, flavor: str) -> Installation | Failure:
        try:
            return provide(self._settings.flavors[flavor], cache_folder(), self._progress)
        except FlavorUnavailable as error:
            return Failure(Finding(Kind.ERROR, str(error)))

    def _order(self, asked: WorkRequest[T]) -> Order[T] | Failure:
        settings, installation = self._settings, self._installations[asked.flavor]
        if isinstance(installation, Failure):
            return installation
        if (needs := _NEEDS(asked)) not in self._recipes:
            self._recipes[needs] = self._recipe(asked, installation)
        timeout = self._usual
        if asked.source is not None and _device_of(asked):
            timeout = Timeout(settings.run_timeout + asked.extra_seconds, "run-timeout")
        return Order(asked.job, self._recipes[needs], timeout, asked.title, asked.problem)

    def _recipe(self, asked: WorkRequest[T], installation: Installation) -> Recipe:
        """It may depend on nothing of the request but its `_NEEDS`."""
        settings, usual = self._settings, self._usual
        flavor = settings.flavors[asked.flavor]
        compilers = LoadCompilers(
            installation.paths, flavor.packages, flavor.hidden(settings.flavors.values()), flavor.variables
        )
        preload: tuple[str, ...] = ()
        if device := _device_of(asked):
            subject_package = asked.kind.implementation.rpartition(".")[0]
            preload = (subject_package, device.implementation.partition(":")[0], "irguard.kernel")
        loads = (LoadTorch(), compilers, Preload(preload))
        stages = tuple(Stage(load, usual._replace(seconds=max(settings.timeout, _SECONDS_TO_LOAD))) for load in loads)
        recipe = Recipe(installation.python, asked.hash_seed, stages, (), str(settings.root))
        if asked.arch is not None:
            gpu, card = device if device and device.is_gpu else None, settings.cards.get(asked.arch)
            project = SubjectSource(settings.root, settings.setup, asked.source, settings.tests)
            enter = EnterProject(
                project, asked.arch, asked.lines, gpu, card, asked.kind, not asked.is_for_an_older_golden
            )
            # A process that has touched a GPU cannot be forked, and a module may touch it on import. With no source
            # there is one job for each architecture, and nothing to share.
            if asked.kind.shares_imports and gpu is None:
                recipe = replace(recipe, shortcut=functools.partial(self._sharing_imports, recipe, enter))
            is_alone = gpu or asked.source is None
            return replace(recipe, prelude=(enter,)) if is_alone else self._followed_by(recipe, [enter])
        return recipe

    def _sharing_imports(self, loaded: Recipe, enter: EnterProject) -> Recipe:
        file = enter.source.name
        jobs: list[Job[None]] = [replace(enter, source=enter.source._replace(name=None))]
        jobs += map(ImportEarly, self._shared_imports.of(file))
        return self._followed_by(loaded, [*jobs, LoadSource(file)] if file else jobs)

    def _followed_by(self, recipe: Recipe, jobs: Sequence[Job[None]]) -> Recipe:
        return replace(recipe, stages=(*recipe.stages, *(Stage(job, self._usual, is_in_project=True) for job in jobs)))

    @functools.cached_property
    def _shared_imports(self) -> "SharedImports":
        from irguard.project.shared_imports import SharedImports  # a cached run has no use for it

        return SharedImports(self._settings.root, self._settings.tests.paths)


def _device_of(request: WorkRequest[Any]) -> DeviceKind | None:
    return request.device or (EMULATOR if request.kind.is_run_to_lower else None)

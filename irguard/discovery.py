"""Asks each flavor which suites the project declares."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from irguard.findings import Finding
from irguard.project import Project
from irguard.targets import TARGETS
from irguard.tasks import Declaration, Discover, Discovery
from irguard.toolchain.identity import Toolchain
from irguard.toolchain.messages import Failure
from irguard.toolchain.workers import Job

_FIRST_ARCH = "gfx942"


@dataclass
class FlavorView:
    """The project as one flavor sees it."""

    toolchain: Toolchain | None = None
    unavailable: Finding | None = None
    suites: dict[str, list[Declaration]] = field(default_factory=dict)
    """By the architecture that they were imported for."""
    imported: set[str] = field(default_factory=set)
    failures: dict[str, Finding] = field(default_factory=dict)
    """Modules that import for no architecture."""

    def builds(self) -> Iterable[tuple[Declaration, str, str]]:
        """Each suite, config and architecture. A module's word on an architecture is what it says when imported
        for that one, if it can be.
        """
        own_word = {(suite.module, arch) for arch, suites in self.suites.items() for suite in suites}
        for imported_for, suites in self.suites.items():
            for suite in suites:
                for config, arch in suite.builds:
                    if arch == imported_for or (suite.module, arch) not in own_word:
                        yield suite, config, arch

    def declarations(self) -> list[Declaration]:
        return [suite for suites in self.suites.values() for suite in suites]


def discover(project: Project, flavors: Sequence[str]) -> dict[str, FlavorView]:
    views = {flavor: FlavorView() for flavor in flavors}
    search = Discover(project.settings.suites, search_packages=True)
    _import(project, views, [Job(search, flavor, _FIRST_ARCH, cacheable=True) for flavor in flavors])
    # A module may refuse every architecture but its own.
    others = [arch for arch in TARGETS if arch != _FIRST_ARCH]
    retries = [
        (flavor, Discover(tuple(sorted(view.failures)), True)) for flavor, view in views.items() if view.failures
    ]
    _import(project, views, [Job(task, flavor, arch, cacheable=True) for flavor, task in retries for arch in others])
    jobs = []
    for flavor, view in views.items():
        for arch in others:
            declaring = {suite.module for suite in view.declarations() if any(arch == a for _, a in suite.builds)}
            if modules := declaring - {suite.module for suite in view.suites.get(arch, ())}:
                jobs.append(Job(Discover(tuple(sorted(modules)), False), flavor, arch, cacheable=True))
    _import(project, views, jobs)
    return views


def _import(project: Project, views: dict[str, FlavorView], jobs: list[Job]) -> None:
    while jobs:
        again = []
        for job, found in zip(jobs, project.workers.map(jobs, "finding suites"), strict=True):
            view = views[job.flavor]
            assert isinstance(job.task, Discover) and job.arch is not None
            if not isinstance(found, Failure):
                _merge(view, job.arch, found)
            elif found.milestone is not None and found.milestone.subject not in job.task.skip:
                # That import took the worker with it; the other modules still count.
                module = found.milestone.subject
                if module not in view.imported:
                    view.failures.setdefault(module, found.finding)
                again.append(replace(job, task=replace(job.task, skip=(*job.task.skip, module))))
            elif job.arch == _FIRST_ARCH:
                view.unavailable = found.finding
        jobs = again


def _merge(view: FlavorView, arch: str, found: Discovery) -> None:
    view.toolchain = found.toolchain
    known = view.suites.setdefault(arch, [])
    known += [suite for suite in found.suites if suite not in known]
    view.imported |= found.imported
    failures = {**found.failures, **view.failures}
    view.failures = {module: finding for module, finding in failures.items() if module not in view.imported}

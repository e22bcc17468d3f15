"""Asks each flavor which suites the project declares."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from irguard.commands.project import Project
from irguard.commands.workers import WorkRequest
from irguard.isolation.messages import Failure
from irguard.jobs.discover import Discover, Discovery
from irguard.model import TARGETS, Declaration, Finding, Toolchain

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
        """Each suite, config and architecture.

        Suites may depend on the architecture, so each is taken from the import for its own, if that worked.
        """
        imported_natively = {(suite.module, arch) for arch, suites in self.suites.items() for suite in suites}
        for imported_for, suites in self.suites.items():
            for suite in suites:
                for config, arch in suite.builds:
                    if arch == imported_for or (suite.module, arch) not in imported_natively:
                        yield suite, config, arch

    def declarations(self) -> list[Declaration]:
        return [suite for suites in self.suites.values() for suite in suites]


def discover(project: Project, flavors: Sequence[str]) -> dict[str, FlavorView]:
    views = {flavor: FlavorView() for flavor in flavors}
    search = Discover(project.settings.suites, search_packages=True)
    _import(project, views, [WorkRequest(search, flavor, _FIRST_ARCH) for flavor in flavors])
    # A module may fail to import on every architecture but the one that it is written for.
    others = [arch for arch in TARGETS if arch != _FIRST_ARCH]
    retries = [
        (flavor, Discover(tuple(sorted(view.failures)), True)) for flavor, view in views.items() if view.failures
    ]
    _import(project, views, [WorkRequest(job, flavor, arch) for flavor, job in retries for arch in others])
    requests = []
    for flavor, view in views.items():
        for arch in others:
            declaring = {suite.module for suite in view.declarations() if any(arch == a for _, a in suite.builds)}
            if modules := declaring - {suite.module for suite in view.suites.get(arch, ())}:
                requests.append(WorkRequest(Discover(tuple(sorted(modules)), False), flavor, arch))
    _import(project, views, requests)
    return views


def _import(project: Project, views: dict[str, FlavorView], requests: list[WorkRequest[Discovery]]) -> None:
    while requests:
        again = []
        for request, found in zip(requests, project.workers.map(requests, "finding suites"), strict=True):
            view = views[request.flavor]
            assert isinstance(request.job, Discover) and request.arch is not None
            if not isinstance(found, Failure):
                _merge(view, request.arch, found)
            elif found.milestone is not None and found.milestone.subject not in request.job.skip:
                # That import killed the worker, so try the other modules without it.
                module = found.milestone.subject
                if module not in view.imported:
                    view.failures.setdefault(module, found.finding)
                again.append(replace(request, job=replace(request.job, skip=(*request.job.skip, module))))
            elif request.arch == _FIRST_ARCH:
                view.unavailable = found.finding
        requests = again


def _merge(view: FlavorView, arch: str, found: Discovery) -> None:
    view.toolchain = found.toolchain
    known = view.suites.setdefault(arch, [])
    known += [suite for suite in found.suites if suite not in known]
    view.imported |= found.imported
    failures = {**found.failures, **view.failures}
    view.failures = {module: finding for module, finding in failures.items() if module not in view.imported}

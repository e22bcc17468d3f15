"""Asks each flavor which suites the project declares."""

import collections
import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from irguard.isolation.messages import Failure
from irguard.jobs.subject import Discover
from irguard.model import TARGETS, Declaration, Finding, SubjectKind, Toolchain
from irguard.model.targets import NVIDIA_TARGETS
from irguard.project.project import Project
from irguard.project.workers import WorkRequest
from irguard.subjects import SUITES, TESTS


@dataclass
class FlavorView:
    """The project as one flavor sees it."""

    toolchain: Toolchain | None = None
    unavailable: Finding | None = None
    suites: dict[str, list[Declaration]] = field(default_factory=dict)
    """By the architecture that they were imported for."""
    imported: set[str] = field(default_factory=set)
    """Modules that import for some architecture."""
    refusals: dict[tuple[str, str], Finding] = field(default_factory=dict)
    """Why a module does not import for an architecture."""
    foreign: set[str] = field(default_factory=set)
    """Modules that import a compiler which this flavor does not pin. They are another flavor's."""

    @property
    def failures(self) -> dict[str, Finding]:
        """Modules that import for no architecture, each with the cause that most of them gave."""
        causes: dict[str, list[Finding]] = {}
        for (module, _), cause in self.refusals.items():
            if module not in self.imported:
                causes.setdefault(module, []).append(cause)
        return {module: _commonest(found) for module, found in causes.items()}

    def builds(self) -> Iterable[tuple[Declaration, str, str]]:
        """Each suite, config and architecture.

        A suite's configs may depend on the architecture that its module sees, so they are taken from the import for
        their own. If that import lacks the suite, any other is believed, and the entry will fail with the cause.
        """
        native = {(suite.name, arch) for arch, suites in self.suites.items() for suite in suites}
        for imported_for, suites in self.suites.items():
            for suite in suites:
                for config, arch in suite.builds:
                    if arch == imported_for or (suite.name, arch) not in native:
                        yield suite, config, arch

    def refusal(self, module: str, arch: str) -> Finding | None:
        """Why the module, or a package above it, does not import for this architecture."""
        names = itertools.accumulate(module.split("."), "{}.{}".format)
        return next(filter(None, (self.refusals.get((name, arch)) for name in names)), None)

    def declarations(self) -> list[Declaration]:
        return [suite for suites in self.suites.values() for suite in suites]


def _commonest(causes: Iterable[Finding]) -> Finding:
    return collections.Counter(causes).most_common(1)[0][0]


def discover(project: Project, flavors: Sequence[str]) -> dict[str, FlavorView]:
    """Suites may depend on the architecture, so each module is imported once for every architecture."""
    views = {flavor: FlavorView() for flavor in flavors}
    modules, tests = project.settings.suites, project.settings.tests
    if modules:
        _import_for(project, views, SUITES, modules, [(flavor, arch) for flavor in flavors for arch in TARGETS])
        nvidia = [(flavor, arch) for flavor, view in views.items() for arch in _nvidia_archs(view)]
        _import_for(project, views, SUITES, modules, nvidia)
    usable = [flavor for flavor, view in views.items() if not view.unavailable]
    _import_for(project, views, TESTS, tests.paths, [(flavor, arch) for flavor in usable for arch in tests.archs])
    return views


def _nvidia_archs(view: FlavorView) -> list[str]:
    """Those that a suite names; or all, if a module may be refusing every other. Most projects have none."""
    named = {arch for suite in view.declarations() for arch in suite.archs}
    has_triton = view.toolchain is not None and any(each.name == "Triton" for each in view.toolchain.compilers)
    return [arch for arch in NVIDIA_TARGETS if arch in named or (has_triton and view.failures.keys() - view.foreign)]


def _import_for(
    project: Project,
    views: Mapping[str, FlavorView],
    kind: SubjectKind,
    sources: tuple[str, ...],
    wanted: Sequence[tuple[str, str]],
) -> None:
    requests = [WorkRequest(Discover(sources), flavor, arch, kind=kind) for flavor, arch in wanted]
    stopped: dict[str, dict[str, Finding]] = {flavor: {} for flavor, _ in wanted}
    while requests:
        again = []
        for request, found in zip(requests, project.workers.map(requests, f"finding {kind.name}"), strict=True):
            view, job, arch = views[request.flavor], request.job, request.arch
            assert isinstance(job, Discover) and arch is not None
            if not isinstance(found, Failure):
                view.toolchain = Toolchain.of(filter(None, (view.toolchain, found.toolchain)))
                view.suites.setdefault(arch, []).extend(found.suites)
                view.imported |= found.imported
                view.foreign |= found.foreign
                view.refusals |= {(module, arch): cause for module, cause in found.failures.items()}
            elif found.milestone is not None and found.milestone.name not in job.skip:
                # That import killed the worker, so try the other modules without it.
                view.refusals[found.milestone.name, arch] = found.finding
                again.append(replace(request, job=replace(job, skip=(*job.skip, found.milestone.name))))
            else:
                stopped[request.flavor][arch] = found.finding
        requests = again
    for flavor, causes in stopped.items():
        # The flavor itself failed, or the `setup` hook did.
        if not views[flavor].suites:
            views[flavor].unavailable = _commonest(causes.values())
        else:
            views[flavor].refusals |= {(m, arch): it for arch, it in causes.items() for m in sources}

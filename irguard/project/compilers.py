"""Finds the compilers that do not import on a flavor, and whether the project uses them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from irguard import frontends
from irguard.files import shown
from irguard.goldens.format import GoldenFile
from irguard.isolation.messages import Failure
from irguard.jobs.machine import FindUses, TryCompiler, Uses
from irguard.model import TARGETS, Compiler, Finding
from irguard.project.project import Project
from irguard.project.selection import Selection
from irguard.project.workers import WorkRequest
from irguard.subjects import SUITES, TESTS


@dataclass(frozen=True)
class Unusable:
    package: str
    cause: str
    is_installed: bool
    use: str | None
    """What shows that the project uses it, if anything does."""


def try_each(project: Project, flavors: Sequence[str]) -> Iterator[tuple[str, Compiler | Unusable]]:
    """Each compiler that a flavor does not hide. A project's own stub under a compiler's name is left out."""
    every = project.settings.flavors
    pairs = [(f, name) for f in flavors for name in frontends.PACKAGES if name not in every[f].hidden(every.values())]
    answers = project.workers.map([WorkRequest(TryCompiler(name), f) for f, name in pairs], "trying each compiler")
    failed = {pair: answer.finding for pair, answer in zip(pairs, answers, strict=True) if isinstance(answer, Failure)}
    for (flavor, package), answer in zip(pairs, answers, strict=True):
        if isinstance(answer, Failure):
            yield flavor, _unusable(project, flavor, package, failed)
        elif answer:
            yield flavor, answer


def _unusable(project: Project, flavor: str, package: str, failed: Mapping[tuple[str, str], Finding]) -> Unusable:
    cause, every = failed[flavor, package], project.settings.flavors
    is_installed = cause.message != f"ModuleNotFoundError: No module named {package!r}"
    use = use_in_goldens(project, flavor, package)
    others = [name for name, other in every.items() if package not in other.hidden(every.values())]
    # Code for a compiler that only another flavor has is that flavor's.
    if use is None and (is_installed or all((other, package) in failed for other in others)):
        use = _use_in_code(project, flavor, package, cause, is_installed)
    return Unusable(package, cause.message, is_installed, use)


def use_in_goldens(project: Project, flavor: str, package: str) -> str | None:
    for (suite, its_flavor), file in project.golden_files(Selection()).items():
        names = [each.name.lower() for each in file.toolchain.compilers] if isinstance(file, GoldenFile) else []
        if its_flavor == flavor and package in names:
            return f"the goldens of {suite} were made with it"
    return None


def _use_in_code(project: Project, flavor: str, package: str, cause: Finding, is_installed: bool) -> str | None:
    settings = project.settings
    subjects = ((SUITES, settings.suites, TARGETS), (TESTS, settings.tests.paths, settings.tests.archs))
    requests = [
        WorkRequest(FindUses(package, sources, settings.root), flavor, arch, kind=kind)
        for kind, sources, archs in subjects
        if sources
        for arch in archs
    ]
    for found in project.workers.map(requests, f"looking for uses of {package}"):
        if isinstance(found, Failure):
            found = Uses({found.milestone.name if found.milestone else "the project": found.finding}, ())
        for module, failure in found.failures.items():
            if failure.headline == cause.headline:
                return f"{module} fails for that reason"
        for place, is_optional in found.imports:
            if is_installed or not is_optional:
                return f"{shown(place.file, settings.root)}:{place.line} imports it"
    return None

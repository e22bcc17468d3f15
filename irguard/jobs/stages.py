"""The stages by which a worker warms up, in their order. Entries run in forks, so none can change a stage."""

from dataclasses import dataclass

from irguard.devices import DeviceKind
from irguard.isolation.messages import Job
from irguard.model import SubjectKind
from irguard.model.targets import AssumedCard
from irguard.subjects import SUITES, ImportStep, SubjectSource


@dataclass(frozen=True)
class LoadTorch(Job[None]):
    handler = "irguard.jobs.worker.stages:load_torch"


@dataclass(frozen=True)
class LoadCompilers(Job[None]):
    handler = "irguard.jobs.worker.stages:load_compilers"

    paths: tuple[str, ...]
    pinned: tuple[str, ...]
    hidden: tuple[str, ...]
    """Compilers' packages, as `pinned` are."""
    variables: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Preload(Job[None]):
    """Modules and whole packages that are too slow to import in every fork, and that not every job needs."""

    handler = "irguard.jobs.worker.stages:preload"

    modules: tuple[str, ...]


@dataclass(frozen=True)
class EnterProject(Job[None]):
    """From here on the process belongs to one architecture, since kernel modules read it as they are imported."""

    handler = "irguard.jobs.worker.stages:enter_project"

    source: SubjectSource
    arch: str
    lines: bool
    gpu: DeviceKind | None
    card: AssumedCard | None = None
    kind: SubjectKind = SUITES
    stands_in_for_hip: bool = True


@dataclass(frozen=True)
class ImportEarly(Job[None]):
    """What several files of tests begin with."""

    handler = "irguard.jobs.worker.stages:import_early"

    steps: tuple[ImportStep, ...]


@dataclass(frozen=True)
class LoadSource(Job[None]):
    """For a worker that has entered the project with no file of tests."""

    handler = "irguard.jobs.worker.stages:load_source"

    file: str

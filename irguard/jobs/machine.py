"""Asks a flavor's worker what this machine has."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from irguard.devices import Card
from irguard.isolation.messages import Job
from irguard.model import Compiler, Finding, Frame
from irguard.model.targets import AssumedCard


@dataclass(frozen=True)
class Examined:
    releases: str
    compilers: tuple[str, ...]
    card: Card | None
    properties: AssumedCard | None
    hip_compiler: str = ""
    hip_lacks: tuple[str, ...] = ()


@dataclass(frozen=True)
class Examine(Job[Examined]):
    handler = "irguard.jobs.worker.machine:examine"


@dataclass(frozen=True)
class TryCompiler(Job[Compiler | None]):
    """Imports it. None if what has its name is no compiler."""

    handler = "irguard.jobs.worker.machine:try_compiler"

    package: str


@dataclass(frozen=True)
class Uses:
    failures: Mapping[str, Finding]
    """Why each module of suites or tests that does not import fails."""
    imports: tuple[tuple[Frame, bool], ...]
    """Each line of the project's that imports the package, and whether the code is ready to do without it."""


@dataclass(frozen=True)
class FindUses(Job[Uses]):
    """Imports suites or tests, and looks through the files under `root` that this runs."""

    handler = "irguard.jobs.worker.machine:find_uses"

    package: str
    sources: tuple[str, ...]
    root: Path


@dataclass(frozen=True)
class FindLacks(Job[list[str]]):
    """What a compiler lacks here to run its own code on a card of this architecture."""

    handler = "irguard.jobs.worker.machine:find_lacks"

    frontend: str
    arch: str


@dataclass(frozen=True)
class FindCard(Job[Card | None]):
    handler = "irguard.jobs.worker.machine:find_card"

"""Asks a flavor's worker what this machine has."""

from dataclasses import dataclass

from irguard.devices import Card
from irguard.isolation.messages import Job
from irguard.model.targets import AssumedCard


@dataclass(frozen=True)
class Examined:
    releases: str
    compilers: tuple[str, ...]
    card: Card | None
    properties: AssumedCard | None


@dataclass(frozen=True)
class Examine(Job[Examined]):
    handler = "irguard.jobs.worker.machine:examine"


@dataclass(frozen=True)
class FindLacks(Job[list[str]]):
    """What a compiler lacks here to run its own code on a card of this architecture."""

    handler = "irguard.jobs.worker.machine:find_lacks"

    frontend: str
    arch: str


@dataclass(frozen=True)
class FindCard(Job[Card | None]):
    handler = "irguard.jobs.worker.machine:find_card"

"""What the parent and its workers say to one another."""

from dataclasses import dataclass
from typing import Any, Protocol

from irguard.findings import Finding
from irguard.toolchain.dependencies import Observations


class Task(Protocol):
    """Runs in a worker. It is pickled, so its class imports torch and FlyDSL only when it runs."""

    def run(self) -> Any: ...


@dataclass(frozen=True)
class Fork:
    """Followed by the new worker's socket. The answer is its process id."""

    log: str


@dataclass(frozen=True)
class Reap:
    """The answer is the exit code."""

    pid: int


@dataclass(frozen=True)
class Milestone:
    """Where a worker has got to. It restarts the clock, and says what to blame if the worker dies."""

    subject: str
    file: str | None = None
    line: int | None = None
    replaying: bool = False


@dataclass(frozen=True)
class Failure:
    finding: Finding
    milestone: Milestone | None = None
    hung: bool = False


@dataclass(frozen=True)
class Done:
    value: Any
    observations: Observations

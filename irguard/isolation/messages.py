"""What the parent and its workers say to one another."""

import pkgutil
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar, cast

from irguard.isolation.dependencies import Observations
from irguard.model import Finding

T = TypeVar("T")


class Job(Generic[T]):
    """A frozen dataclass that is pickled to a worker, and whose result is a `T`."""

    handler: ClassVar[str]
    """The `module:function` that does the work. It is a name, so that the parent need not import torch for it."""

    @property
    def cacheable(self) -> bool:
        """Whether its `repr` says all that it does, so that a result can be used again."""
        return False

    def keeps(self, result: T) -> bool:
        """Whether this result of a cacheable job may be kept. Failures are not."""
        return True

    def run(self) -> T:
        return cast(T, pkgutil.resolve_name(self.handler)(self))


class Timeout(NamedTuple):
    seconds: float
    """From one milestone to the next."""
    setting: str
    """The setting that a user would raise."""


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

    name: str
    """Of the case, trial or module. Empty between them."""
    file: str | None = None
    line: int | None = None
    replaying: bool = False
    news: str = ""
    """Lines to show the user at once."""


@dataclass(frozen=True)
class Failure:
    finding: Finding
    milestone: Milestone | None = None


@dataclass(frozen=True)
class Done:
    value: Any
    observations: Observations
    libraries: tuple[str, ...]
    """The worker's `blame.libraries`, which the parent needs if it dies."""

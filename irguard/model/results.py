"""What became of each entry."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum

from irguard.findings import Finding, Kind
from irguard.model.coverage import Coverage
from irguard.model.ids import EntryId


class Status(str, Enum):
    """In the order in which reports list them."""

    ERROR = "error"
    FAILED = "failed"
    UNSUPPORTED = "unsupported"
    UNVALIDATED = "unvalidated"
    DRIFT = "drift"
    MISSING = "missing"
    ORPHAN = "orphan"
    EXPECTED_ERROR = "expected-error"
    NOT_RUN = "not-run"
    OK = "ok"

    @property
    def is_failure(self) -> bool:
        return self not in (Status.OK, Status.EXPECTED_ERROR, Status.NOT_RUN)

    @classmethod
    def of(cls, findings: Iterable[Finding]) -> "Status":
        """The gravest that they call for."""
        called_for = {_STATUS_OF_KIND.get(finding.kind, Status.FAILED) for finding in findings}
        return next(status for status in cls if status in called_for) if called_for else cls.OK


_STATUS_OF_KIND = {Kind(status.value): status for status in Status if status.value in {kind.value for kind in Kind}}
_STATUS_OF_KIND[Kind.UNCHECKED] = Status.UNVALIDATED


class Level(str, Enum):
    """What a run on a device proves, and what the setting `require` asks for. The weakest comes first."""

    NONE = "none"
    RUN = "run"
    GPU = "gpu"
    SILICON = "silicon"

    def meets(self, required: "Level") -> bool:
        return _LEVELS.index(self) >= _LEVELS.index(required)


_LEVELS = list(Level)
OWN_ASSERTIONS = "own-assertions"
"""A pinned test's evidence: it passed on the emulator, judged by itself and not by the numeric gate."""


@dataclass(frozen=True)
class Result:
    id: EntryId
    status: Status
    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    next: str | None = None
    """The command to run about a failure."""
    device: str | None = None
    validated: bool = False
    evidence: tuple[str, ...] = ()
    change: str | None = None
    """What bless does to the golden."""


@dataclass(frozen=True)
class Outcome:
    """A command's results, with the lines that speak of the run as a whole."""

    command: str
    results: tuple[Result, ...]
    notes: tuple[str, ...] = ()
    coverage: Coverage | None = None
    """If it was measured."""

    @property
    def failed(self) -> bool:
        return any(result.status.is_failure for result in self.results)

    @property
    def ran_nothing(self) -> bool:
        return all(result.status in (Status.NOT_RUN, Status.EXPECTED_ERROR) for result in self.results)

    @functools.cached_property
    def by_id(self) -> dict[EntryId, Result]:
        return {result.id: result for result in self.results}


class CannotStart(Exception):
    """Nothing was checked, and the exit status is 2. The message names the cause."""


@dataclass(frozen=True)
class Searched:
    """What the search from one test function tried."""

    headline: str
    lines: tuple[str, ...] = ()
    has_started: bool = True
    unfinished: tuple[str, ...] = ()
    """The families of trials for which the time ran out."""

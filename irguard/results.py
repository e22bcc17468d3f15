"""What became of each entry."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum

from irguard.findings import Finding, Kind
from irguard.selection import EntryId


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
        return next((status for status in cls if status in called_for), cls.OK)


_STATUS_OF_KIND = {Kind(status.value): status for status in Status if status.value in {kind.value for kind in Kind}}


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

    @property
    def failed(self) -> bool:
        return any(result.status.is_failure for result in self.results)

"""Suites and their entries, as the parent process knows them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from irguard.findings import Finding
from irguard.model.ids import EntryId


@dataclass(frozen=True)
class TableAccount:
    path: str
    fates: Mapping[str, int]
    """How many rows were built, duplicate, filtered and failed."""
    failures: tuple[tuple[int, str], ...]
    """Each failed row's line and cause."""


@dataclass(frozen=True)
class ExpectedError:
    """Why some entries do not build. With `match`, a regular expression, no other error will do."""

    reason: str
    match: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.reason, str) or not self.reason.strip():
            raise ValueError("an expected error has no reason; write down why it does not build")
        re.compile(self.match or "")


@dataclass(frozen=True)
class Declaration:
    """A suite, without its code."""

    name: str
    module: str
    file: str
    line: int
    builds: tuple[tuple[str, str], ...]
    """Config id and architecture."""
    archs: tuple[str, ...]
    budget: Mapping[str, int]
    threaded: bool
    expected_errors: Mapping[str, ExpectedError]
    table: TableAccount | None
    flavors: tuple[str, ...] | None = None
    """Globs. With None, it is for every flavor that has the compilers which its module imports."""
    is_test: bool = False
    """It is a file of pinned tests, and each config is one test."""


@dataclass(frozen=True)
class Entry:
    id: EntryId
    suite: Declaration
    broken: Finding | None = None
    """Why it cannot even be tried: its flavor, its module's import or its table row has failed."""
    expected_error: ExpectedError | None = None

    def placed(self, finding: Finding) -> Finding:
        """A finding with no line of its own points at the suite."""
        return finding if finding.file else replace(finding, file=self.suite.file, line=self.suite.line)

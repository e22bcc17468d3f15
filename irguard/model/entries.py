"""Suites and their entries, as the parent process knows them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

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


class SubjectKind(NamedTuple):
    """What the entries of suites, or of pinned tests, can do. Other code asks this, and never compares the name."""

    name: str
    """As in a waiver's `only`."""
    implementation: str
    """Its subclass of `Subject`."""
    emulated_evidence: str = "emulator"
    """What goldens call its pass on the emulator."""
    lack_of_reference: str = "none of its cases has a reference"
    """Why an entry that nothing judges is no evidence."""
    has_parameter_sets: bool = False
    """Its configs are such as `test_add[128]`, so an edit of a parameter renames one. A function's share a search."""
    can_be_timed: bool = True
    ships_together: bool = True
    """Its kernels meet in one program, so their names and cache keys must not collide."""
    shares_imports: bool = False
    """What several of its files begin by importing is imported once."""
    is_run_to_lower: bool = False
    """Only running it shows which kernels it launches."""


@dataclass(frozen=True)
class Declaration:
    """A suite or a file of pinned tests, without its code. Each test is a config."""

    name: str
    kind: SubjectKind
    module: str
    source: str
    """What its subject loads: the module, or the file."""
    file: str
    line: int
    builds: tuple[tuple[str, str], ...]
    """Config id and architecture."""
    archs: tuple[str, ...]
    budget: Mapping[str, int] = field(default_factory=dict)
    threaded: bool = False
    expected_errors: Mapping[str, ExpectedError] = field(default_factory=dict)
    table: TableAccount | None = None
    flavors: tuple[str, ...] | None = None
    """Globs. With None, it is for every flavor that has the compilers which its module imports."""


@dataclass(frozen=True)
class Entry:
    id: EntryId
    suite: Declaration
    broken: Finding | None = None
    """Why it cannot even be tried: its flavor, its module's import or its table row has failed."""
    expected_error: ExpectedError | None = None
    has_further_hashes: bool = True
    """False if it is only to be compared with a golden of an older format, which has none."""

    def placed(self, finding: Finding) -> Finding:
        """A finding with no line of its own points at the suite."""
        return finding if finding.file else replace(finding, file=self.suite.file, line=self.suite.line)

"""Suites and pinned tests behind one protocol, and the running of tests, scripts and blocks.

The parent process reads this module and `results`, so they import no torch.
"""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from irguard.model import OWN_ASSERTIONS, SubjectKind
from irguard.settings.existing_tests import ExistingTests

if TYPE_CHECKING:
    from irguard.subjects.protocol import Subject

SUITES = SubjectKind("suites", "irguard.subjects.suites.subject:Suites")
TESTS = SubjectKind(
    "tests",
    "irguard.subjects.tests.subject:PinnedTests",
    emulated_evidence=OWN_ASSERTIONS,
    lack_of_reference="it asserts nothing about what its kernels wrote",
    has_parameter_sets=True,
    can_be_timed=False,
    ships_together=False,  # a test often builds variants of a kernel that would never ship together
    is_run_to_lower=True,
    shares_imports=True,
)
PINNED = "irguard-pinned"
"""The name of a plugin which shows that this pytest runs in one of irguard's workers."""


class SubjectSource(NamedTuple):
    """What a subject is made from."""

    root: Path
    setup: str | None = None
    name: str | None = None
    """The module or file to load, if the jobs are on its entries."""
    tests: ExistingTests = ExistingTests()


class ImportStep(NamedTuple):
    """One step of what a file of tests begins with. The first has no module, and only starts pytest."""

    anchor: str
    """A file beside the nearest conftest.py or settings. Given that, pytest starts as it does for the test."""
    module: str = ""
    name: str | None = None
    """What is imported from the module."""
    folder: str | None = None
    """Where the module is, if pytest puts that on Python's path for the test."""


current: "Subject"
"""In a worker that has entered the project."""

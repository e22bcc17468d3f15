"""What the tests of one process, of xdist's workers, or of all shards did. It is all that judging them needs."""

from dataclasses import dataclass, field

from irguard.devices.run_log import Ending, RunLog
from irguard.settings.waivers import Waiver

AFTERWARDS = "(after the last test)"


@dataclass
class CollectedIds:
    """Tests by the ids that a waiver has for them."""

    by_nodeid: dict[str, str] = field(default_factory=dict)
    """A node's own id starts at pytest's root directory, which need not be the project's."""
    tests: set[str] = field(default_factory=set)
    """Selected or not."""
    selected: set[str] = field(default_factory=set)
    """For all shards together."""
    has_deselected: bool = False
    """An option or a plugin has, as one does that divides the tests among jobs."""


@dataclass
class PytestRun:
    arch: str
    command: str
    """With only the options of irguard's that bear on a result."""
    rerun: tuple[str, ...]
    """The program and the arguments that run all shards' tests."""
    may_check_more: bool
    """It has a larger budget than the project's, or HIP, so a test can pass that other runs cannot check."""
    selection: tuple[str, ...] = ()
    """The paths, `-k` and `-m` among its arguments."""
    compilers: tuple[str, ...] = ()
    """Those that are installed, each with its release."""
    is_narrowed: bool = False
    """Its arguments left tests out, or it was cut short."""
    ids: CollectedIds = field(default_factory=CollectedIds)
    logs: dict[str, RunLog] = field(default_factory=dict)
    """By node id. A module has one if it launched as it was imported."""
    outcomes: dict[str, str] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    """The first line of what a failed test raised, or a module that could not be collected."""
    waived_outside_tests: set[Waiver] = field(default_factory=set)
    status: int = 0
    """pytest's own, before irguard has judged the run."""

    def __post_init__(self) -> None:
        if self.logs.keys() != self.outcomes.keys():
            raise ValueError("the tests that have logs are not those that have outcomes")

    @property
    def tests(self) -> dict[str, tuple[RunLog, Ending]]:
        """Sorted, so that no report depends on the order in which they ran."""
        return {name: (log, log.ending(self.outcomes[name])) for name, log in sorted(self.logs.items())}

    @property
    def finished(self) -> list[str]:
        """The ids of the selected tests that have a result."""
        return [test for nodeid in self.logs if (test := self.ids.by_nodeid.get(nodeid, "")) in self.ids.selected]

    @property
    def has_run_all(self) -> bool:
        return not self.is_narrowed and not self.ids.has_deselected and self.ids.selected <= set(self.finished)

    def note(self, nodeid: str, log: RunLog, outcome: str) -> None:
        """A later log takes the place of an earlier one, but no finding and no failure is lost."""
        for finding in self.logs.get(nodeid, RunLog()).findings:
            log.add(finding)
        self.logs[nodeid] = log
        if outcome == "failed" or self.outcomes.get(nodeid, "passed") == "passed":
            self.outcomes[nodeid] = outcome

    def note_afterwards(self, log: RunLog) -> None:
        self.waived_outside_tests |= log.waived
        if log.findings or log.too_large:
            self.note(AFTERWARDS, log, "skipped")

    def add(self, other: "PytestRun") -> None:
        self.may_check_more |= other.may_check_more
        self.is_narrowed |= other.is_narrowed
        self.ids.by_nodeid |= other.ids.by_nodeid
        self.ids.tests |= other.ids.tests
        self.ids.selected |= other.ids.selected
        self.ids.has_deselected |= other.ids.has_deselected
        self.failures |= other.failures
        self.waived_outside_tests |= other.waived_outside_tests
        for nodeid, (log, _) in other.tests.items():
            self.note(nodeid, log, other.outcomes[nodeid])

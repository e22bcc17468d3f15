"""The summary of an emulated pytest, and whether it fails."""

import functools
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from irguard.devices.run_log import Ending
from irguard.model import Finding
from irguard.model.coverage import Coverage
from irguard.pytest_runs import verdict
from irguard.pytest_runs.record import PytestRun
from irguard.render import coverage, emulated_runs
from irguard.settings import Settings, waivers

SummaryLine = tuple[str, bool]
"""True is for a line that says why the run fails."""
NOTHING_RAN = "no test launched a kernel and ran to its end, so this run fails"


@dataclass
class Conclusion:
    run: PytestRun
    settings: Settings
    is_for_merge: bool = False
    """It is one shard, which may have nothing to run."""
    failed_shards: Mapping[str, PytestRun] = field(default_factory=dict)
    """By name, those of the merged runs that pytest itself failed."""

    def __post_init__(self) -> None:
        self.tests, ids = self.run.tests, self.run.ids.by_nodeid
        self._waivers = self.settings.waivers_for("tests", self.run.arch)
        found = (log.unchecked(ids.get(nodeid)) for nodeid, (log, end) in self.tests.items() if end.is_unchecked)
        self.unchecked, self.accepting = waivers.sift(found, self._waivers)
        self.findings = [finding for log, _ in self.tests.values() for finding in log.findings]
        self.coverage = Coverage.of(log.coverage for log, _ in self.tests.values())

    @property
    def fails(self) -> bool:
        """A finding counts even if another plugin has made its test pass, as by running it again."""
        return bool(self.findings or self.unchecked or self.stale or self.has_checked_nothing or self.failed_shards)

    @property
    def to_waive(self) -> list[Finding]:
        return [*self.findings, *verdict.widened(self.unchecked, self.run.ids.tests)]

    def lines(self, *, is_verbose: bool, has_coverage: bool, is_waiving: bool = False) -> Iterator[SummaryLine]:
        root, logs = self.settings.root, {nodeid: log for nodeid, (log, _) in self.tests.items()}
        for line in (
            *emulated_runs.of_reach(logs.values(), root, is_verbose),
            *(coverage.lines(self.coverage, root) if has_coverage else ()),
            *emulated_runs.of_searches(logs, root, is_verbose),
            *emulated_runs.of_tests(self.tests, self.accepting, root),
        ):
            yield line, False
        for stale in self.stale:
            yield emulated_runs.describe([stale], root), True
        if self.unchecked:
            yield "\n".join(emulated_runs.of_unchecked(self.unchecked, None if is_waiving else self._waiving)), True
        if self.has_checked_nothing:
            yield NOTHING_RAN, True
        for name, shard in self.failed_shards.items():
            failed = [test for test, (_, ending) in shard.tests.items() if ending is Ending.FAILED]
            yield "\n".join(emulated_runs.of_failed_shard(name, shard.status, failed)), True

    @property
    def _waiving(self) -> str:
        program, *args = self.run.rerun
        return f"{program} {shlex.join(['--irguard-waive', *args])}"

    @property
    def has_checked_nothing(self) -> bool:
        return not self.is_for_merge and not any(
            ending in (Ending.PASSED, Ending.FINDING) or (ending is Ending.FAILED and log.launches)
            for log, ending in self.tests.values()
        )

    @functools.cached_property
    def stale(self) -> list[Finding]:
        if not self.run.has_run_all:
            return []
        ids = self.run.ids
        tests = {ids.by_nodeid.get(nodeid, nodeid): test for nodeid, test in self.tests.items()}
        stale = verdict.stale_for_findings(self._waivers, tests) - self.run.waived_outside_tests
        if not self.run.may_check_more:
            stale |= verdict.stale_for_tests(self._waivers, tests, ids.tests)
        gone = verdict.without_a_test(self._waivers, ids.tests)
        return [waiver.stale(waiver in gone) for waiver in self._waivers if waiver in stale or waiver in gone]

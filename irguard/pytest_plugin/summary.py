"""The summary and the exit status of an emulated run."""

import sys
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from irguard.devices.run_log import Ending, RunLog
from irguard.model import CannotStart, Finding
from irguard.model.coverage import Coverage
from irguard.render import coverage, emulated_runs
from irguard.settings import Settings, sites
from irguard.subjects.tests.outcomes import Report, log_of

_SELECTING = ("keyword", "markexpr", "deselect", "ignore", "ignore_glob", "lf", "stepwise", "maxfail")


class Summary:
    """Reads only reports, so under xdist the controller sees what every worker saw."""

    def __init__(self, settings: Settings, arch: str, lcov: Path | None) -> None:
        self._root, self._arch, self._lcov = settings.root, arch, lcov
        self._budget = settings.tests.budget_or_default
        self._waivers = settings.waivers_for("tests", arch)
        self._logs: dict[str, RunLog] = {}
        self._outcomes: dict[str, str] = {}

    def pytest_report_header(self) -> str:
        return f"irguard: an emulated {self._arch}, with a budget of {self._budget:g} s for each test"

    def pytest_runtest_logreport(self, report: Report) -> None:
        if report.when == "setup" and report.passed:
            return  # or a test that Ctrl-C cuts short would count as passed
        self._logs[report.nodeid] = log_of(report)
        if report.failed or report.nodeid not in self._outcomes or self._outcomes[report.nodeid] == "passed":
            self._outcomes[report.nodeid] = report.outcome

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if hasattr(report, "irguard_log"):
            self.pytest_runtest_logreport(report)

    @pytest.hookimpl(wrapper=True)
    def pytest_report_teststatus(self, report: Report) -> Generator[None, Any, Any]:
        category, letter, word = yield
        if category == "passed" and not log_of(report).launches:
            word = "PASSED (no kernel)"
        return category, letter, word

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None, None, None]:
        yield
        fails = self._checked_nothing(session.config) or self._stale_waivers(session.config)
        if self._lcov is not None and _runs_tests(session.config) and not hasattr(session.config, "workerinput"):
            try:
                coverage.write(self._coverage(), self._root, self._lcov)
            except CannotStart as error:
                print(f"\nirguard: {error}", file=sys.stderr)
                fails = True
        if fails and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any, config: pytest.Config) -> None:
        if _runs_tests(config):
            terminalreporter.section(f"irguard: emulated {self._arch}")
            root = self._root
            reach = emulated_runs.of_reach(self._logs.values(), root, is_verbose=config.option.verbose > 0)
            covered = coverage.lines(self._coverage(), root) if self._lcov else ()
            for line in (*reach, *covered, *emulated_runs.of_tests(self._tests(), root)):
                terminalreporter.line(line)
        for stale in self._stale_waivers(config):
            terminalreporter.line(emulated_runs.describe(stale, self._root), red=True)
        if config.option.irguard_waive:
            try:
                terminalreporter.line("\n".join(emulated_runs.waive(self._logs.values(), self._root)))
            except CannotStart as error:
                terminalreporter.line(f"irguard: {error}", red=True)
        if self._checked_nothing(config):
            terminalreporter.line(
                "no test launched a kernel and ran to its end, so this run fails", red=True, bold=True
            )

    def _coverage(self) -> Coverage:
        return Coverage.of(log.coverage for log in self._logs.values())

    def _tests(self) -> dict[str, tuple[RunLog, Ending]]:
        return {test: (log, log.ending(self._outcomes[test])) for test, log in self._logs.items()}

    def _stale_waivers(self, config: pytest.Config) -> list[Finding]:
        """Only a run of every test can tell, and only if each that reached the waiver's file ran to its end."""
        is_narrowed = any(config.getoption(name, None) for name in _SELECTING)
        if is_narrowed or config.args_source is pytest.Config.ArgsSource.ARGS or hasattr(config, "workerinput"):
            return []
        tests = self._tests().values()
        reached = {waiver for log, ending in tests if ending is Ending.PASSED for waiver in log.reached}
        excused = {waiver for log, ending in tests if ending is not Ending.PASSED for waiver in log.reached}
        excused.update(*(log.waived for log, _ in tests))
        gone = {waiver for waiver in self._waivers if sites.is_gone(waiver.at, waiver.root)}
        return [waiver.stale() for waiver in self._waivers if waiver in (reached - excused) | gone]

    def _checked_nothing(self, config: pytest.Config) -> bool:
        checked = any(
            end in (Ending.PASSED, Ending.FINDING) or (end is Ending.FAILED and log.launches)
            for log, end in self._tests().values()
        )
        return _runs_tests(config) and not hasattr(config, "workerinput") and not checked


def _runs_tests(config: pytest.Config) -> bool:
    listings = ("collectonly", "showfixtures", "show_fixtures_per_test", "setuponly", "setupplan")
    return not any(config.getoption(listing, False) for listing in listings)

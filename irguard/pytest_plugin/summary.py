"""The summary and the exit status of an emulated run."""

import pickle
import shlex
import sys
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from irguard.card import hip
from irguard.devices.emulator import Emulator
from irguard.devices.run_log import Ending, RunLog
from irguard.model import CannotStart, Finding
from irguard.model.coverage import Coverage
from irguard.pytest_plugin import verdict
from irguard.pytest_plugin.collected import CollectedIds
from irguard.render import coverage, emulated_runs
from irguard.render.text import printable
from irguard.settings import Settings, waivers
from irguard.subjects.children import parent as children
from irguard.subjects.in_process import complete_log
from irguard.subjects.tests.outcomes import Report, log_of

_SELECTING = ("keyword", "markexpr", "deselect", "ignore", "ignore_glob", "lf", "stepwise", "maxfail")
_AFTERWARDS = "(after the last test)"


class Summary:
    """Reads reports, and each worker's output, so under xdist the controller sees what every worker saw."""

    def __init__(
        self, settings: Settings, device: Emulator, ids: CollectedIds, lcov: Path | None, has_raised_budget: bool
    ) -> None:
        self._root, self._device, self._ids, self._lcov = settings.root, device, ids, lcov
        self._arch = device.target.arch
        self._budget, self._has_raised_budget = settings.tests.budget_or_default, has_raised_budget
        self._waivers = settings.waivers_for("tests", self._arch)
        self._logs: dict[str, RunLog] = {}
        self._outcomes: dict[str, str] = {}
        self._waived_outside_tests: set[waivers.Waiver] = set()
        self._lines: list[tuple[str, bool]] = []
        """The summary. True is for a line that says why the run fails."""

    def pytest_report_header(self) -> str:
        return f"irguard: an emulated {self._arch}, with a budget of {self._budget:g} s for each test"

    def pytest_runtest_logreport(self, report: Report) -> None:
        if report.when == "setup" and report.passed:
            return  # or a test that Ctrl-C cuts short would count as passed
        self._note(report.nodeid, log_of(report), report.outcome)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if hasattr(report, "irguard_log"):
            self.pytest_runtest_logreport(report)

    @pytest.hookimpl(wrapper=True)
    def pytest_report_teststatus(self, report: Report) -> Generator[None, Any, Any]:
        category, letter, word = yield
        if category == "passed" and not log_of(report).launches:
            word = "PASSED (no kernel)"
        return category, letter, word

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        if output := getattr(node, "workeroutput", {}).get("irguard"):
            ids, log = pickle.loads(output)
            self._ids.update(ids)
            self._note_afterwards(log)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None, None, None]:
        yield
        config = session.config
        if session.exitstatus != pytest.ExitCode.INTERRUPTED:
            children.wait_for_unjoined()
        complete_log(self._device)
        if hasattr(config, "workeroutput"):
            # xdist does not pass on the report of a module that was imported without a failure.
            self._device.log.waived.update(*(log.waived for log in self._logs.values()))
            config.workeroutput["irguard"] = pickle.dumps((self._ids, self._device.log))
        elif _runs_tests(config):
            self._note_afterwards(self._device.log)
            self._lines = list(self._conclude(session))
            # A finding counts even if another plugin has made its test pass, as by running it again.
            fails = any(is_red for _, is_red in self._lines) or any(log.findings for log in self._logs.values())
            if fails and session.exitstatus == pytest.ExitCode.OK:
                session.exitstatus = pytest.ExitCode.TESTS_FAILED
                # pytest prints this just above its last line, which shows no failure.
                session.shouldfail = session.shouldfail or "irguard fails this run; its summary says why"

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._lines:
            terminalreporter.section(f"irguard: emulated {self._arch}")
        for line, is_red in self._lines:
            terminalreporter.line(line, red=is_red)

    def _note(self, nodeid: str, log: RunLog, outcome: str) -> None:
        for finding in self._logs.get(nodeid, RunLog()).findings:
            log.add(finding)
        self._logs[nodeid] = log
        if outcome == "failed" or self._outcomes.get(nodeid, "passed") == "passed":
            self._outcomes[nodeid] = outcome

    def _note_afterwards(self, log: RunLog) -> None:
        self._waived_outside_tests |= log.waived
        if log.findings or log.too_large:
            self._note(_AFTERWARDS, log, "skipped")

    def _conclude(self, session: pytest.Session) -> Iterator[tuple[str, bool]]:
        """Also writes the files that the options ask for."""
        config, root, logs = session.config, self._root, self._logs.values()
        tests = {nodeid: (log, log.ending(self._outcomes[nodeid])) for nodeid, log in self._logs.items()}
        ids = self._ids.by_nodeid
        unchecked = [log.unchecked(ids.get(nodeid)) for nodeid, (log, ending) in tests.items() if ending.is_unchecked]
        unchecked, accepting = waivers.sift(unchecked, self._waivers)
        covered = Coverage.of(log.coverage for log in logs)
        for line in (
            *emulated_runs.of_reach(logs, root, is_verbose=config.option.verbose > 0),
            *(coverage.lines(covered, root) if self._lcov else ()),
            *emulated_runs.of_searches(self._logs, root, is_verbose=config.option.verbose > 0),
            *emulated_runs.of_tests(tests, accepting, root),
        ):
            yield line, False
        if _has_run_all(session):
            for stale in self._stale_waivers({ids.get(nodeid, nodeid): test for nodeid, test in tests.items()}):
                yield emulated_runs.describe(stale, root), True
        if unchecked:
            command = None if config.option.irguard_waive else _command_to_waive(config)
            yield "\n".join(emulated_runs.of_unchecked(unchecked, command)), True
        try:
            if config.option.irguard_waive:
                findings = [finding for log in logs for finding in log.findings]
                findings += verdict.widened(unchecked, self._ids.tests)
                yield "\n".join(emulated_runs.waive(findings, root)), False
        except CannotStart as error:
            yield printable(f"irguard: {error}"), True
        try:
            if self._lcov is not None:
                coverage.write(covered, root, self._lcov)
        except CannotStart as error:
            print(f"\nirguard: {error}", file=sys.stderr)
            yield "the coverage was not written, so this run fails", True
        if not any(
            ending in (Ending.PASSED, Ending.FINDING) or (ending is Ending.FAILED and log.launches)
            for log, ending in tests.values()
        ):
            yield "no test launched a kernel and ran to its end, so this run fails", True

    def _stale_waivers(self, tests: verdict.Tests) -> list[Finding]:
        stale = verdict.stale_for_findings(self._waivers, tests) - self._waived_outside_tests
        passing = verdict.stale_for_tests(self._waivers, tests, self._ids.tests)
        # With a larger budget, or with HIP, a test can pass that other runs cannot check.
        if passing and not self._has_raised_budget and not hip.is_installed():
            stale |= passing
        gone = verdict.without_a_test(self._waivers, self._ids.tests)
        return [waiver.stale(waiver in gone) for waiver in self._waivers if waiver in stale or waiver in gone]


def _runs_tests(config: pytest.Config) -> bool:
    listings = ("collectonly", "showfixtures", "show_fixtures_per_test", "setuponly", "setupplan")
    return not any(config.getoption(listing, False) for listing in listings)


def _has_run_all(session: pytest.Session) -> bool:
    config = session.config
    is_narrowed = any(config.getoption(name, None) for name in _SELECTING)
    is_cut_short = session.exitstatus == pytest.ExitCode.INTERRUPTED
    return not is_narrowed and not is_cut_short and config.args_source is not pytest.Config.ArgsSource.ARGS


def _command_to_waive(config: pytest.Config) -> str:
    """`python -m pytest` also puts the current folder on the path, which the tests may need."""
    program = ["python", "-m", "pytest"] if sys.argv[0].endswith("__main__.py") else ["pytest"]
    return shlex.join([*program, "--irguard-waive", *map(str, config.invocation_params.args)])

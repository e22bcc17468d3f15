"""The summary, the files and the exit status of an emulated run."""

import pickle
import sys
from collections.abc import Generator, Iterator
from typing import Any

import pytest

from irguard.card import hip
from irguard.devices.emulator import Emulator
from irguard.model import CannotStart
from irguard.pytest_plugin.files import Files
from irguard.pytest_runs.conclusion import Conclusion, SummaryLine
from irguard.pytest_runs.record import PytestRun
from irguard.render import emulated_runs
from irguard.render.text import printable
from irguard.settings import Settings
from irguard.shards.plain import Places, moved
from irguard.subjects.children import parent as children
from irguard.subjects.in_process import complete_log
from irguard.subjects.tests.outcomes import Report, log_of

_FAILURE_COLUMNS = 300
_SELECTING = ("keyword", "markexpr", "deselect", "ignore", "ignore_glob", "lf", "stepwise", "maxfail")


class Summary:
    """Reads reports, and each worker's output, so under xdist the controller sees what every worker saw."""

    def __init__(self, settings: Settings, device: Emulator, run: PytestRun, files: Files) -> None:
        self._settings, self._device, self._run, self._files = settings, device, run, files
        self._places = Places(settings.root)
        self._is_worker = False
        self._lines: list[SummaryLine] = []

    def pytest_configure(self, config: pytest.Config) -> None:
        self._is_worker = hasattr(config, "workerinput")

    def pytest_report_header(self) -> str:
        budget = self._settings.tests.budget_or_default
        return f"irguard: an emulated {self._run.arch}, with a budget of {budget:g} s for each test"

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: Report) -> None:
        if self._is_worker:
            vars(report)["irguard_places"] = self._places.folders  # the controller's may be others
        elif report.when != "setup" or not report.passed:  # or a test that Ctrl-C cuts short would count as passed
            places = Places(*getattr(report, "irguard_places", self._places.folders))
            self._run.note(report.nodeid, moved(log_of(report), places, self._places), report.outcome)
            if report.failed and (crash := getattr(report.longrepr, "reprcrash", None)):
                self._run.failures.setdefault(report.nodeid, crash.message.partition("\n")[0][:_FAILURE_COLUMNS])

    @pytest.hookimpl(tryfirst=True)
    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            last_line = report.longreprtext.rpartition("\n")[2].removeprefix("E ").strip()
            self._run.failures.setdefault(report.nodeid, last_line[:_FAILURE_COLUMNS])
        if hasattr(report, "irguard_log"):
            self.pytest_runtest_logreport(report)
            if self._is_worker:  # xdist passes on only some of these reports
                self._run.note(report.nodeid, log_of(report), report.outcome)

    @pytest.hookimpl(wrapper=True)
    def pytest_report_teststatus(self, report: Report) -> Generator[None, Any, Any]:
        category, letter, word = yield
        if category == "passed" and not log_of(report).launches:
            word = "PASSED (no kernel)"
        return category, letter, word

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        if output := getattr(node, "workeroutput", {}).get("irguard"):
            run, places = pickle.loads(output)
            self._run.add(moved(run, places, self._places))

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None, None, None]:
        yield
        config, run = session.config, self._run
        if session.exitstatus != pytest.ExitCode.INTERRUPTED:
            children.wait_for_unjoined()
        complete_log(self._device)
        run.note_afterwards(self._device.log)
        run.may_check_more |= hip.is_installed()
        if self._is_worker:
            vars(config)["workeroutput"]["irguard"] = pickle.dumps((run, self._places))
        elif _runs_tests(config):
            run.is_narrowed, run.selection = _is_narrowed(session), _selection(config)
            if self._files.shard and run.ids.selected and session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
                session.exitstatus = pytest.ExitCode.OK  # there are more shards than tests
            run.status = int(session.exitstatus)
            conclusion = Conclusion(run, self._settings, is_for_merge=self._files.shard is not None)
            self._lines = list(self._conclude(conclusion, config))
            if (conclusion.fails or any(is_red for _, is_red in self._lines)) and not session.exitstatus:
                session.exitstatus = pytest.ExitCode.TESTS_FAILED
                # pytest prints this just above its last line, which shows no failure.
                session.shouldfail = session.shouldfail or "irguard fails this run; its summary says why"

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._lines:
            terminalreporter.section(f"irguard: emulated {self._run.arch}")
        for line, is_red in self._lines:
            terminalreporter.line(line, red=is_red)

    def _conclude(self, conclusion: Conclusion, config: pytest.Config) -> Iterator[SummaryLine]:
        """Also writes the files that the options ask for."""
        is_waiving, has_coverage = config.option.irguard_waive, "coverage" in self._files.reports.paths
        yield from conclusion.lines(
            is_verbose=config.option.verbose > 0, has_coverage=has_coverage, is_waiving=is_waiving
        )
        try:
            if is_waiving:
                yield "\n".join(emulated_runs.waive(conclusion.to_waive, self._settings.root)), False
        except CannotStart as error:
            yield printable(f"irguard: {error}"), True
        for unwritten in self._files.try_to_write(conclusion):
            print(f"\nirguard: {printable(str(unwritten))}", file=sys.stderr)
            yield "a file that was asked for was not written, so this run fails", True


def _runs_tests(config: pytest.Config) -> bool:
    listings = ("collectonly", "showfixtures", "show_fixtures_per_test", "setuponly", "setupplan")
    return not any(config.getoption(listing, False) for listing in listings)


def _selection(config: pytest.Config) -> tuple[str, ...]:
    words = [*config.args] if config.args_source is pytest.Config.ArgsSource.ARGS else []
    for option, expression in (("-k", config.option.keyword), ("-m", config.option.markexpr)):
        if expression:
            words += [option, expression]
    return tuple(words)


def _is_narrowed(session: pytest.Session) -> bool:
    config = session.config
    is_selecting = any(config.getoption(name, None) for name in _SELECTING)
    is_cut_short = session.exitstatus == pytest.ExitCode.INTERRUPTED
    return is_selecting or is_cut_short or config.args_source is pytest.Config.ArgsSource.ARGS

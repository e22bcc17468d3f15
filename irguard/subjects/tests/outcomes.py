"""Decides each test's outcome by what the emulated card saw."""

import base64
import pickle
import traceback
import unittest
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest
import torch

from irguard.devices import stops
from irguard.devices.base import Device
from irguard.devices.options import TooLarge
from irguard.devices.run_log import RunLog
from irguard.findings import chain_of
from irguard.render import emulated_runs
from irguard.subjects.children import parent as children
from irguard.subjects.in_process import complete_log

Report = pytest.TestReport | pytest.CollectReport
SKIPS = (pytest.skip.Exception, pytest.xfail.Exception, unittest.SkipTest)


class SkippedAsTooLarge(TooLarge, pytest.skip.Exception):  # type: ignore[misc,name-defined]
    """pytest remembers a skip that a fixture raises, and gives it to each test that uses the fixture."""

    def __init__(self, reason: str) -> None:
        pytest.skip.Exception.__init__(self, reason, allow_module_level=True)


def log_of(report: Report) -> RunLog:
    """It travels as text, since plugins write reports as JSON."""
    encoded = getattr(report, "irguard_log", None)
    return pickle.loads(base64.b64decode(encoded)) if encoded else RunLog()


class Outcomes:
    """Amends each report by what the card saw, whatever the test made of it."""

    def __init__(self, device: Device, root: Path) -> None:
        self._device = device
        self._root = root
        self._reported_findings = 0
        self._shared_peaks: dict[str, int] = {}
        """The memory that a module's import or a wider fixture took. It counts for each test that depends on it."""
        # Now, since a test may mock them.
        self._peak_bytes, self._reset_peak = torch.cuda.max_memory_allocated, torch.cuda.reset_peak_memory_stats

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        children.judge_here(self._device)
        shared = (*getattr(item, "fixturenames", ()), *(node.nodeid for node in item.listchain()))
        self._note_peak(*(self._shared_peaks.get(name, 0) for name in shared))

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, Any]:
        result = yield
        if fixturedef.scope != "function":
            self._shared_peaks[fixturedef.argname] = self._note_peak(self._shared_peaks.get(fixturedef.argname, 0))
        return result

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: Any) -> Generator[None, Any, Any]:
        report = yield
        self._amend(
            report, call.excinfo, (str(item.path), (item.location[1] or 0) + 1), can_skip=call.when != "teardown"
        )
        if call.when == "teardown":
            self._open_log()
        return report

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        """A module may launch as it is imported."""
        report = yield
        self._amend(report, getattr(report, "call", None) and report.call.excinfo, (str(collector.path), 1), True)
        self._shared_peaks[collector.nodeid] = self._note_peak()
        self._open_log()
        return report

    def _open_log(self) -> None:
        self._device.open_log()
        self._reset_peak()
        self._reported_findings = 0

    def _note_peak(self, *others: int) -> int:
        log = self._device.log
        log.peak_bytes = max(log.peak_bytes, self._peak_bytes(), *others)
        return log.peak_bytes

    def _amend(self, report: Any, raised: Any, place: tuple[str, int], can_skip: bool) -> None:
        log, error = self._device.log, raised.value if raised else None
        is_stopped = error is not None and self._note_exception(report, error)
        # An error that fails the test, or that it is expected to fail with, has not been swallowed.
        is_shown = not is_stopped and (report.failed or hasattr(report, "wasxfail"))
        chain = chain_of(error)
        complete_log(self._device, shown=chain if is_shown else (), skipped_for=chain, is_expected=not report.failed)
        self._note_peak()
        fresh, self._reported_findings = log.findings[self._reported_findings :], len(log.findings)
        text = emulated_runs.describe(fresh, self._root)
        if fresh and report.failed:
            report.sections.append(("irguard", text))
        elif fresh:
            _change(report, "failed", text)
        elif can_skip and (is_stopped or ((log.too_large or log.needs_hip) and not report.failed)):
            _change(report, "skipped", (*place, f"irguard: {log.unchecked(None).message}"))
        if not log.is_empty or (log.peak_bytes and isinstance(report, pytest.TestReport)):
            report.irguard_log = base64.b64encode(pickle.dumps(log)).decode()

    def _note_exception(self, report: Any, error: BaseException) -> bool:
        """Whether it only says that the test is too large or needs HIP. Fails a report that hides a failure."""
        log, unanswered = self._device.log, self._device.log.unanswered
        is_stopped = log.note_exception(error)
        is_own_skip = isinstance(error, SKIPS) and not isinstance(error, TooLarge)
        if is_own_skip and error.__context__ is not None:
            is_stopped |= log.note_exception(error.__context__)
        hidden = stops.hidden_failure(error) if isinstance(error, TooLarge) else None
        if not report.failed and (hidden is not None or log.unanswered != unanswered):
            _change(report, "failed", "".join(traceback.format_exception(hidden or error)))
        return is_stopped


def _change(report: Any, outcome: str, why: object) -> None:
    report.outcome, report.longrepr = outcome, why
    vars(report).pop("wasxfail", None)

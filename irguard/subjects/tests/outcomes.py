"""Decides each test's outcome by what the emulated card saw."""

import base64
import pickle
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from irguard.devices.emulator import Emulator
from irguard.devices.options import TooLarge
from irguard.devices.run_log import RunLog
from irguard.render import emulated_runs

Report = pytest.TestReport | pytest.CollectReport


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

    def __init__(self, device: Emulator, root: Path) -> None:
        self._device = device
        self._root = root
        self._reported_findings = 0

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: Any) -> Generator[None, Any, Any]:
        self._device.settle()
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
        self._device.settle()
        self._amend(report, getattr(report, "call", None) and report.call.excinfo, (str(collector.path), 1), True)
        self._open_log()
        return report

    def _open_log(self) -> None:
        self._device.open_log()
        self._reported_findings = 0

    def _amend(self, report: Any, raised: Any, place: tuple[str, int], can_skip: bool) -> None:
        log = self._device.log
        if raised is not None and isinstance(raised.value, TooLarge):
            log.too_large = str(raised.value)
        elif raised is not None and report.failed:
            log.note_exception(raised.value)
        fresh, self._reported_findings = log.findings[self._reported_findings :], len(log.findings)
        text = "\n".join(emulated_runs.describe(finding, self._root) for finding in fresh)
        if fresh and report.failed:
            report.sections.append(("irguard", text))
        elif fresh:
            report.outcome, report.longrepr = "failed", text
            vars(report).pop("wasxfail", None)
        elif can_skip and (log.needs_hip or (log.too_large and (raised is None or not report.failed))):
            reason = f"too large: {log.too_large}" if log.too_large else f"needs HIP: {log.needs_hip}"
            report.outcome, report.longrepr = "skipped", (*place, f"irguard: {reason}")
            vars(report).pop("wasxfail", None)
        if log != RunLog(seconds=log.seconds):
            report.irguard_log = base64.b64encode(pickle.dumps(log)).decode()

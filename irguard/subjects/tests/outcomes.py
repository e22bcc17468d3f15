"""Decides each test's outcome by what the emulated card saw."""

import base64
import contextlib
import functools
import pickle
from collections.abc import Callable, Generator
from typing import Any

import pytest

from irguard.devices.run_log import RunLog
from irguard.frontends import session
from irguard.render import emulated_runs
from irguard.subjects.card import EmulatedCard, TooLarge

Report = pytest.TestReport | pytest.CollectReport


class _SkippedAsTooLarge(TooLarge, pytest.skip.Exception):  # type: ignore[misc,name-defined]
    """pytest remembers a skip that a fixture raises, and gives it to each test that uses the fixture."""

    def __init__(self, reason: str) -> None:
        pytest.skip.Exception.__init__(self, reason, allow_module_level=True)


card_for_tests = functools.partial(EmulatedCard, stop=_SkippedAsTooLarge, adds_up=True)


def ledger_of(report: Report) -> RunLog:
    """It travels as text, since plugins write reports as JSON."""
    encoded = getattr(report, "irguard_ledger", None)
    return pickle.loads(base64.b64decode(encoded)) if encoded else RunLog()


class Judge:
    """Amends each report by what the card saw, whatever the test made of it."""

    def __init__(self, card: EmulatedCard) -> None:
        self._card = card
        self._judged_findings = 0

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(item, "runtest", functools.partial(self._with_each_config, item, item.runtest))
            return (yield)

    def _with_each_config(self, item: pytest.Item, runtest: Callable[[], None]) -> None:
        __tracebackhide__ = True
        tuning = session.current().tuning
        with contextlib.closing(tuning.rounds()) as rounds:  # type: ignore[type-var]
            for round in rounds:
                if round:
                    self._card.ledger.seconds = 0  # each config has the whole budget
                try:
                    runtest()
                except BaseException:
                    item.add_report_section("call", "irguard", tuning.describe())
                    raise
                if not self._card.options.takes_all_configs:
                    break

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: Any) -> Generator[None, Any, Any]:
        self._card.settle()
        report = yield
        self._amend(
            report, call.excinfo, (str(item.path), (item.location[1] or 0) + 1), can_skip=call.when != "teardown"
        )
        if call.when == "teardown":
            self._open_ledger()
        return report

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        """A module may launch as it is imported."""
        report = yield
        self._card.settle()
        self._amend(report, getattr(report, "call", None) and report.call.excinfo, (str(collector.path), 1), True)
        self._open_ledger()
        return report

    def _open_ledger(self) -> None:
        self._card.open_ledger()
        self._judged_findings = 0

    def _amend(self, report: Any, raised: Any, place: tuple[str, int], can_skip: bool) -> None:
        ledger = self._card.ledger
        if raised is not None and isinstance(raised.value, TooLarge):
            ledger.too_large = str(raised.value)
        elif raised is not None and report.failed:
            ledger.explain(raised.value)
        fresh, self._judged_findings = ledger.findings[self._judged_findings :], len(ledger.findings)
        text = "\n".join(emulated_runs.describe(finding, self._card.options.root) for finding in fresh)
        if fresh and report.failed:
            report.sections.append(("irguard", text))
        elif fresh:
            report.outcome, report.longrepr = "failed", text
            vars(report).pop("wasxfail", None)
        elif can_skip and (ledger.needs_hip or (ledger.too_large and (raised is None or not report.failed))):
            reason = f"too large: {ledger.too_large}" if ledger.too_large else f"needs HIP: {ledger.needs_hip}"
            report.outcome, report.longrepr = "skipped", (*place, f"irguard: {reason}")
            vars(report).pop("wasxfail", None)
        if ledger != RunLog(seconds=ledger.seconds):
            report.irguard_ledger = base64.b64encode(pickle.dumps(ledger)).decode()

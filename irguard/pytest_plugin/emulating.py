"""`pytest --irguard-emulate ARCH`: any tests, on an emulated card."""

import base64
import contextlib
import pickle
from collections.abc import Generator
from typing import Any

import pytest

from irguard.emulation.card import EmulatedCard, installed
from irguard.emulation.ledger import Ledger, site
from irguard.files import shown
from irguard.model import Finding, target_for


def start(config: pytest.Config, arch: str) -> None:
    try:
        card = EmulatedCard(target_for(arch))
    except ValueError as error:
        raise pytest.UsageError(f"irguard: {error}") from error
    stack = contextlib.ExitStack()
    stack.enter_context(installed(card))
    config.add_cleanup(stack.close)
    config.pluginmanager.register(Emulating(config, card), "irguard-emulate")


class Emulating:
    def __init__(self, config: pytest.Config, card: EmulatedCard) -> None:
        self._config = config
        self._card = card
        self._ledgers: dict[str, Ledger] = {}
        self._judged = 0

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self) -> Generator[None, Any, Any]:
        self._card.settle()
        report = yield
        ledger = self._card.ledger
        if fresh := ledger.findings[self._judged :]:
            text = "\n".join(map(self._describe, fresh))
            if report.failed:
                report.sections.append(("irguard", text))
            else:
                report.outcome, report.longrepr = "failed", text
                vars(report).pop("wasxfail", None)
        self._judged = len(ledger.findings)
        report.irguard_ledger = base64.b64encode(pickle.dumps(ledger)).decode()
        if report.when == "teardown":
            self._card.ledger, self._judged = Ledger(), 0
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if hasattr(report, "irguard_ledger"):
            self._ledgers[report.nodeid] = pickle.loads(base64.b64decode(report.irguard_ledger))

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        terminalreporter.section(f"irguard: emulated {self._card.target.arch}")
        sites: dict[object, tuple[Finding, list[str]]] = {}
        for test, ledger in self._ledgers.items():
            for finding in ledger.findings:
                sites.setdefault(site(finding), (finding, []))[1].append(test)
        for finding, tests in sites.values():
            terminalreporter.line(f"{self._describe(finding)}\n  met by: {', '.join(tests)}\n")
        launched = sum(bool(ledger.launches or ledger.findings) for ledger in self._ledgers.values())
        terminalreporter.line(f"{launched} tests launched kernels, and {len(self._ledgers) - launched} did not")

    def _describe(self, finding: Finding) -> str:
        place = f"{shown(finding.file, self._config.rootpath)}:{finding.line}   " if finding.file else ""
        return f"{finding.kind.value}\n  {place}" + finding.message.replace("\n", "\n  ")

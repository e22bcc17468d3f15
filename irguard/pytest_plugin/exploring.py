"""`--irguard-explore` and `--irguard-trial`: one search for each test function, whose findings fail its first test."""

from collections.abc import Generator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from irguard.devices.emulator import Emulator
from irguard.explore.search import defect_of
from irguard.model.coverage import Coverage
from irguard.settings.search import SearchSettings
from irguard.subjects.tests.search.function import FunctionSearch, SearchResult, TrialName
from irguard.subjects.tests.search.parameters import by_function


class Exploring:
    def __init__(self, device: Emulator, root: Path, settings: SearchSettings, trial: str | None) -> None:
        self._device, self._root, self._settings = device, root, settings
        self._functions: dict[pytest.Item, list[pytest.Item]] = {}
        self._found: SearchResult | None = None
        self._unsearched: dict[pytest.Item, SearchResult] = {}
        """The tests of a function whose search failed. The first that passes with a launch fails for that."""
        try:
            self._only = None if trial is None else TrialName.parse(trial)
        except ValueError:
            raise pytest.UsageError(f"irguard: {trial!r} is no trial; copy the name from a `rerun:` line") from None

    def pytest_configure(self, config: pytest.Config) -> None:
        if self._only is not None and config.args_source is not pytest.Config.ArgsSource.ARGS:
            config.args = [str(config.rootpath / self._only.test.partition("::")[0])]
            config.args_source = pytest.Config.ArgsSource.ARGS

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, config: pytest.Config, items: list[pytest.Item]) -> None:
        if self._only is not None:
            config.hook.pytest_deselected(items=[item for item in items if item.nodeid != self._only.test])
            items[:] = [item for item in items if item.nodeid == self._only.test]
            if not items:
                raise pytest.UsageError(f"irguard: the trial is of {self._only.test}, which is not among these tests")

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._functions = {items[0]: items for items in by_function(session.items)}

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, Any]:
        """Before the test's fixtures, as each trial makes its own. Outermost, so that no timeout counts it."""
        if items := self._functions.get(item):
            given = {name: item.config.getoption(name) for name in ("--irguard-setup", "--irguard-budget")}
            options = [f"{name}={value}" for name, value in given.items() if value is not None]
            search = FunctionSearch(
                items, self._device, self._root, self._settings, "--irguard-explore-seconds", options
            )
            self._found = found = replace(search, only=self._only).run()
            self._unsearched |= dict.fromkeys(() if found.searched.has_started else items, found)
        return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> None:
        """`Outcomes` then reads the log."""
        if call.when == "teardown" or (call.when == "setup" and call.excinfo is None):
            return
        found, self._found, log = self._found, None, self._device.log
        if found is not None:
            own = set(map(defect_of, log.findings))
            log.findings += [finding for finding in found.findings if defect_of(finding) not in own]
            log.waived |= found.waived
            log.searched = found.searched
            log.coverage = Coverage.of([log.coverage, found.coverage])
        has_passed = call.excinfo is None and log.launches and not log.too_large
        if item in self._unsearched and (has_passed or self._only):
            failed = self._unsearched[item]
            log.findings += failed.with_failure_to_start(self._settings)
            self._unsearched = {other: its for other, its in self._unsearched.items() if its is not failed}

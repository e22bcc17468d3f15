"""The search from a pinned test function, in the pytest that a worker starts."""

from collections.abc import Collection, Sequence
from pathlib import Path

import pytest

from irguard.devices.emulator import Emulator
from irguard.isolation import server
from irguard.isolation.messages import Milestone
from irguard.model import Finding
from irguard.model.coverage import Coverage
from irguard.settings.search import SearchSettings
from irguard.subjects.results import Explored, Ran
from irguard.subjects.tests.search.function import FunctionSearch, SearchResult
from irguard.subjects.tests.search.parameters import by_function
from irguard.subjects.tests.sessions import Listening, config_of


class SearchingPinned(Listening):
    def __init__(self, configs: Collection[str], device: Emulator, root: Path, settings: SearchSettings) -> None:
        super().__init__()
        self._configs, self._device, self._root, self._settings = configs, device, root, settings
        self._found: list[SearchResult] = []

    @property
    def has_started(self) -> bool:
        return any(found.searched.has_started for found in self._found)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        for items in by_function(item for item in session.items if config_of(item) in self._configs):
            search = FunctionSearch(items, self._device, self._root, self._settings, "--seconds", on_trial=_show_life)
            self._found.append(search.run())
        return True

    def explored(self, unchecked: Sequence[Finding], ran: Sequence[Ran]) -> Explored:
        findings = [finding for found in self._found for finding in found.with_failure_to_start(self._settings)]
        lines = (line for found in self._found for line in (found.searched.headline, *found.searched.lines))
        reached = Coverage.of([*(each.coverage for each in ran), *(found.coverage for found in self._found)])
        return Explored((*findings, *unchecked), any(each.validated for each in ran), tuple(lines), coverage=reached)


def _show_life() -> None:
    """It restarts the worker's timeout."""
    server.report_milestone(Milestone(""))

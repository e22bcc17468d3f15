"""Every test that pytest has come across, selected or not, by the id that a waiver has for it."""

from collections.abc import Generator, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pytest

from irguard.settings import sites


@dataclass
class CollectedIds:
    by_nodeid: dict[str, str] = field(default_factory=dict)
    """A node's own id starts at pytest's root directory, which need not be the project's."""
    tests: set[str] = field(default_factory=set)

    def update(self, other: "CollectedIds") -> None:
        self.by_nodeid |= other.by_nodeid
        self.tests |= other.tests


class Collected:
    def __init__(self, root: Path) -> None:
        self.ids = CollectedIds()
        self._root = root

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_make_collect_report(self) -> Generator[None, Any, Any]:
        """Innermost, since `--lf` takes tests out of this report."""
        report = yield
        self._add(report.result)
        return report

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """A plugin may have added tests, or changed their nodes' ids, as xdist's groups do."""
        self._add(session.items)

    def _add(self, nodes: Iterable[pytest.Item | pytest.Collector]) -> None:
        for node in nodes:
            inside = (each for each in node.listchain()[1:] if not isinstance(each, pytest.File | pytest.Directory))
            test = "::".join([sites.path_of(str(node.path), self._root), *(each.name for each in inside)])
            if test != ".":  # a waiver for the whole project would accept anything
                self.ids.by_nodeid[node.nodeid] = test
            if isinstance(node, pytest.Item):
                self.ids.tests.add(test)

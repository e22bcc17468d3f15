"""Notes every test that pytest comes across, by the id that a waiver has for it, and keeps those of this shard."""

from collections.abc import Generator, Iterable, Sequence
from pathlib import Path
from typing import Any

import pytest

from irguard.project.selection import Selection
from irguard.pytest_runs.record import CollectedIds
from irguard.settings import sites


class Collected:
    def __init__(self, root: Path, ids: CollectedIds, shard: tuple[int, int] | None, searches: bool) -> None:
        self._root, self._ids, self._shard, self._searches = root, ids, shard, searches

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_make_collect_report(self) -> Generator[None, Any, Any]:
        """Innermost, since `--lf` takes tests out of this report."""
        report = yield
        self._add(report.result)
        return report

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> Generator[None, Any, Any]:
        """Outermost, so that it divides what the options and other plugins have left."""
        result = yield
        tests = [self._id_of(item) for item in items]
        self._ids.selected.update(tests)
        if self._shard is not None:
            # The parameter sets of a function share one search.
            keys = [*map(sites.without_parameters, tests)] if self._searches else tests
            ours = set(Selection(shard=self._shard).sharded(sorted(set(keys))))
            config.hook.pytest_deselected(items=[it for it, key in zip(items, keys, strict=True) if key not in ours])
            items[:] = [item for item, key in zip(items, keys, strict=True) if key in ours]
        return result

    def pytest_deselected(self, items: Sequence[pytest.Item]) -> None:
        self._ids.has_deselected |= any(self._id_of(item) not in self._ids.selected for item in items)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """A plugin may have added tests, or changed their nodes' ids, as xdist's groups do."""
        self._add(session.items)

    def _add(self, nodes: Iterable[pytest.Item | pytest.Collector]) -> None:
        for node in nodes:
            if (test := self._id_of(node)) != ".":  # a waiver for the whole project would accept anything
                self._ids.by_nodeid[node.nodeid] = test
            if isinstance(node, pytest.Item):
                self._ids.tests.add(test)

    def _id_of(self, node: pytest.Item | pytest.Collector) -> str:
        inside = (each for each in node.listchain()[1:] if not isinstance(each, pytest.File | pytest.Directory))
        return "::".join([sites.path_of(str(node.path), self._root), *(each.name for each in inside)])

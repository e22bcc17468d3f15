"""Plugins for the pytest that a worker starts: one lists the tests as entries, and one runs a single entry."""

import os
from collections.abc import Callable, Collection, Generator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import pytest

from irguard.devices.run_log import Ending, RunLog
from irguard.isolation.messages import Milestone
from irguard.model import Kind, Skip
from irguard.subjects import PINNED
from irguard.subjects.tests.call_trace import CallTrace, TracerReplaced
from irguard.subjects.tests.outcomes import log_of

Tracing = Callable[[], AbstractContextManager[CallTrace | None]]


def config_of(item: pytest.Item) -> str:
    """An entry's id has slashes only between its parts."""
    return item.nodeid.partition("::")[2].replace("%", "%25").replace("/", "%2F")


def function_of(config: str) -> str:
    return config.partition("[")[0]


class Listening:
    __name__ = PINNED

    def __init__(self) -> None:
        self.has_collected = False
        self.error: BaseException | None = None
        """The first that failed the run or its test."""

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self) -> Generator[None, None, None]:
        yield from self._noting_error()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_cmdline_parse(self) -> Generator[None, Any, Any]:
        return (yield from self._noting_error())

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection(self) -> Generator[None, Any, Any]:
        result = yield from self._noting_error()
        self.has_collected = True
        return result

    def _noting_error(self) -> Generator[None, Any, Any]:
        try:
            return (yield)
        except Exception as error:
            self.error = self.error or getattr(error, "cause", error)
            raise


class Collecting(Listening):
    """Each file of tests is known by a dotted name, as a suite's module is."""

    def __init__(self, root: Path, skip: Collection[str] = (), on_file: Callable[[str], None] | None = None) -> None:
        super().__init__()
        self.files: dict[str, Path] = {}
        self.configs: dict[str, list[str]] = {}
        self.errors: dict[str, BaseException] = {}
        self._root = root
        self._skip = skip
        self._on_file = on_file

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        name = self._name(collector.path) if collector.path.is_file() else None
        if name is not None and isinstance(collector, pytest.File):
            self.files[name] = collector.path
            if name in self._skip:
                collector.collect = list  # type: ignore[method-assign]
            elif self._on_file:
                self._on_file(name)
        report = yield
        if report.failed:
            raised = report.call.excinfo.value if report.call.excinfo else RuntimeError(report.longreprtext)
            cause = raised.__cause__ if isinstance(raised, pytest.Collector.CollectError) else None
            if name is None:
                raise cause or raised  # a folder's conftest.py, which hides its files
            self.errors[name] = cause or raised
        return report

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        for item in session.items:
            if (name := self._name(item.path)) not in self.errors:
                self.configs.setdefault(name, []).append(config_of(item))

    def _name(self, file: Path) -> str:
        return os.path.relpath(file, self._root).removesuffix(".py").replace(os.sep, ".")


class Running(Listening):
    def __init__(self, config: str, begin: Callable[[Milestone], None], tracing: Tracing) -> None:
        super().__init__()
        self.trace = CallTrace()
        self._tracing = tracing
        self.outcome: str | None = None
        self.milestone: Milestone | None = None
        """Where the test is, once it has begun."""
        self.log = RunLog()
        self._skip_reason = "it launches no kernel"
        self._config = config
        self._begin = begin

    @property
    def ending(self) -> Ending:
        return self.log.ending(self.outcome or "failed")

    @property
    def skip(self) -> Skip | None:
        """Why it has nothing to pin, if so."""
        is_skipped = self.ending in (Ending.TOO_LARGE, Ending.NEEDS_HIP, Ending.NO_KERNEL, Ending.SKIPPED)
        return Skip(Kind.UNVALIDATED, self._skip_reason) if is_skipped else None

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items[:] = [item for item in items if config_of(item) == self._config][:1]

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, Any]:
        self.milestone = Milestone("", str(item.path), (item.location[1] or 0) + 1)
        self._begin(self.milestone)
        try:
            with self._tracing() as trace:
                self.trace = trace or self.trace
                return (yield)
        except TracerReplaced as error:
            self.outcome, self.error = "failed", self.error or error
            return True

    def pytest_exception_interact(self, call: Any, report: Any) -> None:
        if report.failed:
            self.error = self.error or call.excinfo.value

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.log = log_of(report)
        if report.failed or self.outcome in (None, "passed"):
            self.outcome = report.outcome
        if report.skipped:
            reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else "it is expected to fail"
            self._skip_reason = reason.replace("Skipped: ", "it skips: ", 1).removeprefix("irguard: ")
        elif report.failed and isinstance(report.longrepr, str) and not self.log.findings:
            self.error = self.error or AssertionError(report.longrepr)  # it raised nothing, as with a strict xfail

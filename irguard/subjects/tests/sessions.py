"""Plugins for the pytest that a worker starts: one lists the tests as entries, and one runs a single entry."""

import contextlib
import os
from collections.abc import Callable, Collection, Generator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import pytest

from irguard.devices.base import Device
from irguard.devices.run_log import Ending, RunLog
from irguard.findings import chain_of
from irguard.isolation import watcher
from irguard.isolation.messages import Milestone
from irguard.model import Finding, Kind, LaunchError, Skip
from irguard.subjects import PINNED
from irguard.subjects.in_process import complete_log
from irguard.subjects.tests.call_trace import CallTrace
from irguard.subjects.tests.outcomes import log_of
from irguard.subjects.tests.tracer import TracerReplaced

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


class PassingOverOthers:
    """On its way down to a test, pytest looks at all that lies beside it. No cached result need depend on that."""

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path, config: pytest.Config) -> bool | None:
        return None if _is_wanted(collection_path, config) else True

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        is_above = isinstance(collector, pytest.Directory) and not _is_wanted(collector.path, collector.config)
        with watcher.paused() if is_above else contextlib.nullcontext():
            return (yield)


def _is_wanted(path: Path, config: pytest.Config) -> bool:
    given = (os.path.abspath(config.invocation_params.dir / arg.partition("::")[0]) for arg in config.args)
    return bool(config.getoption("pyargs")) or any(map(path.is_relative_to, given))


class Collecting(Listening):
    """Each file of tests is known by a dotted name, as a suite's module is."""

    def __init__(
        self, root: Path, device: Device, skip: Collection[str] = (), on_file: Callable[[str], None] | None = None
    ) -> None:
        super().__init__()
        self.findings: list[Finding] = []
        """Of what the files launched as they were imported."""
        self._device = device
        self.files: dict[str, Path] = {}
        self.configs: dict[str, list[str]] = {}
        self.errors: dict[str, BaseException] = {}
        self._paths: dict[str, Path] = {}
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
        raised = report.call.excinfo.value if report.call.excinfo else None
        # Before `Outcomes` sees them. It would fail the file, and so hide its tests.
        complete_log(self._device, shown=chain_of(raised) if report.failed else (), skipped_for=chain_of(raised))
        self.findings += self._device.log.take_findings()
        self._paths[report.nodeid] = collector.path
        if report.failed:
            raised = raised or RuntimeError(report.longreprtext)
            cause = raised.__cause__ if isinstance(raised, pytest.Collector.CollectError) else None
            if name is None:
                raise cause or raised  # a folder's conftest.py, which hides its files
            self.errors[name] = cause or raised
        return report

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        log, path = log_of(report), self._paths.get(report.nodeid)
        if path is not None and log.ending(report.outcome).is_unchecked:
            self.files.setdefault(self._name(path), path)
            self.errors[self._name(path)] = LaunchError(log.unchecked(os.path.relpath(path, self._root)))

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        for item in session.items:
            if (name := self._name(item.path)) not in self.errors:
                self.configs.setdefault(name, []).append(config_of(item))

    def _name(self, file: Path) -> str:
        return os.path.relpath(file, self._root).removesuffix(".py").replace(os.sep, ".")


class Running(Listening):
    def __init__(self, root: Path, config: str, begin: Callable[[Milestone], None], tracing: Tracing) -> None:
        super().__init__()
        self.trace = CallTrace()
        self._tracing = tracing
        self.outcome: str | None = None
        self.milestone: Milestone | None = None
        """Where the test is, once it has begun."""
        self.log = RunLog()
        self._skip_reason = "it launches no kernel"
        self._id: str | None = None
        self._root, self._config = root, config
        self._begin = begin

    @property
    def ending(self) -> Ending:
        return self.log.ending(self.outcome or "failed")

    @property
    def skip(self) -> Skip | None:
        """Why it has nothing to pin, if so."""
        if self.ending.is_unchecked:
            return Skip(Kind.UNCHECKED, self.log.unchecked(None).message, test=self._id)
        return Skip(Kind.UNVALIDATED, self._skip_reason) if self.ending in (Ending.NO_KERNEL, Ending.SKIPPED) else None

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items[:] = [item for item in items if config_of(item) == self._config][:1]

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, Any]:
        self._id = f"{os.path.relpath(item.path, self._root)}::{item.nodeid.partition('::')[2]}"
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
            self._skip_reason = reason.replace("Skipped: ", "it skips: ", 1)
        elif report.failed and isinstance(report.longrepr, str) and not self.log.findings:
            self.error = self.error or AssertionError(report.longrepr)  # it raised nothing, as with a strict xfail

"""Makes a compiler's abort fail one test, and not the run.

Before the first test pytest forks. The child goes on as pytest, and writes each report in a file. If it dies in a
test, the parent reads that file, fails that test, and forks again for the rest. xdist does the like by itself.
"""

import contextlib
import ctypes
import io
import os
import pickle
import signal
import tempfile
import time
from collections.abc import Generator, Iterator
from typing import IO, Any

import pytest
import torch

from irguard import forks

_SET_PARENT_DEATH_SIGNAL = 1
_SHOWN_LINES = 20


class CrashRecovery:
    def __init__(self) -> None:
        self._progress_file: IO[bytes] | None = None
        self._threads = torch.get_num_threads()
        torch.set_num_threads(1)  # a fork of a process whose thread pool has started would hang

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, Any]:
        self._config = config = session.config
        items = session.items
        is_xdist = hasattr(config, "workerinput") or config.pluginmanager.has_plugin("dsession")
        if items and not is_xdist and not config.option.collectonly:
            self._fork_until_done(session)
        torch.set_num_threads(self._threads)
        try:
            return (yield)
        finally:
            session.items = items

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, Any]:
        self._write(id(item))
        try:
            return (yield)
        finally:
            self._write(None)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self._progress_file is not None:
            self._write(self._config.hook.pytest_report_to_serializable(config=self._config, report=report))

    def _write(self, entry: object) -> None:
        """An item's id as it starts, its reports, and None as it ends."""
        if self._progress_file is not None:
            with contextlib.suppress(pickle.PicklingError, TypeError, AttributeError):  # as in a user's property
                self._progress_file.write(pickle.dumps(entry))
            self._progress_file.flush()

    def _fork_until_done(self, session: pytest.Session) -> None:
        """Returns only in a child."""
        while True:
            progress_file = tempfile.TemporaryFile()  # noqa: SIM115
            if (child := forks.fork()) == 0:
                self._progress_file = progress_file
                _follow_parent()
                return
            status = _wait_for(child)
            with progress_file:
                entries = list(_read(progress_file))
            if not entries or entries[-1] is None:
                os._exit(status if status >= 0 else 128 - status)
            started = [entry for entry in entries if isinstance(entry, int)]
            (dead,) = [item for item in session.items if id(item) == started[-1]]
            self._replay_reports([entry for entry in entries if isinstance(entry, dict)])
            self._fail(dead, status)
            session.items = [item for item in session.items if id(item) not in {*started} and not session.shouldfail]
            self._config.option.continue_on_collection_errors = True  # or pytest takes these failures for such errors

    def _replay_reports(self, reports: list[dict[str, Any]]) -> None:
        """The child has already printed these."""
        hook = self._config.hook
        with pytest.MonkeyPatch.context() as patch:
            if self._config.pluginmanager.has_plugin("terminalreporter"):
                patch.setattr(self._config.get_terminal_writer(), "_file", io.StringIO())
            for data in reports:
                report = hook.pytest_report_from_serializable(config=self._config, data=data)
                hook.pytest_runtest_logreport(report=report)

    def _fail(self, item: pytest.Item, status: int) -> None:
        capture = self._config.pluginmanager.get_plugin("capturemanager")
        last_lines = "".join(capture.read_global_capture() if capture else ()).splitlines()[-_SHOWN_LINES:]
        text = "\n".join([f"{forks.Crashed(status)} during this test", *last_lines])
        for when, outcome, why in (("call", "failed", text), ("teardown", "passed", None)):
            report = pytest.TestReport(item.nodeid, item.location, {}, outcome, why, when)  # type: ignore[arg-type]
            item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)


def _read(progress_file: IO[bytes]) -> Iterator[Any]:
    progress_file.seek(0)
    with contextlib.suppress(EOFError, pickle.UnpicklingError):
        while True:
            yield pickle.load(progress_file)


def _wait_for(child: int) -> int:
    handler = signal.signal(signal.SIGINT, lambda *_: os.kill(child, signal.SIGINT))
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    signal.signal(signal.SIGINT, handler)
    return status


def _follow_parent() -> None:
    """Die with the parent, and take Ctrl-C once, though it comes both from the terminal and through the parent."""
    ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
    last = float("-inf")

    def interrupt(*_: object) -> None:
        nonlocal last
        if time.monotonic() - last > 1:
            last = time.monotonic()
            raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)

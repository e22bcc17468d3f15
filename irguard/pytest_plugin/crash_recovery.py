"""Makes a compiler's abort fail one test, and not the run.

pytest forks before it imports any of the project, since threads do not survive a fork. The child goes on as pytest, and
writes each report in a file. If it dies in a test, the parent forks again. That child collects anew, replays the
reports, fails that test, and runs the rest. xdist does the like by itself.
"""

import collections
import contextlib
import ctypes
import io
import os
import pickle
import signal
import sys
import tempfile
import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from typing import IO, Any, NamedTuple, NoReturn

import pytest

from irguard import forks

_SET_PARENT_DEATH_SIGNAL = 1
_SHOWN_LINES = 20
_TEST_ENDED, _RUN_ENDED = "test ended", "run ended"


class _Started(NamedTuple):
    nodeid: str
    location: tuple[str, int | None, str]


@dataclass
class _Past:
    """What the children that died had done."""

    started: list[str] = field(default_factory=list)
    printed: list[dict[str, Any]] = field(default_factory=list)
    """Their reports."""
    crashed: list[str] = field(default_factory=list)
    crash: tuple[_Started, str] | None = None
    """The last one's test, and how it died."""


def fork_until_done(config: pytest.Config) -> None:
    """Returns only in a child, or at once if a fork would lose a thread, such as that of an xdist worker."""
    if len(sys._current_frames()) > 1:
        return
    past = _Past()
    while True:
        progress_file = tempfile.TemporaryFile()  # noqa: SIM115
        if (child := forks.fork()) == 0:
            _follow_parent()
            config.pluginmanager.register(CrashRecovery(config, progress_file, past), "irguard-crash-recovery")
            return
        status = _wait_for(child)
        with progress_file:
            entries = list(_read(progress_file))
        if _RUN_ENDED in entries:
            _exit(status)
        capture = config.pluginmanager.get_plugin("capturemanager")
        last_lines = "".join(capture.read_global_capture() if capture else ()).splitlines()[-_SHOWN_LINES:]
        started = [entry for entry in entries if isinstance(entry, _Started)]
        if len(started) == entries.count(_TEST_ENDED):
            if capture:
                capture.stop_global_capturing()
            last_lines.append(f"irguard: {forks.Crashed(status)} outside any test")
            print("\n".join(last_lines), file=sys.stderr, flush=True)
            _exit(status or pytest.ExitCode.INTERNAL_ERROR)
        past.started += [each.nodeid for each in started]
        past.printed += [entry for entry in entries if isinstance(entry, dict)]
        past.crashed.append(started[-1].nodeid)
        past.crash = started[-1], "\n".join([f"{forks.Crashed(status)} during this test", *last_lines])


class CrashRecovery:
    def __init__(self, config: pytest.Config, progress_file: IO[bytes], past: _Past) -> None:
        self._config, self._progress_file, self._past = config, progress_file, past
        self._pid = os.getpid()
        self._is_replaying = False
        self._silence = pytest.MonkeyPatch()
        config.add_cleanup(self._close)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        """An earlier child has printed the header, and the reports that this one replays."""
        if self._past.crash and self._config.pluginmanager.has_plugin("terminalreporter"):
            self._silence.setattr(self._config.get_terminal_writer(), "_file", io.StringIO())

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, Any]:
        items = session.items
        if self._past.crash:
            self._replay_reports()
            self._fail(*self._past.crash)
            session.items = self._still_to_run(session)
            self._config.option.continue_on_collection_errors = True  # or pytest takes these failures for such errors
        try:
            return (yield)
        finally:
            session.items = items

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, Any]:
        self._write(_Started(item.nodeid, item.location))
        try:
            return (yield)
        finally:
            self._write(_TEST_ENDED)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not self._is_replaying:
            self._write(self._config.hook.pytest_report_to_serializable(config=self._config, report=report))

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        self._silence.undo()

    def _write(self, entry: object) -> None:
        if os.getpid() == self._pid:
            with contextlib.suppress(pickle.PicklingError, TypeError, AttributeError):  # as in a user's property
                self._progress_file.write(pickle.dumps(entry))
            self._progress_file.flush()

    def _close(self) -> None:
        self._write(_RUN_ENDED)
        self._progress_file.close()

    def _replay_reports(self) -> None:
        hook, self._is_replaying = self._config.hook, True
        for data in self._past.printed:
            hook.pytest_runtest_logreport(report=hook.pytest_report_from_serializable(config=self._config, data=data))
        self._is_replaying = False
        self._silence.undo()

    def _fail(self, test: _Started, text: str) -> None:
        hook = self._config.hook
        for when, outcome, why in (("call", "failed", text), ("teardown", "passed", None)):
            hook.pytest_runtest_logreport(report=pytest.TestReport(*test, {}, outcome, why, when))  # type: ignore[arg-type]
        hook.pytest_runtest_logfinish(nodeid=test.nodeid, location=test.location)

    def _still_to_run(self, session: pytest.Session) -> list[pytest.Item]:
        done, left = collections.Counter(self._past.started), []
        for item in session.items:
            if done[item.nodeid]:
                done[item.nodeid] -= 1
            else:
                left.append(item)
        if any(done[nodeid] for nodeid in self._past.crashed):  # it might come again for ever, with a new id each time
            session.shouldfail = "a test that crashed now has another id, so the rest were not run"
            raise session.Failed(session.shouldfail)
        return [] if session.shouldfail else left


def _exit(status: int) -> NoReturn:
    os._exit(status if status >= 0 else 128 - status)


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

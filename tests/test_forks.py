"""A function that runs in a fork gives its result, or an error that says how the fork ended."""

import contextlib
import os
import signal
import sys
import time
import warnings

import pytest

from irguard import forks


def test_the_result_comes_back_and_other_changes_do_not():
    state = []
    assert forks.run(lambda: state.append(1) or bytes(1 << 20)) == bytes(1 << 20)
    assert state == []


@pytest.mark.parametrize(
    ("work", "exit_code", "message"),
    [
        (lambda: os._exit(3), 3, "exited with status 3"),
        (lambda: sys.exit(4), 4, "exited with status 4"),
        (sys.exit, 0, "exited with status 0"),
        (lambda: signal.raise_signal(signal.SIGKILL), -signal.SIGKILL, "was killed by SIGKILL"),
    ],
)
def test_a_crash_says_how_the_process_ended(work, exit_code, message):
    with pytest.raises(forks.Crashed, match=message) as crash:
        forks.run(work)
    assert crash.value.exit_code == exit_code


def test_an_exception_comes_back_as_its_traceback():
    with pytest.raises(forks.ForkError, match=r"(?s)test_forks\.py.*ZeroDivisionError"):
        forks.run(lambda: 1 / 0)


def test_a_fork_that_times_out_is_stopped():
    reader, writer = os.pipe()
    with pytest.raises(forks.TimedOut):
        forks.run(lambda: time.sleep(600), 0.01)
    os.close(writer)
    os.set_blocking(reader, False)
    assert os.read(reader, 1) == b""  # nothing holds the other end any more
    os.close(reader)


def test_several_run_at_once():
    reader, writer = os.pipe()
    with contextlib.closing(forks.RunningFork(lambda: os.read(reader, 5))) as waiting:
        forks.run(lambda: os.write(writer, b"hello"))
        assert waiting.result(60) == b"hello"
    os.close(reader)
    os.close(writer)


def test_what_a_fork_prints_can_go_to_a_file(tmp_path):
    with open(tmp_path / "log", "wb") as log:
        forks.run(lambda: (os.write(1, b"out "), os.write(2, b"err")), output=log.fileno())
    assert (tmp_path / "log").read_bytes() == b"out err"


def test_code_that_reaps_children_itself_loses_no_result():
    handler = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        assert forks.run(lambda: 5) == 5
    finally:
        signal.signal(signal.SIGCHLD, handler)


def test_a_patched_exit_is_not_called(monkeypatch):
    real_exit = os._exit
    monkeypatch.setattr(os, "_exit", lambda status: real_exit(99))
    with pytest.raises(forks.Crashed, match="status 4"):
        forks.run(lambda: sys.exit(4))


@pytest.mark.filterwarnings("error")
def test_pythons_warning_about_threads_is_silenced(monkeypatch):
    def fork(real=os.fork):
        warnings.warn("This process is multi-threaded", DeprecationWarning, stacklevel=1)
        return real()

    monkeypatch.setattr(os, "fork", fork)
    assert forks.run(lambda: 5) == 5

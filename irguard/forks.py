"""Runs a function in a fork of this process, where it can crash, hang or change any state without harm."""

import contextlib
import os
import posix
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Callable
from multiprocessing.connection import Connection, Pipe
from typing import Generic, NoReturn, TypeVar, cast

T = TypeVar("T")
_thread = threading.local()


class ForkError(Exception):
    """A fork gave no result. If this is not one of the subclasses, its function raised an exception."""


class TimedOut(ForkError):
    pass


class Crashed(ForkError):
    def __init__(self, exit_code: int) -> None:
        how = f"was killed by {signal.Signals(-exit_code).name}" if exit_code < 0 else f"exited with status {exit_code}"
        super().__init__(f"the process {how}")
        self.exit_code = exit_code


def fork(output: int | None = None) -> int:
    """As `os.fork`. The child prints to the file descriptor `output`, if there is one."""
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(AttributeError, ValueError):  # the user's code may have removed or closed it
            stream.flush()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # about torch's threads, which a child never uses
        _thread.is_forking = True
        try:
            pid = os.fork()
        finally:
            _thread.is_forking = False
    if pid == 0 and output is not None:
        os.dup2(output, 1)
        os.dup2(output, 2)
    return pid


def in_each_fork_of_the_users(callback: Callable[[], None]) -> None:
    """From now on, call this in every child that `fork` above did not make."""
    os.register_at_fork(after_in_child=lambda: None if getattr(_thread, "is_forking", False) else callback())


class RunningFork(Generic[T]):
    """Starts `work` at once. Close it, so that the child is stopped and reaped."""

    def __init__(self, work: Callable[[], T], output: int | None = None) -> None:
        self._reader, writer = Pipe(duplex=False)
        self._exit_code: int | None = None
        with writer:
            self._pid = fork(output)
            if self._pid == 0:
                self._reader.close()
                _run_and_exit(work, writer)

    def result(self, timeout: float | None = None) -> T:
        if not self._reader.poll(timeout):
            raise TimedOut
        try:
            result, error = self._reader.recv()
        except (EOFError, OSError):
            raise Crashed(self._wait()) from None
        if error:
            raise ForkError(f"a forked process raised an exception:\n{error}")
        return cast(T, result)

    def close(self) -> None:
        self._reader.close()
        if self._exit_code is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self._pid, signal.SIGKILL)
            self._wait()

    def _wait(self) -> int:
        self._exit_code = 0
        with contextlib.suppress(ChildProcessError):  # the user's code may reap children itself
            self._exit_code = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        return self._exit_code


def run(work: Callable[[], T], timeout: float | None = None, output: int | None = None) -> T:
    with contextlib.closing(RunningFork(work, output)) as child:
        return child.result(timeout)


def _run_and_exit(work: Callable[[], object], writer: Connection) -> NoReturn:
    status = 1
    try:
        writer.send((work(), None))
    except Exception:
        writer.send((None, traceback.format_exc()))
    except SystemExit as stop:
        status = stop.code if isinstance(stop.code, int) else int(stop.code is not None)
    except BaseException:
        traceback.print_exc()
    finally:
        posix._exit(status)  # `os._exit` may be patched, and the child must never return into its parent's code

"""The parent's handle on one worker process."""

import contextlib
import itertools
import os
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from multiprocessing.connection import Connection
from multiprocessing.reduction import send_handle
from pathlib import Path
from typing import Any

from irguard.files import PACKAGE
from irguard.isolation import blame
from irguard.isolation.messages import Done, Failure, Fork, Job, Reap, Timeout

# Loads irguard by its path, so that another environment's Python sees nothing else of this one.
_BOOTSTRAP = """
import importlib.util, sys
package, socket, scratch = sys.argv[1:]
sys.path[:] = [folder for folder in sys.path if folder]
spec = importlib.util.spec_from_file_location("irguard", package + "__init__.py")
sys.modules["irguard"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["irguard"])
from irguard.isolation import server
server.main(int(socket), scratch)
"""
# Each worker has a core to itself, and a fork of a process with a thread pool hangs.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_LOG_TAIL_BYTES = 1 << 16
_numbers = itertools.count()


def _is_runnable(pid: int) -> bool:
    with contextlib.suppress(OSError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            if (thread / "stat").read_text().rpartition(") ")[2].startswith("R"):
                return True
            if any(_is_runnable(int(child)) for child in (thread / "children").read_text().split()):
                return True
    return False


def spawn(
    python: str, environment: Mapping[str, str], connection: int, log: int, scratch: Path
) -> "subprocess.Popen[bytes]":
    """The first worker of a tree."""
    return subprocess.Popen(
        [python, "-u", "-c", _BOOTSTRAP, PACKAGE, str(connection), str(scratch)],
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=log,
        stderr=log,
        pass_fds=[connection],
        start_new_session=True,
    )


class Process:
    def __init__(
        self, connection: Connection, log: Path, pid: int, parent: "Process | subprocess.Popen[bytes]"
    ) -> None:
        self._connection = connection
        self._log = log
        self._pid = pid
        self._parent = parent
        self._libraries: tuple[str, ...] = parent._libraries if isinstance(parent, Process) else blame.libraries
        self._exit_code: int | None = None
        self._lock = threading.Lock()

    @classmethod
    def start(cls, python: str, environment: Mapping[str, str], scratch: Path) -> "Process":
        log = scratch / f"{next(_numbers)}.log"
        ours, theirs = socket.socketpair()
        with theirs, log.open("ab") as output:
            popen = spawn(python, {**environment, **ONE_THREAD}, theirs.fileno(), output.fileno(), scratch)
        return cls(Connection(ours.detach()), log, popen.pid, popen)

    def fork(self) -> "Process":
        log = self._log.with_name(f"{next(_numbers)}.log")
        ours, theirs = socket.socketpair()
        with ours, theirs, self._lock:
            self._connection.send(Fork(str(log)))
            send_handle(self._connection, theirs.fileno(), self._pid)
            pid = self._connection.recv()
            return Process(Connection(ours.detach()), log, pid, self)

    def perform(
        self, job: Job[Any], timeout: Timeout, tell: Callable[[str], None] = lambda news: None
    ) -> Done | Failure:
        milestone, hung, is_busy = None, False, False
        with contextlib.suppress(EOFError, OSError):
            self._connection.send(job)
            while not (hung := not self._connection.poll(timeout.seconds)):
                message = self._connection.recv()
                if isinstance(message, Failure):
                    return replace(message, milestone=milestone)
                if isinstance(message, Done):
                    self._libraries = message.libraries
                    return message
                milestone = message
                if milestone.news:
                    tell(milestone.news)
            is_busy = self._is_computing()
            os.kill(self._pid, signal.SIGUSR1)
        # Time to print its stack, or to finish dying of its own cause.
        time.sleep(0.3)
        exit_code = self._end()
        if hung:
            return Failure(blame.from_timeout(self._log_tail(), *timeout, is_busy, self._libraries), milestone)
        return Failure(blame.from_death(self._log_tail(), exit_code, self._libraries), milestone)

    def _is_computing(self) -> bool:
        """Whether the worker, or a process that it waits for, is ready to run for most of a short while."""
        samples = []
        for _ in range(5):
            samples.append(_is_runnable(self._pid))
            time.sleep(0.02)
        return sum(samples) > 2

    def close(self) -> None:
        self._end()
        self._log.unlink(missing_ok=True)

    def _end(self) -> int:
        if self._exit_code is None:
            self._exit_code = -signal.SIGKILL
            with contextlib.suppress(EOFError, OSError):
                if isinstance(self._parent, Process):
                    os.kill(self._pid, signal.SIGKILL)
                    self._exit_code = self._parent._reap(self._pid)
                else:
                    os.killpg(self._pid, signal.SIGKILL)
                    self._exit_code = self._parent.wait()
            self._connection.close()
        return self._exit_code

    def _reap(self, pid: int) -> int:
        with self._lock:
            self._connection.send(Reap(pid))
            return int(self._connection.recv())

    def _log_tail(self) -> str:
        try:
            with self._log.open("rb") as log:
                log.seek(max(0, self._log.stat().st_size - _LOG_TAIL_BYTES))
                return log.read().decode(errors="replace")
        except OSError:
            return ""

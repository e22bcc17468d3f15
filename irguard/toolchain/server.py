"""A worker's life: run one task, then fork a new worker from the warmed-up process whenever asked."""

import contextlib
import faulthandler
import gc
import os
import pickle
import shutil
import signal
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle
from typing import NoReturn

from irguard.toolchain import blame, watcher
from irguard.toolchain.messages import Done, Failure, Milestone, Reap

_exit = os._exit
_parent: Connection


def reach(milestone: Milestone) -> None:
    _parent.send(milestone)


def main(socket: int, scratch: str) -> NoReturn:
    """The first worker. It leads a process group, and takes that with it when the parent has gone."""
    try:
        _live(Connection(socket))
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        os.killpg(0, signal.SIGKILL)
    _exit(0)


def _live(parent: Connection) -> None:
    global _parent
    _parent = parent
    os.set_inheritable(parent.fileno(), False)
    _leave_a_trace_when_dying()
    with contextlib.suppress(EOFError, ConnectionError):
        request = parent.recv_bytes()
        try:
            reply = _run(request)
        except BaseException as error:
            reply = Failure(blame.from_exception(error))
        parent.send(reply)
        # The forks then never walk, and so never copy, what is already in memory.
        gc.freeze()
        while True:
            _answer(parent)


def _run(request: bytes) -> Done | Failure:
    value = pickle.loads(request).run()
    return value if isinstance(value, Failure) else Done(value, watcher.take())


def _answer(parent: Connection) -> None:
    request = parent.recv()
    if isinstance(request, Reap):
        parent.send(os.waitstatus_to_exitcode(os.waitpid(request.pid, 0)[1]))
        return
    socket = recv_handle(parent)
    with watcher.paused():
        pid = os.fork()
    if pid != 0:
        os.close(socket)
        parent.send(pid)
        return
    try:
        parent.close()
        log = os.open(request.log, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        for stream in (1, 2):
            os.dup2(log, stream)
        os.close(log)
        _live(Connection(socket))
    finally:
        _exit(0)


def _leave_a_trace_when_dying() -> None:
    pid = os.getpid()

    def traced_exit(status: int) -> NoReturn:
        if os.getpid() == pid:
            faulthandler.dump_traceback(2, all_threads=False)
        _exit(status)

    os._exit = traced_exit
    faulthandler.enable(2)
    faulthandler.register(signal.SIGUSR1, 2)

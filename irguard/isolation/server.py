"""A worker's main loop: run the jobs that it is sent, and fork a new worker from its warm state whenever asked."""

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

from irguard import forks
from irguard.isolation import blame, watcher
from irguard.isolation.messages import Done, Failure, Fork, Milestone, Reap

# Importing and tracing make many objects and few cycles, so Python's default collects far too often.
_ALLOCATIONS_PER_COLLECTION = 100_000
_exit = os._exit
_parent: Connection


def report_milestone(milestone: Milestone) -> None:
    _parent.send(milestone)


def main(socket: int, scratch: str) -> NoReturn:
    """The first worker. It leads a process group, and kills that group when the parent has gone."""
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    try:
        _serve(Connection(socket))
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        os.killpg(0, signal.SIGKILL)
    _exit(0)


def _serve(parent: Connection) -> None:
    global _parent
    _parent = parent
    os.set_inheritable(parent.fileno(), False)
    _dump_stack_on_exit()
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            parent.send(_answer(parent, parent.recv_bytes()))


def _answer(parent: Connection, message: bytes) -> int | Done | Failure:
    try:
        request = pickle.loads(message)
        if not isinstance(request, Fork | Reap):
            return Done(request.run(), watcher.take(), blame.libraries)
    except BaseException as error:
        return Failure(blame.from_exception(error))
    if isinstance(request, Reap):
        return os.waitstatus_to_exitcode(os.waitpid(request.pid, 0)[1])
    return _fork(parent, request)


def _fork(parent: Connection, request: Fork) -> int:
    # The child's garbage collector would otherwise touch, and so copy, every page of the parent's.
    gc.freeze()
    socket = recv_handle(parent)
    with watcher.paused(), open(request.log, "ab") as log:
        pid = forks.fork(output=log.fileno())
    if pid != 0:
        os.close(socket)
        return pid
    try:
        parent.close()
        _serve(Connection(socket))
    finally:
        _exit(0)


def _dump_stack_on_exit() -> None:
    pid = os.getpid()

    def traced_exit(status: int) -> NoReturn:
        if os.getpid() == pid:
            faulthandler.dump_traceback(2, all_threads=False)
        _exit(status)

    os._exit = traced_exit
    faulthandler.enable(2)
    faulthandler.register(signal.SIGUSR1, 2)

"""What Ctrl-C does to the command line: it always ends with one line and status 130, and never with a traceback."""

import contextlib
import os
import posix
import signal
import sys
import threading
from collections.abc import Iterator
from typing import NoReturn

STATUS = 130
MESSAGE = "irguard: interrupted"
_SECONDS_TO_RETRY = 0.01


def exit_at_once() -> None:
    """From now on, except inside `raising`. An exception inside an import can be lost, or abort an extension module."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # a background job ignores it
        signal.signal(signal.SIGINT, _exit)


def _exit(*_: object) -> NoReturn:
    with contextlib.suppress(OSError):
        os.write(2, f"{MESSAGE}\n".encode())
    posix._exit(STATUS)  # `os._exit` may be patched


@contextlib.contextmanager
def raising() -> Iterator[None]:
    """For work that must be wound up. The first Ctrl-C leaves the block as KeyboardInterrupt, and a second exits."""
    if signal.getsignal(signal.SIGINT) is not _exit:
        yield
        return
    pid, unraisable, was_interrupted = os.getpid(), sys.unraisablehook, False

    def interrupt(*_: object) -> None:
        nonlocal was_interrupted
        if os.getpid() != pid:
            posix._exit(STATUS)  # a fork gets the terminal's signal too, and its parent reports it
        signal.signal(signal.SIGINT, _exit)
        was_interrupted = True
        raise KeyboardInterrupt

    def retry(lost: "sys.UnraisableHookArgs") -> None:
        """Python prints and drops an exception that is raised in a finalizer."""
        if lost.exc_type is KeyboardInterrupt:
            signal.signal(signal.SIGINT, interrupt)
            threading.Timer(_SECONDS_TO_RETRY, os.kill, (pid, signal.SIGINT)).start()
        else:
            unraisable(lost)

    sys.unraisablehook = retry
    try:
        signal.signal(signal.SIGINT, interrupt)
        yield
    except Exception:
        if was_interrupted:  # a library has turned it into an error of its own
            raise KeyboardInterrupt from None
        raise
    finally:
        signal.signal(signal.SIGINT, _exit)
        sys.unraisablehook = unraisable

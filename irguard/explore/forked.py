"""Runs a trial in a fork, so that it can neither leave state behind, nor crash the search, nor outstay its time."""

import multiprocessing
import signal
import traceback
from collections.abc import Callable
from typing import TypeVar, cast

T = TypeVar("T")


class TimedOut(Exception):
    pass


class Crashed(Exception):
    pass


def apart(work: Callable[[], T], seconds: float | None) -> T:
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def report() -> None:
        try:
            sender.send((work(), None))
        except Exception:
            sender.send((None, traceback.format_exc()))

    child = context.Process(target=report)
    child.start()
    sender.close()
    try:
        if not receiver.poll(seconds):
            raise TimedOut
        result, error = receiver.recv()
    except EOFError:
        child.join()
        code = child.exitcode or 0
        how = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with status {code}"
        raise Crashed(f"the process {how}") from None
    finally:
        child.kill()
        child.join()
        receiver.close()
    if error:
        raise RuntimeError(f"a trial of irguard's own failed:\n{error}")
    return cast(T, result)

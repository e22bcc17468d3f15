"""What code deep in a kernel needs of its surroundings, for as long as that kernel is being traced.

The slots hold IR values, and the ranks are traced at the same time, so each thread has its own.
"""

import contextlib
import threading
from collections.abc import Callable, Iterator

import flydsl.expr as fx

from ..common.device import Value, atomic_add
from .spec import Phase

_slots = threading.local()


@contextlib.contextmanager
def tracing(timeouts: Value, stamp_hook: Callable[[Phase], None]) -> Iterator[None]:
    _slots.timeouts, _slots.stamp_hook = timeouts, stamp_hook
    try:
        yield
    finally:
        _slots.timeouts = _slots.stamp_hook = None


def count_timeout() -> None:
    atomic_add(_slots.timeouts, fx.Int32(1))


def stamp(phase: Phase) -> None:
    _slots.stamp_hook(phase)

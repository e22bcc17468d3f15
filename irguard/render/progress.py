"""Progress on standard error: bars on a terminal, plain lines in a log."""

import contextlib
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from irguard.model import Progress

_SECONDS_BETWEEN_LINES = 15


class Lines(Progress):
    @contextlib.contextmanager
    def task(self, title: str, total: int | None = None) -> Iterator[Callable[[], None]]:
        done, last_line = 0, time.monotonic()

        def advance() -> None:
            nonlocal done, last_line
            done += 1
            if time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
                last_line = time.monotonic()
                sys.stderr.write(f"{title}: {done} of {total}\n")

        sys.stderr.write(f"{title}\n" if total is None else f"{title}: {total} to do\n")
        yield advance


class Bars(Progress):
    def __init__(self) -> None:
        self._display: Any = None
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def task(self, title: str, total: int | None = None) -> Iterator[Callable[[], None]]:
        with self._lock:
            display = self._display = self._display or _started_display()
            task = display.add_task(title, total=total)
        try:
            yield lambda: display.advance(task)
        finally:
            with self._lock:
                display.remove_task(task)
                if not display.tasks:
                    display.stop()
                    self._display = None


def _started_display() -> Any:
    from rich import progress
    from rich.console import Console

    display = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn("{task.completed:.0f}/{task.total:.0f}"),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
    )
    display.start()
    return display


def for_standard_error() -> Progress:
    return Bars() if sys.stderr.isatty() else Lines()

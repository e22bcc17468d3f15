"""Progress on standard error: bars on a terminal, plain lines in a log. Both show failures as they come."""

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

from irguard.model import Progress
from irguard.model.progress import Task
from irguard.render.text import printable, printable_lines

_SECONDS_BETWEEN_LINES = 15
_SHOWN_PROBLEMS = 20
_SHOWN_FINISHED = 40


class _RecordedTask(Task):
    def __init__(self, title: str, total: int | None, write: Callable[[str], None]) -> None:
        self.title = title
        self.total = total
        self.done = 0
        self.running: list[str] = []
        self.finished: dict[str, str | None] = {}
        self.on_change: Callable[[], None] = lambda: None
        self._write = write
        self._problems = 0

    def start(self, subject: str) -> None:
        self.running.append(subject)
        self.on_change()

    def tell(self, subject: str, news: str) -> None:
        self._write("\n  ".join(printable_lines(f"{subject}: {news}")))

    def finish(self, subject: str, problem: str | None) -> None:
        self.running.remove(subject)
        self.done += 1
        if subject:
            self.finished[subject] = problem
        self._problems += problem is not None
        if problem is not None and self._problems <= _SHOWN_PROBLEMS:
            self._write(printable(f"{subject}: {problem}"))
        self.on_change()

    @property
    def now(self) -> str:
        return printable(", ".join(filter(None, self.running)))


class _RecordingProgress(Progress):
    def __init__(self) -> None:
        self._tasks: list[_RecordedTask] = []

    def account(self) -> list[str]:
        lines = []
        for task in (task for task in self._tasks if task.finished or task.now):
            lines.append(f"{task.title}: {task.done} of {task.total} finished")
            failed = [f"  {subject}: {problem}" for subject, problem in task.finished.items() if problem]
            passed = [f"  {subject}: done" for subject, problem in task.finished.items() if not problem]
            if len(passed) > _SHOWN_FINISHED:
                passed[_SHOWN_FINISHED:] = [f"  and {len(passed) - _SHOWN_FINISHED} more with no failure"]
            lines += [*failed, *passed, *(f"  {subject}: cut short" for subject in task.running if subject)]
        return list(map(printable, lines))


class Lines(_RecordingProgress):
    @contextlib.contextmanager
    def task(self, title: str, total: int | None = None) -> Iterator[Task]:
        task, ended = _RecordedTask(title, total, _write), threading.Event()
        self._tasks.append(task)

        def report_periodically() -> None:
            while not ended.wait(_SECONDS_BETWEEN_LINES):
                _write(f"{title}: {task.done} of {total}" + (f"; now {task.now}" if task.now else ""))

        _write(title if total is None else f"{title}: {total} to do")
        if total is not None:
            threading.Thread(target=report_periodically, daemon=True).start()
        try:
            yield task
        finally:
            ended.set()


def _write(line: str) -> None:
    sys.stderr.write(f"{line}\n")


class Bars(_RecordingProgress):
    def __init__(self) -> None:
        super().__init__()
        self._display: Any = None
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def task(self, title: str, total: int | None = None) -> Iterator[Task]:
        with self._lock:
            display = self._display = self._display or _started_display()
            bar = display.add_task(title, total=total, now="")
        task = _RecordedTask(title, total, lambda line: display.console.out(line, highlight=False))
        task.on_change = lambda: display.update(bar, completed=task.done, now=task.now)
        self._tasks.append(task)
        try:
            yield task
        finally:
            task.on_change = lambda: None
            with self._lock:
                display.remove_task(bar)
                if not display.tasks:
                    display.stop()
                    self._display = None


def _started_display() -> Any:
    from rich import progress
    from rich.console import Console

    display = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(bar_width=20),
        progress.TaskProgressColumn("{task.completed:.0f}/{task.total:.0f}"),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.fields[now]:.60}", markup=False),
        console=Console(stderr=True),
        transient=True,
    )
    display.start()
    return display


def for_standard_error() -> Progress:
    return Bars() if sys.stderr.isatty() else Lines()

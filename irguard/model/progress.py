"""How long work reports its progress."""

import contextlib
from collections.abc import Iterator


class Task:
    """Some steps, of which several may run at once. A step's subject is an entry's id, or empty."""

    def start(self, subject: str) -> None: ...

    def tell(self, subject: str, news: str) -> None:
        """Show some lines about a step that is still running."""

    def finish(self, subject: str, problem: str | None) -> None: ...


class Progress:
    """Shows nothing. `irguard.render.progress` has the subclasses that do."""

    @contextlib.contextmanager
    def task(self, title: str, total: int | None = None) -> Iterator[Task]:
        yield Task()

    def account(self) -> list[str]:
        """What has finished, for a run that is cut short."""
        return []

"""How long work reports its progress."""

import contextlib
from collections.abc import Callable, Iterator


class Progress:
    """Shows nothing. `irguard.render.progress` has the subclasses that do."""

    @contextlib.contextmanager
    def task(self, title: str, total: int | None = None) -> Iterator[Callable[[], None]]:
        """Gives the function to call after each of `total` steps."""
        yield lambda: None

"""Temporary changes to torch, in this thread and in those that it starts."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any

_ABSENT = object()


@contextlib.contextmanager
def patched(owner: object, **substitutes: Any) -> Iterator[None]:
    originals = {name: vars(owner).get(name, _ABSENT) for name in substitutes}
    for name, substitute in substitutes.items():
        setattr(owner, name, substitute)
    try:
        yield
    finally:
        for name, original in originals.items():
            if original is _ABSENT:
                delattr(owner, name)
            else:
                setattr(owner, name, original)


def answered(module: object, **answers: Callable[..., Any]) -> contextlib.AbstractContextManager[None]:
    """Patch in functions. Each name gets an object of its own, or importing torch's compiler fails an assertion."""

    def copy(answer: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *args, **kwargs: answer(*args, **kwargs)

    return patched(module, **{name: copy(answer) for name, answer in answers.items()})


@contextlib.contextmanager
def in_every_thread(mode: Callable[[], contextlib.AbstractContextManager[Any]]) -> Iterator[None]:
    """Enter one of torch's modes, which are thread-local, here and in each thread started meanwhile."""
    start = threading.Thread.start

    def start_in_mode(thread: threading.Thread) -> None:
        run = thread.run

        def run_in_mode() -> None:
            with mode():
                run()

        thread.run = run_in_mode  # type: ignore[method-assign]
        start(thread)

    with mode(), patched(threading.Thread, start=start_in_mode):
        yield

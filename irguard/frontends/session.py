"""Where front ends report what is compiled and called."""

import contextlib
import functools
import os
import re
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from irguard import frontends
from irguard.frontends.imports import when_imported
from irguard.frontends.protocol import Capture
from irguard.frontends.tuning import Tuning
from irguard.model import Call, Program
from irguard.store import DiskStore


@dataclass
class Session:
    arch: str
    lines: bool = True
    """Give each program line tables, and verify after every pass."""
    native: bool = False
    """Let the compiler go on to a real code object, for `NativeLaunch`."""
    traces: DiskStore | None = None
    """Where identical traces share one lowering. Only for a session that hashes and runs nothing."""
    sources: DiskStore | None = None
    """Where a compiler's work on the same Python source is shared."""
    by_content: Callable[[], DiskStore | None] = lambda: None
    """Where compiles and launches are kept for later runs with this irguard and this toolchain."""
    on_call: Callable[[Call], None] = lambda call: None
    """By default a call is only hashed: one made on import has no device to run on."""
    can_reach: Callable[[int], bool] = lambda address: True
    """Whether the card has memory at an address. Triton's launcher asks that of each tensor."""
    allocate: Callable[[str, bytes], Any] = lambda name, data: None
    """A tensor on the device for a global variable, from its name and its first contents."""
    on_attach: Callable[[Capture], None] = lambda frontend: None
    """Called once a compiler is hooked: at the start, or when the project's code imports it."""
    folder: Path | None = None
    """Where a compiler keeps its disk cache, if not in its usual place."""
    unwatched: Callable[[], contextlib.AbstractContextManager[Any]] = contextlib.nullcontext
    """Entered around a compiler's use of its own tools and files, on which no cached result depends."""
    untraced: Callable[[], contextlib.AbstractContextManager[Any]] = contextlib.nullcontext
    """Entered around a compiler's own Python, which launches nothing, and which tracing would slow."""
    cores: Callable[[], int] = lambda: 1
    """How many an emulated launch that starts now may use."""
    stands_in_for_hip: bool = True
    """Not for a golden of format 1 or 2: code that finds HIP where it found none may choose other kernels."""
    largest_tile: int | None = None
    """In elements. A compiler that would take minutes over a larger one refuses it."""
    tuning: Tuning = field(default_factory=Tuning)
    trace_lock: contextlib.AbstractContextManager[Any] = field(default_factory=threading.RLock)
    """Held around each call of a launcher, so that IR never depends on how threads happened to interleave."""
    programs: list[Program] = field(default_factory=list)
    """Everything compiled or called, with repeats."""
    cache_keys: dict[str, Program] = field(default_factory=dict)
    """The key under which the compiler's own disk cache would keep each program."""


active: Session | None = None


@contextlib.contextmanager
def capturing(session: Session, stream_type: type | None = None) -> Iterator[Session]:
    """`stream_type` is a class that launchers must accept in place of torch's stream."""
    global active
    outer, active = active, session
    stack = contextlib.ExitStack()

    def attach(name: str) -> None:
        if frontends.is_in_use(name):
            stack.enter_context(frontends.capture_of(name).capturing(session.arch, stream_type))
            session.on_attach(frontends.capture_of(name))

    try:
        with stack:
            for name in frontends.PACKAGES:
                attach(name)
                if not frontends.is_in_use(name):
                    stack.enter_context(when_imported(name, functools.partial(attach, name)))
            yield session
    finally:
        active = outer


def current() -> Session:
    if active is None:
        raise RuntimeError("this launcher was compiled under irguard.emulate(), so it runs only there")
    return active


def unwatched() -> contextlib.AbstractContextManager[Any]:
    """As the session's, if there is one."""
    return active.unwatched() if active else contextlib.nullcontext()


def by_content() -> DiskStore | None:
    """As the session's, if there is one."""
    return active.by_content() if active else None


def variables_of(frontend: str) -> list[tuple[str, str]]:
    """Those that steer its compiler. A worker starts with none, but the project's code may set some."""
    with unwatched():
        return sorted(item for item in os.environ.items() if re.fullmatch(frontends.KINDS[frontend].variables, item[0]))


def cores() -> int:
    return active.cores() if active else 1


def hook(owner: Any, name: str, substitute: Callable[..., Any]) -> None:
    """From now on, a call during a session goes to `substitute(session, original, ...)`. Other calls are unchanged."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def hooked(*args: Any, **kwargs: Any) -> Any:
        session = active
        return original(*args, **kwargs) if session is None else substitute(session, original, *args, **kwargs)

    setattr(owner, name, staticmethod(hooked) if isinstance(vars(owner).get(name), staticmethod) else hooked)


@contextlib.contextmanager
def changed_environment(hidden: Iterable[str], **forced: str) -> Iterator[None]:
    saved = {name: os.environ.pop(name) for name in {*hidden, *forced} if name in os.environ}
    os.environ.update(forced)
    try:
        yield
    finally:
        for name in forced:
            os.environ.pop(name, None)
        os.environ.update(saved)

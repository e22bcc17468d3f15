"""Where front ends report what is compiled and called."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

from irguard import frontends
from irguard.model import Call, Program


class Memo(Protocol):
    def get(self, key: str) -> Any: ...

    def remember(self, key: str, make: Callable[[], Program]) -> Program: ...


@dataclass
class Session:
    arch: str
    lines: bool = True
    """Give each program line tables, and verify after every pass."""
    native: bool = False
    """Let the compiler go on to a real code object, for `launch_natively`."""
    traces: Memo | None = None
    """Where identical traces share one lowering. Only a session that merely hashes may have one."""
    on_call: Callable[[Call], None] = lambda call: None
    """A launch outside any case, as on import, is pinned but has no device to run on."""
    trace_lock: contextlib.AbstractContextManager[Any] = field(default_factory=threading.RLock)
    """Held around each call of a launcher, so that IR never depends on how threads happened to interleave."""
    programs: list[Program] = field(default_factory=list)
    """Everything compiled or called, with repeats."""


active: Session | None = None


@contextlib.contextmanager
def capturing(session: Session, stream_type: type | None = None) -> Iterator[Session]:
    """`stream_type` is a class that launchers must accept in place of torch's stream."""
    global active
    outer, active = active, session
    try:
        with contextlib.ExitStack() as stack:
            for frontend in frontends.in_use():
                stack.enter_context(frontend.capturing(session.arch, stream_type))
            yield session
    finally:
        active = outer


def current() -> Session:
    if active is None:
        raise RuntimeError("this launcher was compiled under irguard.emulate(), so it runs only there")
    return active

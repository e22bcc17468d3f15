"""Makes threads that trace at the same time take turns at every operation, so a bug of shared state always shows."""

import threading
from typing import Any

from irguard.frontends.flydsl import capture
from irguard.frontends.flydsl.internals import FLYDSL, internal
from irguard.frontends.session import Session

_SECONDS_FOR_OTHERS_TO_START = 0.3
# A turn ends after this, since user code may rightly serialise its tracing with a lock that a waiting thread holds.
_SECONDS_PER_TURN = 1.0


class _RoundRobin:
    """Entered around each call of a launcher. Only the thread at the head of the queue runs."""

    def __init__(self) -> None:
        self._queue: list[int] = []
        self._changed = threading.Condition()
        self._thread = threading.local()

    def __enter__(self) -> None:
        self._thread.depth = getattr(self._thread, "depth", 0) + 1
        if self._thread.depth == 1:
            self._thread.is_new = True

    def __exit__(self, *_: object) -> None:
        self._thread.depth -= 1
        with self._changed:
            if not self._thread.depth and threading.get_ident() in self._queue:
                self._queue.remove(threading.get_ident())
                self._changed.notify_all()

    def wait_for_next_turn(self) -> None:
        me = threading.get_ident()
        with self._changed:
            if me in self._queue:
                self._queue.remove(me)
            self._queue.append(me)
            self._changed.notify_all()
            if getattr(self._thread, "is_new", False):
                self._thread.is_new = False
                self._changed.wait_for(lambda: len(self._queue) > 1, _SECONDS_FOR_OTHERS_TO_START)
            while me in self._queue[1:]:
                if not self._changed.wait(_SECONDS_PER_TURN):
                    del self._queue[0]
                    self._changed.notify_all()


def force_interleaving(session: Session) -> None:
    turns = session.trace_lock = _RoundRobin()
    locate = internal("expr.meta", "capture_user_location")

    def locate_in_turn() -> Any:
        turns.wait_for_next_turn()
        return locate()

    capture.replace_user_location(locate_in_turn)


def make_kernel_state_thread_local() -> None:
    """Fix FlyDSL's own bug: the kernel being traced, and its LDS allocator, are shared between threads."""
    kernel_class = internal("compiler.kernel_function", "KernelFunction")
    if not hasattr(kernel_class, "get_current"):
        raise FLYDSL.lacks("`KernelFunction.get_current`")
    state = threading.local()
    emit = kernel_class._emit_kernel

    def emit_as_current(kernel: Any, *args: Any, **kwargs: Any) -> Any:
        state.current = kernel
        try:
            return emit(kernel, *args, **kwargs)
        finally:
            state.current = None

    def per_thread(name: str) -> property:
        return property(
            lambda kernel: vars(state).get(f"{name} {id(kernel)}"),
            lambda kernel, value: setattr(state, f"{name} {id(kernel)}", value),
        )

    kernel_class._emit_kernel = emit_as_current
    kernel_class.get_current = staticmethod(lambda: getattr(state, "current", None))
    kernel_class._shared_allocator = per_thread("allocator")
    kernel_class._kernel_name = per_thread("name")

"""Keeps a subclass of Triton's autotuner that has a `run` of its own from choosing by made-up times."""

import threading
from typing import Any

from irguard.frontends.session import Session, hook
from irguard.frontends.triton.autotuning import IS_PINNED, TunedCall
from irguard.frontends.triton.internals import internal


class _TimesByItself(BaseException):
    """Stops a subclass's `run` before it has a time to choose by, or to save."""


class _Running(threading.local):
    subclass: Any = None
    """The tuner whose own `run` is being given a try."""


_running = _Running()
_timing_by_themselves: set[type] = set()


def install() -> None:
    stock = internal("runtime.autotuner", "Autotuner")
    hook(stock, "_bench", _bench)

    def adopt(subclass: Any) -> None:
        for name, substitute in (("run", _run_subclass), ("_bench", _bench)):
            if getattr(subclass, name) is not getattr(stock, name):
                hook(subclass, name, substitute)
        for each in subclass.__subclasses__():
            adopt(each)

    def on_subclass(subclass: Any, /, **options: Any) -> None:
        super(stock, subclass).__init_subclass__(**options)
        adopt(subclass)

    adopt(stock)
    stock.__init_subclass__ = classmethod(on_subclass)


def _bench(session: Session, original: Any, /, tuner: Any, *args: Any, **kwargs: Any) -> Any:
    if tuner is _running.subclass:
        raise _TimesByItself
    return original(tuner, *args, **kwargs)


def _run_subclass(session: Session, original: Any, /, tuner: Any, *args: Any, **kwargs: Any) -> Any:
    """One that leaves the timing to Triton's `run` needs no help. One whose cache is no dict may keep it on disk."""
    is_mock = not isinstance(tuner, internal("runtime.autotuner", "Autotuner"))  # as in a test of the subclass itself
    if is_mock or IS_PINNED in vars(tuner) or tuner is _running.subclass:
        return original(tuner, *args, **kwargs)
    if type(tuner) not in _timing_by_themselves and type(tuner.cache) is dict:
        outer, _running.subclass = _running.subclass, tuner
        try:
            return original(tuner, *args, **kwargs)
        except _TimesByItself:
            _timing_by_themselves.add(type(tuner))
        finally:
            _running.subclass = outer
    session.tuning.kept_choices.watch([tuner])
    return TunedCall(session, original, tuner, args, kwargs, is_stock=False).run()

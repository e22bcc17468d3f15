"""The lines of the user's that issued some work."""

import functools
import sys
from types import FrameType

from irguard import frontends
from irguard.model import Frame

_MOST = 3
_PASSED_OVER = frozenset(("irguard", "torch", "numpy", *frontends.PACKAGES, *sys.stdlib_module_names))
_RUNNERS = ("_pytest", "runpy", "irguard")
_CALLED_BY_USERS = ("irguard.card", "irguard.frontends")


def callers() -> tuple[Frame, ...]:
    """The innermost few. Frames are known by their module, as reading `f_code` calls a worker's audit hook."""
    found: list[Frame] = []
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and len(found) < _MOST:
        is_users = _is_users(frame.f_globals.get("__name__"))
        if is_users is None and found:
            break
        if is_users and not (file := frame.f_code.co_filename).startswith("<"):
            found.append(Frame(file, frame.f_lineno))
        frame = frame.f_back
    return tuple(found)


@functools.cache
def _is_users(module: object) -> bool | None:
    """None for the code that calls a test, a script or a wrapper."""
    package = str(module).partition(".")[0]
    return None if package in _RUNNERS and not str(module).startswith(_CALLED_BY_USERS) else package not in _PASSED_OVER

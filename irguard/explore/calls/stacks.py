"""The project's own functions that are running."""

import inspect
import traceback
from types import FrameType
from typing import NamedTuple

from irguard.isolation import blame
from irguard.model import Frame

_FORWARDS_ANYTHING = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS


class RunningFunction(NamedTuple):
    name: str
    place: Frame
    is_decorator: bool
    """It takes only `*args, **kwargs`, and so serves many wrappers."""
    constants: tuple[int, ...]
    """The integers in its code, among which may be a size at which it takes another path."""


def wrapper_frames(frame: FrameType | None, outer: FrameType | None = None) -> list[RunningFunction]:
    """From just inside `outer` to `frame`. Decorators come last."""
    found: list[RunningFunction] = []
    while frame is not None and frame is not outer:
        if not blame.is_library((code := frame.f_code).co_filename, blame.libraries):
            is_decorator = code.co_flags & _FORWARDS_ANYTHING == _FORWARDS_ANYTHING and code.co_argcount < 2
            constants = tuple(each for each in code.co_consts if type(each) is int)
            owner = frame.f_locals.get("self") if code.co_name in ("forward", "__call__") else None
            name = code.co_name if owner is None else type(owner).__name__
            found.insert(0, RunningFunction(name, Frame(code.co_filename, frame.f_lineno), is_decorator, constants))
        frame = frame.f_back
    return sorted(found, key=lambda function: function.is_decorator)


def is_inside_custom_fwd(frame: FrameType | None) -> bool:
    return any(each.f_code.co_name == "decorate_fwd" for each, _ in traceback.walk_stack(frame))

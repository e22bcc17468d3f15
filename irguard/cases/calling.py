"""Gives a case's arguments to its `launch` or its `reference`."""

import inspect
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any


def taken_by(function: Callable[..., Any], names: Collection[str]) -> list[str]:
    """Those of the names that the function takes as keywords."""
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:
        return list(names)  # a bare `@flyc.jit` launcher has no signature to read, and takes keywords
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    keywords = {name for name, it in parameters.items() if it.kind in (it.POSITIONAL_OR_KEYWORD, it.KEYWORD_ONLY)}
    return [name for name in names if takes_any or name in keywords]


def call_with(function: Callable[..., Any], arguments: Mapping[str, Any], optional: Collection[str] = ()) -> Any:
    return bound(function, arguments, optional)()


def bound(function: Callable[..., Any], arguments: Mapping[str, Any], optional: Collection[str]) -> Callable[[], Any]:
    """By name; or in order, if the function knows none of the names. It need not take the `optional` ones."""
    taken = taken_by(function, arguments)
    if arguments and not taken and inspect.signature(function).parameters:
        try:
            inspect.signature(function).bind(*arguments.values())
        except TypeError:
            return partial(function, *(value for name, value in arguments.items() if name not in optional))
        return partial(function, *arguments.values())
    return partial(function, **{name: it for name, it in arguments.items() if name in taken or name not in optional})

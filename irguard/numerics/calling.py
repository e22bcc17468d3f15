"""Gives a case's arguments to its `launch` or its `reference`."""

import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Any


def takes(function: Callable[..., Any], name: str) -> bool:
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:
        return True  # a bare `@flyc.jit` launcher has no signature to read, and takes keywords
    return name in parameters or any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())


def call_with(function: Callable[..., Any], arguments: Mapping[str, Any], optional: Collection[str] = ()) -> Any:
    """By name; or in order, if the function knows none of the names."""
    taken = [name for name in arguments if takes(function, name)]
    if not taken and inspect.signature(function).parameters:
        return function(*arguments.values())
    return function(**{name: value for name, value in arguments.items() if name in taken or name not in optional})

"""Gives a case's arguments to its `launch` or its `reference`, and finds the results in what they return."""

import inspect
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from typing import Any

import torch

from irguard.authoring.case import Output

Value = torch.Tensor | Output


def taken_by(function: Callable[..., Any], names: Collection[str]) -> list[str]:
    """Those of the names that the function takes as keywords."""
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:
        return list(names)  # a bare `@flyc.jit` launcher has no signature to read, and takes keywords
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    keywords = {name for name, it in parameters.items() if it.kind in (it.POSITIONAL_OR_KEYWORD, it.KEYWORD_ONLY)}
    return [name for name in names if takes_any or name in keywords]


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


def results_in(returned: Any) -> list[tuple[str | None, Value]]:
    """Each tensor or number in order, with its key if it came straight from a dict. A number becomes a tensor."""
    if isinstance(returned, Mapping):
        found = [(str(key), list(_values(value))) for key, value in returned.items()]
        return [(key if len(values) == 1 else None, value) for key, values in found for value in values]
    return [(None, value) for value in _values(returned)]


def _values(returned: Any) -> Iterator[Value]:
    if isinstance(returned, torch.Tensor | Output):
        yield returned
    elif isinstance(returned, int | float) and not isinstance(returned, bool):
        yield torch.tensor(returned, dtype=torch.float32 if isinstance(returned, float) else torch.int64)
    elif isinstance(returned, tuple | list | Mapping):
        for item in returned.values() if isinstance(returned, Mapping) else returned:
            yield from _values(item)
    elif hasattr(returned, "__array__"):
        yield torch.as_tensor(returned)
    elif returned is not None:
        # A dataclass of results, say. A handle to a compiled kernel holds no tensor, and so is no result.
        names = [*getattr(returned, "__dict__", ()), *getattr(returned, "__slots__", ())]
        yield from (value for name in names if isinstance(value := getattr(returned, name, None), torch.Tensor))

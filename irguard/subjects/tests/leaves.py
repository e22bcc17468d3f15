"""The tensors and numbers inside a function's arguments and results. It runs none of the project's code."""

import contextlib
import hashlib
import inspect
import itertools
from collections.abc import Iterable, Iterator
from enum import Enum
from types import BuiltinFunctionType, FrameType, FunctionType, MemberDescriptorType, ModuleType, NoneType
from typing import Any

import numpy as np
import torch
from torch.autograd.function import FunctionCtx

from irguard import frontends
from irguard.card.recording import unobserved

_NUMBERS = (bool, int, float, complex)
_NAMED = (FunctionType, BuiltinFunctionType, type)
_PLAIN = (*_NUMBERS, *_NAMED, np.number, str, Enum, NoneType, torch.dtype)
_MODULE_TABLES = ("._parameters", "._buffers", "._modules")
_MOST_OBJECTS = 256
"""That are searched in one value. A tensor beyond them is known by its origin or its age."""


def arguments_of(frame: FrameType) -> dict[str, Any]:
    """In the order of the signature. Under a decorator's `*args, **kwargs`, that of the function which it calls."""
    names, rest, keywords, values = inspect.getargvalues(frame)
    more, named = values.get(rest or ""), values.get(keywords or "")
    given = {name: values.get(name) for name in names}
    if type(more) is tuple:
        given |= {f"{rest}[{place}]": value for place, value in enumerate(more)}
    if type(named) is not dict or not named:
        return given
    inner = (inspect.unwrap(it) for name in frame.f_code.co_freevars if type(it := values.get(name)) is FunctionType)
    order = [name for function in inner if type(function) is FunctionType for name in function.__code__.co_varnames]
    # A keyword may have the name of a parameter that is only positional.
    keys = {name: f"{keywords}[{name!r}]" if name in given else name for name in [*order, *sorted(named)]}
    return given | {key: named[name] for name, key in keys.items() if name in named}


def leaves(value: Any, *, with_numbers: bool = False) -> Iterator[tuple[str, Any]]:
    """Each tensor and array, with its path, such as `.weight` or `[0]`."""
    for path, each in _walk(value, (*_NUMBERS, np.number) if with_numbers else ()):
        yield path, each
        if (gradient := _gradient(each)) is not None:
            yield f"{path}.grad", gradient


def plain_values(value: Any) -> Iterator[tuple[str, str]]:
    """Each number, string, function or the like, as text that is the same in every run."""
    for path, each in _walk(value, _PLAIN):
        kind = type(each)
        if issubclass(kind, np.ndarray):
            yield path, f"an array with the hash {hashlib.sha256(each.tobytes()).hexdigest()[:16]}"
        elif issubclass(kind, _NAMED):
            yield path, each.__qualname__
        elif issubclass(kind, Enum):
            yield path, each._name_
        elif not issubclass(kind, torch.Tensor):
            base: Any = next(it for it in (*_NUMBERS, str, kind) if issubclass(kind, it))
            yield path, base.__repr__(each)


def _walk(value: Any, kinds: tuple[type, ...]) -> Iterator[tuple[str, Any]]:
    """Each tensor and array, and each value of these kinds."""
    waiting, seen = [("", value)], set()
    for path, each in waiting:
        kind = type(each)
        if issubclass(kind, (torch.Tensor, np.ndarray, *kinds)):
            yield path, each
        elif each is not None and kind not in _NUMBERS and id(each) not in seen and len(waiting) < _MOST_OBJECTS:
            seen.add(id(each))
            members = itertools.islice(_members(each, with_numbers=bool(kinds)), _MOST_OBJECTS)
            table = next((name for name in _MODULE_TABLES if path.endswith(name)), None)
            for step, member in members:
                waiting.append((f"{path.removesuffix(table)}.{step[2:-2]}" if table else path + step, member))


def _gradient(value: Any) -> torch.Tensor | None:
    if type(value) not in (torch.Tensor, torch.nn.Parameter):
        return None
    with unobserved():
        return value.grad if value.is_leaf else None


def _members(value: Any, with_numbers: bool) -> Iterable[tuple[str, Any]]:
    kind = type(value)
    if issubclass(kind, dict):
        # Another kind of key may hold an address.
        items = enumerate(dict.items(value))
        return ((f"[{key!r}]" if type(key) is str else f"[#{place}]", member) for place, (key, member) in items)
    for sequence in (tuple, list):
        if issubclass(kind, sequence):
            first = list(itertools.islice(sequence.__iter__(value), 8))
            if not with_numbers and len(first) == 8 and all(type(member) in _NUMBERS for member in first):
                return ()
            return ((f"[{place}]", member) for place, member in enumerate(sequence.__iter__(value)))
    if issubclass(kind, type | ModuleType | str) or str(kind.__module__).partition(".")[0] in frontends.PACKAGES:
        return ()
    attributes = dict(_attributes(value))
    if issubclass(kind, FunctionCtx):  # only its own function reads it, so the names are no interface
        kept = (member for member in attributes.values() if issubclass(type(member), torch.Tensor | tuple | list))
        return ((f".#{place}", member) for place, member in enumerate(kept))
    return ((f".{name}", member) for name, member in attributes.items())


def _attributes(value: Any) -> Iterator[tuple[str, Any]]:
    with contextlib.suppress(AttributeError):
        yield from object.__getattribute__(value, "__dict__").items()
    for kind in type(value).__mro__:
        if "__slots__" in vars(kind):
            for name, slot in vars(kind).items():
                if type(slot) is MemberDescriptorType:
                    with contextlib.suppress(AttributeError):
                        yield name, slot.__get__(value)

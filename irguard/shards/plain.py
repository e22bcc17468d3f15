"""Values as JSON's types, with no path of this checkout in them. Reading follows the annotations, and runs no code."""

import dataclasses
import functools
import os
import re
import sysconfig
import types
import typing
from collections.abc import Callable, Mapping
from enum import Enum
from pathlib import Path
from typing import Any, Literal, TypeVar, cast

T = TypeVar("T")
_fields_of: Callable[[Any], dict[str, Any]] = functools.cache(typing.get_type_hints)


class Places:
    """The folders that lie elsewhere on another machine. In plain data, a name stands for each."""

    def __init__(self, root: str | Path, packages: str = sysconfig.get_path("purelib")) -> None:
        self.folders = (os.fspath(root), packages)
        # The packages come first, as they may be inside the project.
        names = {"<site-packages>/": os.path.join(packages, ""), "<project>/": os.path.join(root, "")}
        self._by_name = {name: folder for name, folder in names.items() if folder != "/"}

    def named(self, text: str) -> str:
        for name, folder in self._by_name.items():
            if folder in text:
                text = re.sub(rf"(?<![\w.>-]){re.escape(folder)}", name, text)
        return text

    def resolved(self, text: str) -> str:
        for name, folder in self._by_name.items():
            text = text.replace(name, folder)
        return text


def to_plain(value: Any, places: Places) -> Any:
    """A mapping becomes a list of pairs, since its keys need not be strings."""
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, str | Path):
        return places.named(value if isinstance(value, str) else os.path.join(value, ""))
    if dataclasses.is_dataclass(value):
        return {field.name: to_plain(getattr(value, field.name), places) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return [to_plain(pair, places) for pair in value.items()]
    if isinstance(value, tuple | list | set | frozenset):
        return [to_plain(each, places) for each in value]
    return value


def from_plain(kind: type[T], data: Any, places: Places) -> T:
    """Raises `ValueError` unless the data has exactly that type's shape."""
    return cast(T, _read(kind, data, places))


def moved(value: T, source: Places, target: Places) -> T:
    return value if source.folders == target.folders else from_plain(type(value), to_plain(value, source), target)


def _read(hint: Any, data: Any, places: Places) -> Any:
    origin, args = typing.get_origin(hint), typing.get_args(hint)
    if origin in (types.UnionType, typing.Union):
        (wanted,) = (arg for arg in args if arg is not types.NoneType)
        return None if data is None else _read(wanted, data, places)
    if origin is Literal and data in args:
        return data
    if origin is not None and isinstance(data, list):
        if origin in (dict, Mapping):
            return dict(_each(args, pair, places) for pair in data)
        if origin is tuple and args[-1] is not ...:
            return _each(args, data, places)
        if origin in (tuple, list, set, frozenset):
            return origin(_read(args[0], each, places) for each in data)
    elif origin is None:
        if dataclasses.is_dataclass(hint) and isinstance(data, dict) and data.keys() == _fields_of(hint).keys():
            fields = {name: _read(each, data[name], places) for name, each in _fields_of(hint).items()}
            return cast(Any, hint)(**fields)
        if issubclass(hint, Enum):
            return hint(data)
        if issubclass(hint, tuple):
            return hint(*_each(tuple(_fields_of(hint).values()), data, places))
        if hint in (str, Path) and isinstance(data, str):
            return hint(places.resolved(data))
        if hint in (bool, int, float) and type(data) in (hint, int if hint is float else hint):
            return data
    raise ValueError(f"{data!r:.60} is no {getattr(hint, '__name__', hint)}")


def _each(hints: tuple[Any, ...], data: Any, places: Places) -> Any:
    if not isinstance(data, list) or len(data) != len(hints):
        raise ValueError(f"{data!r:.60} is no list of {len(hints)} values")
    return tuple(_read(hint, each, places) for hint, each in zip(hints, data, strict=True))

"""Finds the handler of an instruction by its name."""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import cache
from typing import Generic, TypeVar

Handler = TypeVar("Handler")

INLINE_ASM = "asm"
"""The name under which inline assembly is looked up."""

_TYPE_SUFFIX = re.compile(r"\.(?:v\d+)?(?:i\d+|b?f\d+|p\d+)$")


class Registry(Generic[Handler]):
    def __init__(self) -> None:
        self.handlers: dict[str, Handler] = {}
        self.stem = cache(self._stem)

    def register(self, *names: str) -> Callable[[Handler], Handler]:
        """A decorator. A name needs no type suffixes (`.v2f32`), and may be a glob with `*`."""

        def add(handler: Handler) -> Handler:
            if taken := self.handlers.keys() & names:
                raise ValueError(f"{min(taken)} already has a handler")
            self.handlers.update(dict.fromkeys(names, handler))
            return handler

        return add

    def lookup(self, name: str) -> Handler | None:
        return self.handlers.get(self.stem(name))

    def _stem(self, name: str) -> str:
        """The name as it was registered: with fewer type suffixes, or else the longest glob that matches."""
        stem = name
        while stem not in self.handlers and (suffix := _TYPE_SUFFIX.search(stem)):
            stem = stem[: suffix.start()]
        if stem in self.handlers:
            return stem
        return max((glob for glob in self.handlers if "*" in glob and fnmatchcase(name, glob)), key=len, default=name)

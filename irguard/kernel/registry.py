"""Which function decodes which instruction."""

import importlib
import pkgutil
import re
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import translate
from functools import cache
from typing import TYPE_CHECKING

from irguard.kernel import instructions

if TYPE_CHECKING:
    from irguard.kernel.builder import Builder
    from irguard.kernel.operations import Value

Handler = Callable[["Builder"], "Value | None"]

INLINE_ASM = "asm"
"""The name under which inline assembly is looked up."""

_TYPE_SUFFIX = re.compile(r"\.(?:v\d+)?(?:i\d+|b?f\d+|p\d+)$")


@dataclass(frozen=True)
class Registration:
    name: str
    handler: Handler

    @property
    def family(self) -> str:
        return self.handler.__module__.removeprefix(instructions.__name__ + ".")


_entries: dict[str, Registration] = {}


def instruction(*names: str) -> Callable[[Handler], Handler]:
    """Register a handler for opcodes or callees. A name needs no type suffixes (`.v2f32`), and may be a glob."""

    def register(handler: Handler) -> Handler:
        for name in names:
            if name in _entries:
                raise ValueError(f"{name} is already handled in {_entries[name].family}")
            _entries[name] = Registration(name, handler)
        return handler

    return register


@cache
def entries() -> dict[str, Registration]:
    """Everything that is supported, by name."""
    for module in pkgutil.walk_packages(instructions.__path__, instructions.__name__ + "."):
        importlib.import_module(module.name)
    return _entries


@cache
def lookup(name: str) -> Registration | None:
    """The entry with this very name, less any type suffixes, or else the longest glob that matches."""
    known, stem = entries(), name
    while stem not in known and (suffix := _TYPE_SUFFIX.search(stem)):
        stem = stem[: suffix.start()]
    if stem in known:
        return known[stem]
    globs = [glob for glob in known if "*" in glob and re.match(translate(glob), name)]
    return known[max(globs, key=len)] if globs else None

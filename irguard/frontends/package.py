"""Looks up a compiler's names when they are needed, since the parent process must not import a compiler."""

import functools
import importlib
from dataclasses import dataclass
from typing import Any


class UnsupportedRelease(Exception):
    pass


@dataclass(frozen=True)
class CompilerPackage:
    name: str
    title: str
    tested_releases: str

    def release(self) -> str:
        return str(getattr(importlib.import_module(self.name), "__version__", "of unknown version"))

    def folder(self) -> str:
        return str(importlib.import_module(self.name).__path__[0])

    def unsupported(self, fact: str) -> UnsupportedRelease:
        tested = f"irguard is tested with {self.title} {self.tested_releases}"
        return UnsupportedRelease(f"{self.title} {self.release()} {fact}; {tested}")

    def lacks(self, what: str) -> UnsupportedRelease:
        return self.unsupported(f"has no {what}, which irguard needs")

    def internal(self, module: str, name: str = "") -> Any:
        """The object `name` (dots allowed) of one of the package's modules, or that module itself."""
        module = f"{self.name}.{module}"
        try:
            return functools.reduce(getattr, filter(None, name.split(".")), importlib.import_module(module))
        except (ModuleNotFoundError, AttributeError) as error:
            raise self.lacks(f"`{module}.{name}`" if name else f"`{module}`") from error

"""Looks up Triton's names, which the parent process must be able to import this package without."""

import functools
import importlib
import mmap
import re
from pathlib import Path
from typing import Any

from irguard.model import Compiler

OLDEST = (3, 6)
TESTED_RELEASES = "3.6.0 and 3.9.0"


class UnknownTriton(Exception):
    def __init__(self, fact: str) -> None:
        super().__init__(f"Triton {release()} {fact}; irguard is tested with Triton {TESTED_RELEASES}")


def internal(module: str, name: str = "") -> Any:
    """The object `name` (dots allowed) of `triton.<module>`, or that module itself."""
    try:
        return functools.reduce(getattr, filter(None, name.split(".")), importlib.import_module(f"triton.{module}"))
    except (ModuleNotFoundError, AttributeError) as error:
        raise UnknownTriton(f"has no `{f'triton.{module}.{name}'.rstrip('.')}`, which irguard needs") from error


def release() -> str:
    return str(getattr(importlib.import_module("triton"), "__version__", "of unknown version"))


def is_supported() -> bool:
    return tuple(map(int, re.findall(r"\d+", release())[:2])) >= OLDEST


def folder() -> Path:
    return Path(importlib.import_module("triton").__path__[0])


def native_libraries() -> list[Path]:
    """What decides the machine code, beside the modules that Python imports."""
    patterns = ("backends/*/lib/*.so", "backends/*/lib/*.bc", "backends/nvidia/bin/ptxas*")
    return sorted(path for pattern in patterns for path in folder().glob(pattern))


@functools.cache
def probe() -> Compiler:
    """The versions of the Triton that this process imports. Its LLVM shows only as a string in its library."""
    path = internal("_C.libtriton").__file__
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as library:
        start = library.find(b"LLVM version ")
        while start >= 0 and not (found := re.match(rb"LLVM version (\d[\w.]*)", library[start : start + 64])):
            start = library.find(b"LLVM version ", start + 1)
    return Compiler("Triton", release(), llvm=found[1].decode() if start >= 0 and found else "unknown")

"""Looks up Triton's private names, its release and its libraries."""

import functools
import mmap
import re
from pathlib import Path

from irguard.frontends.package import CompilerPackage
from irguard.model import Compiler

TRITON = CompilerPackage("triton", "Triton", tested_releases="3.6.0 and 3.9.0")
internal = TRITON.internal
_OLDEST = (3, 6)


def is_supported() -> bool:
    return _series() >= _OLDEST


def is_3_6() -> bool:
    """Its launcher checks more than later ones, and its autotuner times more."""
    return _series() == (3, 6)


def _series() -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", TRITON.release())[:2]))


def native_libraries() -> list[Path]:
    """What decides the machine code, beside the modules that Python imports."""
    patterns = ("backends/*/lib/*.so", "backends/*/lib/*.bc", "backends/nvidia/bin/ptxas*")
    return sorted(path for pattern in patterns for path in Path(TRITON.folder()).glob(pattern))


@functools.cache
def identify() -> Compiler:
    """The versions of the Triton that this process imports. Its LLVM shows only as a string in its library."""
    path = internal("_C.libtriton").__file__
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as library:
        start = library.find(b"LLVM version ")
        while start >= 0 and not (found := re.match(rb"LLVM version (\d[\w.]*)", library[start : start + 64])):
            start = library.find(b"LLVM version ", start + 1)
    return Compiler(TRITON.title, TRITON.release(), llvm=found[1].decode() if start >= 0 and found else "unknown")

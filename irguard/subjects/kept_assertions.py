"""Keeps the `assert` statements that PYTHONOPTIMIZE, or `python -O`, would strip from a script or a test's helpers."""

import contextlib
import functools
import runpy
import sys
from collections.abc import Iterator
from importlib.machinery import SourceFileLoader
from types import CodeType

from irguard.card.patching import patched
from irguard.frontends.session import changed_environment


@contextlib.contextmanager
def keeping_assertions() -> Iterator[None]:
    """In all code that is imported or run meanwhile, and in subprocesses."""
    if not sys.flags.optimize:
        yield
        return
    unoptimized = functools.partial(compile, dont_inherit=True, optimize=0)

    def get_code(loader: SourceFileLoader, name: str) -> CodeType:
        """It reads and writes no .pyc, since Python files those under its own level of optimization."""
        path = loader.get_filename(name)
        return unoptimized(loader.get_data(path), path, "exec")

    with (
        patched(SourceFileLoader, get_code=get_code),
        patched(runpy, compile=unoptimized),
        changed_environment(["PYTHONOPTIMIZE"]),
    ):
        yield

"""Looks up FlyDSL's private names, and says which one has moved when a release lacks it."""

import contextlib
import functools
import importlib
import os
import re
from pathlib import Path
from typing import Any

from irguard.model import Compiler

TESTED_RELEASES = "0.3.0, 0.4.2 and 0.5.0"
_IMPORTED_LATE = (
    "_mlir.dialects.rocdl",
    "_mlir.dialects.builtin",
    "compiler._aot",
    "expr.ktrace",
    "expr.ktrace_common",
)


class InternalsMoved(Exception):
    def __init__(self, what: str) -> None:
        super().__init__(
            f"FlyDSL {_release()} has no {what}, which irguard needs; irguard is tested with FlyDSL {TESTED_RELEASES}"
        )


def internal(module: str, name: str = "") -> Any:
    """The object `name` (dots allowed) of `flydsl.<module>`, or that module itself."""
    full_name = f"flydsl.{module}.{name}".rstrip(".")
    importlib.import_module("flydsl")
    try:
        found = importlib.import_module(f"flydsl.{module}")
        for part in filter(None, name.split(".")):
            found = getattr(found, part)
    except (ModuleNotFoundError, AttributeError) as error:
        raise InternalsMoved(f"`{full_name}`") from error
    return found


def replace(module: str, name: str, substitute: Any) -> None:
    """Put `substitute` in the place of an internal that must exist."""
    internal(module, name)
    owner, _, attribute = name.rpartition(".")
    setattr(internal(module, owner), attribute, substitute)


def import_for_any_architecture() -> None:
    """Import FlyDSL before the architecture is known, which is sound only while its import does not ask."""
    environ: Any = type(os.environ)
    get, asked = environ.__getitem__, set()

    def noting(self: Any, name: str) -> Any:
        asked.add(name)
        return get(self, name)

    environ.__getitem__ = noting
    try:
        for module in ("compiler", "expr", "_mlir.execution_engine", "_mlir._mlir_libs._mlirDialectsLLVM"):
            internal(module)
        # FlyDSL imports these at its first compile, if it has them, and each fork would pay for that.
        for module in _IMPORTED_LATE:
            with contextlib.suppress(InternalsMoved):
                internal(module)
    finally:
        environ.__getitem__ = get
    if asked & {"ARCH", "FLYDSL_GPU_ARCH"}:
        raise InternalsMoved("import that is the same for every architecture")


def native_libraries() -> list[Path]:
    return sorted(Path(internal("_mlir._mlir_libs").__file__).parent.glob("*.so*"))


@functools.cache
def probe() -> Compiler:
    """The versions of the FlyDSL that this process imports. Its LLVM shows only in a library's name."""
    for library in native_libraries():
        if match := re.fullmatch(r"libFlyPythonCAPI\.so\.(\d.*)", library.name):
            return Compiler("FlyDSL", _release(), llvm=match[1])
    raise InternalsMoved("`libFlyPythonCAPI.so.<LLVM version>`")


def _release() -> str:
    return str(getattr(importlib.import_module("flydsl"), "__version__", "of unknown version"))

"""Looks up FlyDSL's private names, and says which one has moved when a release lacks it."""

import contextlib
import functools
import os
import re
from pathlib import Path
from typing import Any

from irguard.frontends.package import CompilerPackage, UnsupportedRelease
from irguard.model import Compiler

FLYDSL = CompilerPackage("flydsl", "FlyDSL", tested_releases="0.3.0, 0.4.2 and 0.5.0")
internal = FLYDSL.internal
_IMPORTED_LATE = (
    "_mlir.dialects.rocdl",
    "_mlir.dialects.builtin",
    "compiler._aot",
    "expr.ktrace",
    "expr.ktrace_common",
)


def owner_and_name(module: str, name: str) -> tuple[Any, str]:
    """What `setattr` needs to replace an internal, which must exist."""
    internal(module, name)
    owner, _, attribute = name.rpartition(".")
    return internal(module, owner), attribute


def replace(module: str, name: str, substitute: Any) -> None:
    setattr(*owner_and_name(module, name), substitute)


def import_for_any_architecture() -> None:
    """Import FlyDSL before the architecture is known, which is sound only if its import reads no such variable."""
    environ: Any = type(os.environ)
    get, read = environ.__getitem__, set()

    def get_and_record(self: Any, name: str) -> Any:
        read.add(name)
        return get(self, name)

    environ.__getitem__ = get_and_record
    try:
        for module in ("compiler", "expr", "_mlir.execution_engine", "_mlir._mlir_libs._mlirDialectsLLVM"):
            internal(module)
        # FlyDSL imports these at its first compile, if it has them, and each fork would pay for that.
        for module in _IMPORTED_LATE:
            with contextlib.suppress(UnsupportedRelease):
                internal(module)
    finally:
        environ.__getitem__ = get
    if read & {"ARCH", "FLYDSL_GPU_ARCH"}:
        raise FLYDSL.lacks("import that is the same for every architecture")


def native_libraries() -> list[Path]:
    return sorted(Path(internal("_mlir._mlir_libs").__file__).parent.glob("*.so*"))


@functools.cache
def identify() -> Compiler:
    """The versions of the FlyDSL that this process imports. Its LLVM shows only in a library's name."""
    for library in native_libraries():
        if match := re.fullmatch(r"libFlyPythonCAPI\.so\.(\d.*)", library.name):
            return Compiler(FLYDSL.title, FLYDSL.release(), llvm=match[1])
    raise FLYDSL.lacks("`libFlyPythonCAPI.so.<LLVM version>`")

"""The compilers. This is the only package that imports one."""

import functools
import pkgutil
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from irguard.frontends.protocol import Frontend


@dataclass(frozen=True)
class FrontendKind:
    """What the parent process must know of a front end without loading it."""

    implementation: str
    variables: str
    """A pattern for the environment variables that steer it. Workers never see them, so they cannot move a hash."""
    errors: tuple[str, ...]
    """Names of its exceptions that give a source line only if the program is traced again with line tables."""
    thread_bug: str = ""
    """What breaks in the compiler itself when threads trace at once."""


KINDS = {
    "flydsl": FrontendKind(
        "irguard.frontends.flydsl.frontend:FlyDsl",
        variables="FLYDSL_.*|ARCH|COMPILE_ONLY|HSA_OVERRIDE_GFX_VERSION",
        errors=("DSLCompileError", "MLIRError"),
        thread_bug="FlyDSL's own thread bug (it keeps the kernel being traced in a class global)",
    ),
}
"""By the name of the compiler's package."""


@functools.cache
def named(name: str) -> "Frontend":
    return cast("Frontend", pkgutil.resolve_name(KINDS[name].implementation)())


def in_use() -> list["Frontend"]:
    return [named(name) for name in KINDS]

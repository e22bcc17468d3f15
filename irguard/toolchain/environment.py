"""The environment variables that steer FlyDSL: the user's are hidden, so that they cannot move a hash."""

import contextlib
import os
from collections.abc import Iterator, Mapping

# Listing `os.environ` counts as reading all of it for the result cache, so the names are taken once, before any
# of a worker's reads are recorded.
_INHERITED = tuple(os.environ)


def is_flydsl_variable(name: str) -> bool:
    return name.startswith("FLYDSL_") or name in ("ARCH", "COMPILE_ONLY", "HSA_OVERRIDE_GFX_VERSION")


def without_flydsl_variables(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environment.items() if not is_flydsl_variable(name)}


@contextlib.contextmanager
def compiling_for(arch: str) -> Iterator[None]:
    # Without both names FlyDSL silently takes gfx942.
    forced = {"ARCH": arch, "FLYDSL_GPU_ARCH": arch, "FLYDSL_RUNTIME_ENABLE_CACHE": "0"}
    names = {*filter(is_flydsl_variable, _INHERITED), *forced, "COMPILE_ONLY"}
    hidden = {name: os.environ.pop(name) for name in names if name in os.environ}
    os.environ.update(forced)
    try:
        yield
    finally:
        for name in forced:
            os.environ.pop(name, None)
        os.environ.update(hidden)

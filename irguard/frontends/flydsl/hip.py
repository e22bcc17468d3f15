"""Sees the errors of FlyDSL's HIP runtime, which itself only prints them and carries on."""

import contextlib
import ctypes
import functools
from collections.abc import Iterator

from irguard.frontends.flydsl.internals import internal


@contextlib.contextmanager
def raising_errors() -> Iterator[None]:
    """Raises RuntimeError if a HIP call of this thread fails meanwhile."""
    hip = _runtime()
    hip.hipGetLastError()
    yield
    if status := hip.hipGetLastError():
        raise RuntimeError(f"HIP refused to load or launch a kernel: {hip.hipGetErrorName(status).decode()}")


@functools.cache
def _runtime() -> ctypes.CDLL:
    # Symbols are found through FlyDSL's library, so they are those of the very HIP that it uses.
    library = ctypes.CDLL(internal("compiler.jit_executor", "_resolve_runtime_libs")()[0])
    library.hipGetErrorName.restype = ctypes.c_char_p
    return library

"""What FlyDSL needs of ROCm, and the errors of its HIP runtime, which itself only prints them and carries on."""

import contextlib
import ctypes
import functools
from collections.abc import Iterator

from irguard.frontends.flydsl import mlir
from irguard.frontends.flydsl.internals import internal


@contextlib.contextmanager
def raising_errors() -> Iterator[None]:
    """Raises RuntimeError if a HIP call of this thread fails inside this block."""
    hip = _runtime()
    hip.hipGetLastError()
    yield
    if status := hip.hipGetLastError():
        raise RuntimeError(f"HIP refused to load or launch a kernel: {hip.hipGetErrorName(status).decode()}")


def lacks(arch: str) -> list[str]:
    """Loads HIP and links an empty code object, as FlyDSL would."""
    found = []
    try:
        _runtime()
    except OSError as error:
        found.append(f"FlyDSL cannot load HIP ({error}); install ROCm 7, or put its lib/ on LD_LIBRARY_PATH")
    with mlir.new_context():
        empty = mlir.parse(f'gpu.module @empty [#rocdl.target<chip = "{arch}">] {{}}')
        try:
            mlir.run_pass(empty, "gpu-module-to-binary")
        except internal("_mlir.ir", "MLIRError"):
            found.append(f"FlyDSL cannot link {arch} code; set ROCM_PATH to a ROCm 7 that has llvm/bin/ld.lld")
    return found


@functools.cache
def _runtime() -> ctypes.CDLL:
    # Symbols are found through FlyDSL's library, so they are those of the very HIP that it uses.
    library = ctypes.CDLL(internal("compiler.jit_executor", "_resolve_runtime_libs")()[0])
    library.hipGetErrorName.restype = ctypes.c_char_p
    return library

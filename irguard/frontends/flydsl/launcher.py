"""Runs FlyDSL's real host launcher with no HIP, and collects the launches that it makes."""

import ctypes
import functools
import re
import threading
from typing import Any

from irguard.frontends.flydsl import mlir
from irguard.frontends.flydsl.internals import internal
from irguard.frontends.protocol import packed
from irguard.model import Call, Dim3, Launch, Unsupported

_HOST_MODULE = """module attributes {{gpu.container_module}} {{
  gpu.binary @kernels [#gpu.object<#rocdl.target, "none">]
{launcher}
}}"""

_current = threading.local()
_pointer, _size = ctypes.c_void_p, ctypes.c_int64
_AFTER_SIZES = (ctypes.c_int32, _pointer, ctypes.POINTER(_pointer), _pointer)


def launches_of(call: Call) -> tuple[Launch, ...]:
    _, entry = _engine(call.program.launcher, call.program.name)
    _current.program, _current.launches, _current.error = call.program, [], None
    with packed(call.args) as pointers:
        entry(pointers)
    if _current.error is not None:
        raise _current.error
    return tuple(_current.launches)


def _get_function(module: int, name: int) -> int:
    # The name is a constant of the engine, so its address serves as the function's handle.
    return name


def _create_stream() -> None:
    """For a launch with no stream MLIR makes one and waits for it, which the null stream stands for."""


def _launch_kernel(name: bytes, *rest: Any) -> None:
    _collect(name, None, rest)


def _launch_cluster(name: bytes, *rest: Any) -> None:
    _collect(name, rest[:3], rest[3:])


def _collect(name: bytes, cluster: Dim3 | None, rest: Any) -> None:
    grid, block, (dynamic_lds, stream, pointers, _) = rest[:3], rest[3:6], rest[6:]
    try:
        sizes = _current.program.payload.kernel_parameter_sizes[name.decode()]
        args = tuple(ctypes.string_at(pointers[index], size) for index, size in enumerate(sizes))
        launch = Launch(_current.program, name.decode(), grid, block, dynamic_lds, args, stream or 0, cluster)
        _current.launches.append(launch)
    except BaseException as error:  # ctypes would swallow it
        _current.error = error


# Loading and unloading also happen when an engine is destroyed, which may be after Python has gone.
_harmless_c_function = ctypes.CDLL(None).getpid
_RUNTIME = {
    "mgpuModuleLoad": _harmless_c_function,
    "mgpuModuleLoadJIT": _harmless_c_function,
    "mgpuModuleUnload": _harmless_c_function,
    "mgpuModuleGetFunction": ctypes.CFUNCTYPE(_pointer, _pointer, _pointer)(_get_function),
    "mgpuLaunchKernel": ctypes.CFUNCTYPE(None, ctypes.c_char_p, *[_size] * 6, *_AFTER_SIZES)(_launch_kernel),
    "mgpuLaunchClusterKernel": ctypes.CFUNCTYPE(None, ctypes.c_char_p, *[_size] * 9, *_AFTER_SIZES)(_launch_cluster),
    "mgpuStreamCreate": ctypes.CFUNCTYPE(_pointer)(_create_stream),
    "mgpuStreamSynchronize": _harmless_c_function,
    "mgpuStreamDestroy": _harmless_c_function,
}


@functools.lru_cache(maxsize=32)
def _engine(launcher: str, name: str) -> tuple[Any, Any]:
    # An unbound symbol would abort the process.
    if call := re.search(r"llvm\.call @(mgpu\w+)", launcher):
        raise Unsupported(call[1], reason="a host launcher may only launch kernels")
    with mlir.new_context():
        module = mlir.parse(_HOST_MODULE.format(launcher=launcher))
        engine = internal("_mlir.execution_engine", "ExecutionEngine")(module, opt_level=0)
    for symbol, function in _RUNTIME.items():
        engine.raw_register_runtime(symbol, ctypes.cast(function, _pointer))
    engine.initialize()
    return engine, ctypes.CFUNCTYPE(None, _pointer)(engine.raw_lookup(name))

"""Launches Triton's own code object on a real card, with the very bytes that are hashed and emulated."""

import ctypes
import functools
import importlib
from ctypes import byref, c_char_p, c_void_p
from typing import Any

from irguard.frontends.protocol import packed
from irguard.frontends.triton.extraction import CompiledCode
from irguard.frontends.triton.internals import internal
from irguard.model import Launch, Program, Unsupported, target_for

_MAX_DYNAMIC_SHARED_BYTES = 8  # from cuda.h


def launch(launch: Launch, stream: int) -> None:
    """Raises RuntimeError if the driver refuses."""
    code: CompiledCode = launch.program.payload
    if code.refusal:
        raise Unsupported(code.refusal, reason=f"`{launch.kernel}` is hashed, but irguard cannot launch it on a card")
    runtime = _runtime(target_for(launch.program.arch).is_nvidia)
    runtime.make_current()
    function = _function(runtime, launch.program)
    with packed(launch.args) as pointers:
        sizes = (*launch.grid, *launch.block, launch.dynamic_lds)
        runtime.call(runtime.launcher, function, *sizes, c_void_p(stream), pointers, None)


class _HipRuntime:
    """The calls that Triton's own driver makes. CUDA's have the same parameters."""

    prefix, launcher = "hip", "ModuleLaunchKernel"

    def __init__(self) -> None:
        self._library = ctypes.CDLL(internal("backends.amd.driver", "_get_path_to_hip_runtime_dylib")())
        self._library.hipGetErrorString.restype = c_char_p

    def call(self, name: str, *args: Any) -> None:
        if status := getattr(self._library, self.prefix + name)(*args):
            raise RuntimeError(f"{self.prefix}{name}: {self._describe(status).decode()}")

    def make_current(self) -> None:
        """Make this thread ready to launch."""

    def allow_lds(self, function: c_void_p, size: int) -> None:
        pass

    def _describe(self, status: int) -> bytes:
        return bytes(self._library.hipGetErrorString(status))


class _CudaDriver(_HipRuntime):
    prefix, launcher = "cu", "LaunchKernel"

    def __init__(self) -> None:
        self._library = ctypes.CDLL("libcuda.so.1")
        device, self._context = ctypes.c_int(), c_void_p()
        self.call("DeviceGet", byref(device), importlib.import_module("torch").cuda.current_device())
        self.call("DevicePrimaryCtxRetain", byref(self._context), device)

    def make_current(self) -> None:
        self.call("CtxSetCurrent", self._context)

    def allow_lds(self, function: c_void_p, size: int) -> None:
        self.call("FuncSetAttribute", function, _MAX_DYNAMIC_SHARED_BYTES, size)

    def _describe(self, status: int) -> bytes:
        text = c_char_p()
        self._library.cuGetErrorString(status, byref(text))
        return text.value or b"error %d" % status


@functools.cache
def _runtime(is_nvidia: bool) -> _HipRuntime:
    return _CudaDriver() if is_nvidia else _HipRuntime()


@functools.cache
def _function(runtime: _HipRuntime, program: Program) -> c_void_p:
    module, function = c_void_p(), c_void_p()
    runtime.call("ModuleLoadData", byref(module), program.payload.binary)
    runtime.call("ModuleGetFunction", byref(function), module, program.name.encode())
    runtime.allow_lds(function, program.payload.shared)
    return function

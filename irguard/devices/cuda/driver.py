"""The few calls of NVIDIA's driver that load and launch PTX, in the context that torch uses."""

import ctypes
from collections.abc import Sequence
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from typing import Any

from irguard.frontends.protocol import packed
from irguard.model import Dim3

# From cuda.h.
_CAPABILITY_MAJOR, _CAPABILITY_MINOR, _MAX_SHARED_BYTES = 75, 76, 97
_STATIC_SHARED_BYTES, _LOCAL_BYTES, _MAX_DYNAMIC_SHARED_BYTES = 1, 3, 8
_ERROR_LOG, _ERROR_LOG_BYTES = 5, 6
_STACK_LIMIT = 0


class Driver:
    """A call that fails raises RuntimeError, as torch's do."""

    def __init__(self, ordinal: int) -> None:
        self._library = ctypes.CDLL("libcuda.so.1")
        self._call("cuInit", 0)
        device = self._get(c_int, "cuDeviceGet", ordinal)
        self._context = c_void_p(self._get(c_void_p, "cuDevicePrimaryCtxRetain", device))
        major, minor, self._shared_bytes = (
            self._get(c_int, "cuDeviceGetAttribute", attribute, device)
            for attribute in (_CAPABILITY_MAJOR, _CAPABILITY_MINOR, _MAX_SHARED_BYTES)
        )
        self.capability = major * 10 + minor

    def load(self, ptx: str) -> c_void_p:
        log = ctypes.create_string_buffer(4096)
        options = (c_int * 2)(_ERROR_LOG, _ERROR_LOG_BYTES)
        values = (c_void_p * 2)(ctypes.addressof(log), len(log))
        self._enter()
        try:
            return c_void_p(self._get(c_void_p, "cuModuleLoadDataEx", ptx.encode(), 2, options, values))
        except RuntimeError as error:
            raise RuntimeError(f"{error}: {' '.join(log.value.decode().split())}") from None

    def function(self, module: c_void_p, name: str) -> c_void_p:
        """A kernel that can be launched without waiting for those that are running, which may be polling for it."""
        function = c_void_p(self._get(c_void_p, "cuModuleGetFunction", module, name.encode()))
        self._call("cuFuncSetAttribute", function, _MAX_DYNAMIC_SHARED_BYTES, self.shared_bytes_left(function))
        stack = self._get(c_int, "cuFuncGetAttribute", _LOCAL_BYTES, function)
        if stack > self._get(c_size_t, "cuCtxGetLimit", _STACK_LIMIT):
            self._call("cuCtxSetLimit", _STACK_LIMIT, c_size_t(stack))
        return function

    def shared_bytes_left(self, function: c_void_p) -> int:
        return self._shared_bytes - self._get(c_int, "cuFuncGetAttribute", _STATIC_SHARED_BYTES, function)

    def address_of(self, module: c_void_p, variable: str) -> int:
        return self._get(c_uint64, "cuModuleGetGlobal_v2", None, module, variable.encode())

    def take(self, address: int) -> int:
        """Read a word of device memory, and leave it zero."""
        self._enter()
        if word := self._get(c_int, "cuMemcpyDtoH_v2", c_uint64(address), c_size_t(4)):
            self._call("cuMemsetD32_v2", c_uint64(address), 0, c_size_t(1))
        return word

    def launch(
        self, function: c_void_p, grid: Dim3, block: Dim3, shared_bytes: int, args: Sequence[bytes], stream: int
    ) -> None:
        self._enter()
        with packed(args) as pointers:
            self._call("cuLaunchKernel", function, *grid, *block, shared_bytes, c_void_p(stream), pointers, None)

    def _enter(self) -> None:
        # A wrapper may launch from a thread that has never used the GPU.
        self._call("cuCtxSetCurrent", self._context)

    def _get(self, type: Any, name: str, *args: Any) -> int:
        result = type()
        self._call(name, byref(result), *args)
        return int(result.value)

    def _call(self, name: str, *args: Any) -> None:
        if status := getattr(self._library, name)(*args):
            text = c_char_p()
            self._library.cuGetErrorString(status, byref(text))
            raise RuntimeError(f"{name}: {(text.value or b'error %d' % status).decode()}")

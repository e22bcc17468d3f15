"""Compiles IR with comgr and launches it with HIP, both through ctypes. It needs neither torch nor a C compiler."""

import ctypes
import functools
import re
import struct
from ctypes import byref, c_size_t, c_uint64, c_void_p
from typing import Any

import builder
import numpy as np

_SOURCE, _EXECUTABLE, _LLVM_IR = 1, 8, 4
_TO_BITCODE, _TO_RELOCATABLE, _TO_EXECUTABLE = 2, 4, 7
_TO_DEVICE, _TO_HOST = 1, 2
_library = functools.cache(ctypes.CDLL)


def _comgr(name: str, *args: Any) -> None:
    if status := getattr(_library("libamd_comgr.so"), f"amd_comgr_{name}")(*args):
        raise RuntimeError(f"amd_comgr_{name} gave the status {status}")


def _hip(name: str, *args: Any) -> None:
    if status := getattr(_library("libamdhip64.so"), name)(*args):
        raise RuntimeError(f"{name} gave the error {status}")


def _new(name: str, *args: Any) -> c_uint64:
    _comgr(name, *args, byref(handle := c_uint64()))
    return handle


def _architecture() -> bytes:
    _hip("hipGetDevicePropertiesR0600", properties := ctypes.create_string_buffer(4096), 0)
    return re.findall(rb"gfx[0-9a-f]+", properties.raw[256:])[0]


def _compile(llvm_ir: str) -> bytes:
    source, members, info = _new("create_data", _SOURCE), _new("create_data_set"), _new("create_action_info")
    _comgr("set_data", source, c_size_t(len(llvm_ir)), llvm_ir.encode())
    _comgr("set_data_name", source, b"kernel.ll")
    _comgr("data_set_add", members, source)
    _comgr("action_info_set_isa_name", info, b"amdgcn-amd-amdhsa--" + _architecture())
    _comgr("action_info_set_language", info, _LLVM_IR)
    _comgr("action_info_set_option_list", info, (ctypes.c_char_p * 1)(b"-O3"), c_size_t(1))
    for action in (_TO_BITCODE, _TO_RELOCATABLE, _TO_EXECUTABLE):
        _comgr("do_action", action, info, members, results := _new("create_data_set"))
        members = results
    executable = _new("action_data_get_data", members, _EXECUTABLE, c_size_t(0))
    _comgr("get_data", executable, byref(size := c_size_t()), None)
    _comgr("get_data", executable, byref(size), code := ctypes.create_string_buffer(size.value))
    return code.raw


@functools.cache
def _kernel(width: int) -> c_void_p:
    _hip("hipModuleLoadData", byref(module := c_void_p()), _compile(builder.build(width)))
    _hip("hipModuleGetFunction", byref(function := c_void_p()), module, builder.KERNEL.encode())
    return function


def _upload(array: np.ndarray) -> c_void_p:
    _hip("hipMalloc", byref(address := c_void_p()), c_size_t(array.nbytes))
    _hip("hipMemcpy", address, c_void_p(array.ctypes.data), c_size_t(array.nbytes), _TO_DEVICE)
    return address


def decay_step(x: np.ndarray, state: np.ndarray, decay: float) -> np.ndarray:
    """Updates `state`, and gives the sum of each of its rows."""
    assert x.shape == state.shape and x.dtype == state.dtype == np.float32 and len(x) > 0
    assert x.flags.c_contiguous and state.flags.c_contiguous
    (rows, width), out = x.shape, np.zeros(len(x), np.float32)
    kernel, buffers = _kernel(width), [_upload(array) for array in (x, state, out)]
    packed = ctypes.create_string_buffer(struct.pack("3Pf", *(buffer.value for buffer in buffers), decay), 28)
    size = c_size_t(len(packed))
    extra = (c_void_p * 5)(1, ctypes.addressof(packed), 2, ctypes.addressof(size), 3)
    _hip("hipModuleLaunchKernel", kernel, rows, 1, 1, builder.WAVE_SIZE, 1, 1, 0, None, None, extra)
    for array, buffer in ((state, buffers[1]), (out, buffers[2])):
        _hip("hipMemcpy", c_void_p(array.ctypes.data), buffer, c_size_t(array.nbytes), _TO_HOST)
    for buffer in buffers:
        _hip("hipFree", buffer)
    return out

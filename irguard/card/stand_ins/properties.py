"""HIP's questions about the card, and its errors. Offsets and numbers are hip_runtime_api.h's, from ROCm 6 on."""

import ctypes
import struct

import torch

from irguard.card.stand_ins.exports import HipStatus, Refused, constant, exported, put, thread
from irguard.card.virtual_cuda import ROCM
from irguard.findings import NeedsHip
from irguard.frontends import session
from irguard.model import Target, target_for

_PROPERTIES_BYTES = 1472
_UNSUPPORTED = 0
_KILOHERTZ = 2_000_000


def _facts(target: Target) -> list[tuple[int | None, str, tuple[int, ...], int | bytes]]:
    """Each one's offset and format in `hipDeviceProp_t`, its numbers as a `hipDeviceAttribute_t`, and its value."""
    major, minor = target.capability
    registers = 4 * target.unit.vgprs * target.wave_size
    return [
        (0, "255s", (), target.card.encode()),
        (288, "Q", (), target.memory_gib << 30),
        (296, "Q", (74,), target.lds_bytes),
        (304, "i", (71,), registers),
        (308, "i", (87,), target.wave_size),
        (312, "Q", (58,), 2**31 - 1),
        (320, "i", (56,), 1024),
        *((324 + 4 * axis, "i", (26 + axis,), 1024) for axis in range(3)),
        *((336 + 4 * axis, "i", (29 + axis,), most) for axis, most in enumerate((2**31 - 1, 65535, 65535))),
        (348, "i", (5,), _KILOHERTZ),
        (352, "Q", (83,), 2**31 - 1),
        (360, "i", (23,), major),
        (364, "i", (61,), minor),
        (388, "i", (63, 10015), target.compute_units),
        (396, "i", (16,), _UNSUPPORTED),
        (400, "i", (3,), 1),
        (404, "i", (6,), 0),
        (576, "i", (8,), 1),
        *((584 + 4 * place, "i", (67 + place,), 0) for place in range(3)),
        (604, "i", (85,), 1),
        (608, "i", (60,), _KILOHERTZ),
        (612, "i", (59,), 8192),
        (616, "i", (19,), 4 << 20),
        (624, "i", (57,), 2048),
        (640, "Q", (76,), target.unit.lds_bytes),
        (648, "i", (72,), registers),
        (652, "i", (24,), 1),
        (688, "i", (10,), 1),
        (696, "Q", (75,), target.lds_bytes),
        (744, "i", (88,), 1),
        (1160, "255s", (), target.full_name.encode()),
        (1416, "Q", (10002,), target.unit.lds_bytes),
        (1424, "i", (10000,), _KILOHERTZ),
        (None, "i", (10017,), 100_000),
    ]


def _card(device: int = 0) -> Target:
    if device:
        raise Refused(HipStatus.InvalidDevice)
    return target_for(session.current().arch)


@exported("pi", "hipGetDevicePropertiesR0600")
def get_properties(result: int, device: int) -> None:
    properties = bytearray(_PROPERTIES_BYTES)
    for offset, format, _, value in _facts(_card(device)):
        if offset is not None:
            struct.pack_into(f"<{format}", properties, offset, value)
    ctypes.memmove(result, bytes(properties), len(properties))


@exported("pii", "hipDeviceGetAttribute")
def get_attribute(result: int, attribute: int, device: int) -> None:
    values = [value for _, _, numbers, value in _facts(_card(device)) if attribute in numbers]
    if not values:
        raise NeedsHip(f"hipDeviceGetAttribute of the attribute {attribute}, which irguard's stand-in lacks")
    put(result, values[0], ctypes.c_int)


@exported("pii", "hipDeviceGetName")
def get_name(result: int, size: int, device: int) -> None:
    name = _card(device).card.encode()[: size - 1] + b"\0"
    ctypes.memmove(result, name, len(name))


@exported("ppi", "hipDeviceComputeCapability")
def get_capability(major: int, minor: int, device: int) -> None:
    for result, number in zip((major, minor), _card(device).capability, strict=True):
        put(result, number, ctypes.c_int)


@exported("pi", "hipDeviceTotalMem")
def get_total_memory(result: int, device: int) -> None:
    put(result, _card(device).memory_gib << 30)


@exported("pp", "hipMemGetInfo")
def get_free_memory(free: int, total: int) -> None:
    for result, size in zip((free, total), torch.cuda.mem_get_info(), strict=True):
        put(result, size)


@exported("p", "hipGetDeviceCount")
def count_devices(result: int) -> None:
    put(result, 1, ctypes.c_int)


@exported("p", "hipGetDevice", "hipCtxGetDevice")
def get_current_device(result: int) -> None:
    put(result, 0, ctypes.c_int)


@exported("pi", "hipDeviceGet")
def get_device(result: int, device: int) -> None:
    _card(device)
    put(result, 0, ctypes.c_int)


@exported("i", "hipSetDevice")
def set_device(device: int) -> None:
    _card(device)


@exported("p", "hipCtxGetCurrent", "hipDevicePrimaryCtxRetain", "hipCtxCreate")
def get_context(result: int) -> None:
    put(result, constant("context"))


@exported("p", "hipRuntimeGetVersion", "hipDriverGetVersion", needs_card=False)
def get_version(result: int) -> None:
    major, minor, patch = map(int, ROCM.split("."))
    put(result, major * 10_000_000 + minor * 100_000 + patch, ctypes.c_int)


@exported("", "hipInit", "hipSetDeviceFlags", "hipCtxSetCurrent", "hipCtxDestroy", "hipDevicePrimaryCtxRelease")
@exported("", "hipFuncSetAttribute", "hipFuncSetCacheConfig", "hipFuncSetSharedMemConfig", "hipDeviceSetCacheConfig")
@exported("", "hipDeviceSetLimit", "hipThreadExchangeStreamCaptureMode", "hipModuleUnload", "hipMemAdvise")
@exported("", "hipMemPrefetchAsync")
def accept() -> None:
    """None of these changes a result."""


@exported("", "hipGetLastError", "hipExtGetLastError", needs_card=False)
def take_last_error() -> int:
    status, thread.last_error = thread.last_error, 0
    return status


@exported("", "hipPeekAtLastError", needs_card=False)
def get_last_error() -> int:
    return thread.last_error


@exported("i", "hipGetErrorName", "hipGetErrorString", needs_card=False)
def error_name(status: int) -> int:
    known = {each.value: f"hipError{each.name}" for each in HipStatus}
    return constant(known.get(status, "hipErrorUnknown") if status else "hipSuccess")


@exported("ip", "hipDrvGetErrorName", "hipDrvGetErrorString", needs_card=False)
def put_error_name(status: int, result: int) -> None:
    put(result, error_name(status))

"""Python functions as the C functions of the stand-in library, and what becomes of their exceptions."""

import ctypes
import functools
import threading
from collections.abc import Callable
from enum import IntEnum
from typing import Any, TypeVar

from irguard.card import hip, recording
from irguard.findings import Finding, Kind, LaunchError, NeedsHip
from irguard.frontends import session, swallowed

Function = TypeVar("Function", bound=Callable[..., Any])


class CDim3(ctypes.Structure):
    _fields_ = (("x", ctypes.c_uint), ("y", ctypes.c_uint), ("z", ctypes.c_uint))


class HipStatus(IntEnum):
    """The names are HIP's, without `hipError`."""

    InvalidValue = 1
    OutOfMemory = 2
    InvalidSymbol = 13
    InvalidDeviceFunction = 98
    NoDevice = 100
    InvalidDevice = 101
    InvalidHandle = 400
    NotFound = 500
    NotReady = 600
    NotSupported = 801
    Unknown = 999


class Refused(Exception):
    """The call returns this status, as the real one would."""

    def __init__(self, status: int) -> None:
        self.status = status


class _ThreadState(threading.local):
    last_error = 0


thread = _ThreadState()
functions: dict[str, Any] = {}
"""The C callbacks, by name."""
_TYPES = {"p": ctypes.c_uint64, "i": ctypes.c_int, "u": ctypes.c_uint, "s": ctypes.c_char_p, "d": CDim3}


def exported(parameters: str, *names: str, needs_card: bool = True) -> Callable[[Function], Function]:
    """A letter for each parameter: `p`ointer or size, `i`nt, `u`nsigned, `s`tring or `d`im3.

    The function returns None for success. A call may have more parameters than these, which are then not read.
    """

    def register(function: Function) -> Function:
        prototype = ctypes.CFUNCTYPE(ctypes.c_int64, *(_TYPES[letter] for letter in parameters))
        functions.update(dict.fromkeys(names, prototype(functools.partial(_call, function, needs_card))))
        return function

    return register


@functools.cache
def lacking(name: str) -> Any:
    def refuse() -> None:
        raise NeedsHip(f"{name}, which irguard's stand-in lacks")

    return ctypes.CFUNCTYPE(ctypes.c_int64)(functools.partial(_call, refuse, True))


def put(address: int, value: Any, type: Any = ctypes.c_uint64) -> None:
    """Write a result where the caller wants it."""
    if not address:
        raise Refused(HipStatus.InvalidValue)
    type.from_address(address).value = value


def word(address: int, index: int = 0) -> int:
    return ctypes.c_uint64.from_address(address + 8 * index).value


def strings(address: int, count: int) -> list[str]:
    return [ctypes.string_at(word(address, index)).decode(errors="replace") for index in range(count)]


@functools.cache
def constant(text: str) -> int:
    """The address of a C string that is never freed."""
    _constants.append(ctypes.create_string_buffer(text.encode()))
    return ctypes.addressof(_constants[-1])


_constants: list[Any] = []


def _call(function: Callable[..., int | None], needs_card: bool, *args: Any) -> int:
    """What stops irguard is no error of HIP's: C code often exits at one, and as often ignores it."""
    try:
        if needs_card and session.active is None:
            raise Refused(HipStatus.NoDevice)
        return function(*args) or 0
    except Refused as refusal:
        thread.last_error = refusal.status
        return refusal.status
    except BaseException as error:
        _log(error)
        hip.keep(error)
        return 0


def _log(error: BaseException) -> None:
    """Now, since the code may catch it, or never reach a place where it can be raised."""
    if (
        (recorder := recording.current()) is None
        or not isinstance(error, Exception)
        or recorder.device.has_logged(error)
    ):
        return
    if isinstance(error, NeedsHip):
        recorder.device.note_lack(str(error))
    elif isinstance(error, LaunchError):
        recorder.device.report_fault(error)
    else:
        file, line = swallowed.calling_line() or (None, None)
        finding = getattr(error, "irguard_finding", None) or Finding(
            Kind.ERROR, f"{type(error).__name__}: {error}", file, line
        )
        recorder.device.report_fault(LaunchError(finding))

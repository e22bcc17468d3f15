"""hiprtc, which compiles HIP C++ from a string."""

import ctypes
import itertools
from dataclasses import dataclass, field

from irguard.card.stand_ins import failures
from irguard.card.stand_ins.exports import Refused, constant, exported, put, strings
from irguard.card.virtual_cuda import ROCM
from irguard.findings import CompileError
from irguard.frontends import session
from irguard.frontends.modules import flags as command_line
from irguard.frontends.modules import hip

_STATUSES = {0: "HIPRTC_SUCCESS", 3: "HIPRTC_ERROR_INVALID_INPUT", 4: "HIPRTC_ERROR_INVALID_PROGRAM"}
_STATUSES |= {6: "HIPRTC_ERROR_COMPILATION", 10: "HIPRTC_ERROR_NAME_EXPRESSION_NOT_VALID"}
_INVALID_PROGRAM, _COMPILATION, _INVALID_NAME = 4, 6, 10


@dataclass
class _Source:
    text: str
    name: str
    headers: dict[str, str]
    symbols: dict[str, str] = field(default_factory=dict)
    """By the expression that names each. They are empty until it is compiled."""
    code: bytes = b""
    log: bytes = b""


_sources: dict[int, _Source] = {}
_handles = itertools.count(0x100, 0x100)


@exported("pssipp", "hiprtcCreateProgram")
def create(result: int, text: bytes, name: bytes | None, count: int, headers: int, names: int) -> None:
    includes = dict(zip(strings(names, count), strings(headers, count), strict=True))
    put(result, handle := next(_handles))
    _sources[handle] = _Source(text.decode(errors="replace"), (name or b"source.hip").decode(), includes)


@exported("p", "hiprtcDestroyProgram", needs_card=False)
def destroy(pointer: int) -> None:
    _sources.pop(ctypes.c_uint64.from_address(pointer).value, None)


@exported("ps", "hiprtcAddNameExpression")
def add_name(handle: int, expression: bytes) -> None:
    _source(handle).symbols[expression.decode()] = ""


@exported("pip", "hiprtcCompileProgram")
def compile_program(handle: int, count: int, options: int) -> None:
    source, flags = _source(handle), command_line.grouped(strings(options, count))
    arch = next(iter(command_line.architectures(flags)), session.current().arch)
    text = source.text + hip.naming([f"&{expression.removeprefix('&')}" for expression in source.symbols])
    try:
        image = hip.compile_text(text, source.name, source.headers, flags, arch)
    except CompileError as error:
        source.log = f"{error}\0".encode()
        failures.note(source.name, error)
        raise Refused(_COMPILATION) from error
    failures.note(source.name, None)
    source.symbols = {it: hip.symbol_named(image.texts[arch], place) for place, it in enumerate(source.symbols)}
    source.code = bytes(image)


@exported("psp", "hiprtcGetLoweredName")
def get_symbol(handle: int, expression: bytes, result: int) -> None:
    if not (symbol := _source(handle).symbols.get(expression.decode())):
        raise Refused(_INVALID_NAME)
    put(result, constant(symbol))


def _export_result(name: str, attribute: str) -> None:
    def copy(handle: int, buffer: int) -> None:
        data = getattr(_source(handle), attribute)
        ctypes.memmove(buffer, data, len(data))

    exported("pp", f"hiprtcGet{name}")(copy)
    exported("pp", f"hiprtcGet{name}Size")(lambda handle, result: put(result, len(getattr(_source(handle), attribute))))


_export_result("Code", "code")
_export_result("ProgramLog", "log")


@exported("pp", "hiprtcVersion", needs_card=False)
def get_version(*results: int) -> None:
    for result, number in zip(results, ROCM.split("."), strict=False):
        put(result, int(number), ctypes.c_int)


@exported("i", "hiprtcGetErrorString", needs_card=False)
def status_name(status: int) -> int:
    return constant(_STATUSES.get(status, "HIPRTC_ERROR_INTERNAL_ERROR"))


def _source(handle: int) -> _Source:
    if handle not in _sources:
        raise Refused(_INVALID_PROGRAM)
    return _sources[handle]

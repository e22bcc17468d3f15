"""comgr, from its release 3 on. The first action makes an image of the source, and the later ones pass that on."""

import ctypes
import itertools
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from irguard.card.stand_ins import failures
from irguard.card.stand_ins.exports import Function, Refused, constant, exported, put, strings
from irguard.findings import CompileError, NeedsHip
from irguard.frontends.modules import flags as command_line
from irguard.frontends.modules import hip, llvm, plain
from irguard.frontends.modules.images import ANY_ARCH, Image
from irguard.model import TARGETS

_ERROR, _INVALID_ARGUMENT = 1, 2
_SOURCE, _INCLUDE, _LOG, _BITCODE, _RELOCATABLE, _EXECUTABLE = 1, 2, 5, 6, 7, 8
_HIP, _LLVM_IR = 3, 4
_ACTIONS = {
    2: (_SOURCE, _BITCODE),
    3: (_BITCODE, _BITCODE),
    4: (_BITCODE, _RELOCATABLE),
    6: (_RELOCATABLE, _RELOCATABLE),
    7: (_RELOCATABLE, _EXECUTABLE),
    12: (_SOURCE, _BITCODE),
    13: (_SOURCE, _RELOCATABLE),
    14: (_SOURCE, _EXECUTABLE),
}
"""The kinds of data that each takes and gives."""


@dataclass
class _Data:
    kind: int
    contents: bytes = b""
    name: str = ""


@dataclass
class _ActionInfo:
    isa: str = ""
    language: int = 0
    options: list[str] = field(default_factory=list)


_objects: dict[int, Any] = {}
_handles = itertools.count(1)


def _new(result: int, value: object) -> None:
    put(result, handle := next(_handles))
    _objects[handle] = value


def _get(handle: int, kind: type) -> Any:
    if not isinstance(found := _objects.get(handle), kind):
        raise Refused(_INVALID_ARGUMENT)
    return found


def _comgr(parameters: str, *names: str) -> Callable[[Function], Function]:
    return exported(parameters, *(f"amd_comgr_{name}" for name in names), needs_card=False)


def _export_plain_calls() -> None:
    calls: dict[tuple[str, ...], Any] = {
        ("p", "create_data_set"): lambda result: _new(result, []),
        ("p", "create_action_info"): lambda result: _new(result, _ActionInfo()),
        ("ip", "create_data"): lambda kind, result: _new(result, _Data(kind)),
        ("ppp", "set_data"): lambda it, size, at: setattr(_get(it, _Data), "contents", ctypes.string_at(at, size)),
        ("ps", "set_data_name"): lambda it, name: setattr(_get(it, _Data), "name", (name or b"").decode()),
        ("pp", "get_data_kind"): lambda it, result: put(result, _get(it, _Data).kind, ctypes.c_int),
        ("pp", "data_set_add"): lambda members, it: _get(members, list).append(_get(it, _Data)),
        ("pip", "action_data_count"): lambda members, kind, result: put(result, len(_of_kind(members, kind))),
        ("ps", "action_info_set_isa_name"): lambda it, isa: setattr(
            _get(it, _ActionInfo), "isa", (isa or b"").decode()
        ),
        ("pi", "action_info_set_language"): lambda it, number: setattr(_get(it, _ActionInfo), "language", number),
        ("ppp", "action_info_set_option_list"): lambda it, at, n: setattr(
            _get(it, _ActionInfo), "options", strings(at, n)
        ),
        ("", "action_info_set_logging", "action_info_set_device_lib_linking"): lambda: None,
        ("p", "get_isa_count"): lambda result: put(result, len(TARGETS)),
        ("pp", "get_isa_name"): lambda at, result: put(result, constant(f"amdgcn-amd-amdhsa--{list(TARGETS)[at]}")),
        ("ip", "status_string"): lambda it, result: put(
            result, constant(("SUCCESS", "ERROR", "INVALID_ARGUMENT")[it % 3])
        ),
    }
    for (parameters, *names), function in calls.items():
        _comgr(parameters, *names)(function)


_export_plain_calls()


@_comgr("p", "release_data", "destroy_data_set", "destroy_action_info")
def release(handle: int) -> None:
    """A set holds its members themselves, and not their handles."""
    _objects.pop(handle, None)


@_comgr("pp", "get_version")
def get_version(major: int, minor: int) -> None:
    put(major, 3)
    put(minor, 0)


@exported("ppp", "LLVMGetVersion", needs_card=False)
def get_llvm_version(*results: int) -> None:
    """Builders ask comgr this, to learn which IR it takes."""
    for result, part in zip(results, [*llvm.version().split("."), "0", "0"], strict=False):
        if result:
            put(result, int("".join(itertools.takewhile(str.isdigit, part)) or 0), ctypes.c_uint)


@_comgr("pipp", "action_data_get_data")
def get_member(members: int, kind: int, index: int, result: int) -> None:
    if index >= len(found := _of_kind(members, kind)):
        raise Refused(_INVALID_ARGUMENT)
    _new(result, found[index])


@_comgr("ppp", "get_data")
def get_contents(handle: int, size: int, buffer: int) -> None:
    _give(_get(handle, _Data).contents, size, buffer)


@_comgr("ppp", "get_data_name")
def get_name(handle: int, size: int, buffer: int) -> None:
    _give(_get(handle, _Data).name.encode() + b"\0", size, buffer)


@_comgr("ippp", "do_action")
def do_action(action: int, info: int, inputs: int, outputs: int) -> None:
    if action not in _ACTIONS:
        raise NeedsHip(f"comgr's action {action}, which irguard's stand-in lacks")
    (taken, given), settings, results = _ACTIONS[action], _get(info, _ActionInfo), _get(outputs, list)
    members = _of_kind(inputs, taken)
    if len(members) > 1 and action in (3, 6, 7):
        raise NeedsHip("comgr's linking of several modules, which irguard's stand-in lacks")
    name = ", ".join(member.name for member in members) or "a source"
    try:
        images = [_image(member, settings, _of_kind(inputs, _INCLUDE)) for member in members]
    except CompileError as error:
        results.append(_Data(_LOG, str(error).encode(), "comgr.log"))
        print(f"comgr: {error}", file=sys.stderr)  # few callers read the log
        failures.note(name, error)
        raise Refused(_ERROR) from error
    failures.note(name, None)
    results += [_Data(given, bytes(image), member.name) for image, member in zip(images, members, strict=True)]
    results.append(_Data(_LOG, b"", "comgr.log"))


def _image(member: _Data, settings: _ActionInfo, includes: list[_Data]) -> Image:
    flags = command_line.grouped(settings.options)
    arch = settings.isa.rpartition("--")[2].partition(":")[0]
    text = member.contents.rstrip(b"\0").decode(errors="replace")
    if image := Image.of(member.contents):
        return replace(image, flags=command_line.after(image.flags, flags))
    if member.kind == _SOURCE and settings.language == _HIP:
        headers = {each.name: each.contents.decode(errors="replace") for each in includes}
        return hip.compile_text(text, member.name, headers, flags, arch)
    is_ir = settings.language == _LLVM_IR if member.kind == _SOURCE else member.kind == _BITCODE
    if not is_ir or member.contents.startswith((b"BC\xc0\xde", b"\x7fELF")):
        raise NeedsHip("comgr for something other than LLVM IR as text or HIP C++")
    image = plain.compile_text(text, command_line.for_optimiser(flags))
    return replace(image, texts={arch or ANY_ARCH: image.texts[ANY_ARCH]})


def _of_kind(members: int, kind: int) -> list[_Data]:
    return [member for member in _get(members, list) if member.kind == kind]


def _give(data: bytes, size: int, buffer: int) -> None:
    """With no buffer, the caller asks for the size."""
    if buffer:
        ctypes.memmove(buffer, data, min(len(data), ctypes.c_size_t.from_address(size).value))
    else:
        put(size, len(data))

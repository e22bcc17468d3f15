"""A kernel's parameters: what each was specialised for, and its bytes in a launch."""

import ctypes
import functools
import operator
import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from irguard.frontends import session, swallowed
from irguard.frontends.triton.internals import is_3_6
from irguard.frontends.tuning import as_text
from irguard.ir import tensor_map
from irguard.model import Finding, Kind

_FLOATS: dict[str, Callable[[float], bytes]] = {
    "fp16": lambda value: struct.pack("<e", value),
    "bf16": lambda value: bytes(ctypes.c_float(value))[2:],  # Triton's launchers truncate too
    "fp32": lambda value: bytes(ctypes.c_float(value)),
    "f32": lambda value: bytes(ctypes.c_float(value)),
    "fp64": lambda value: bytes(ctypes.c_double(value)),
}
_LONGEST_CONSTANT = 60


@dataclass(frozen=True)
class KernelParameter:
    """One argument, or one member of a tuple of arguments."""

    name: str
    path: tuple[int, ...]
    type: str
    """As Triton spells it: `*bf16`, `i32`, `constexpr`."""
    facts: tuple[str, ...]
    """What the compiler assumed of it. Of a constant, its value."""

    @property
    def is_constant(self) -> bool:
        return self.type == "constexpr"

    @property
    def is_descriptor(self) -> bool:
        return self.type.startswith("tensordesc")

    @property
    def assumed(self) -> str:
        return ", ".join(self.facts if self.is_constant else (self.type, *self.facts))


def parameters_of(source: Any, is_amd: bool) -> list[KernelParameter]:
    """`source` is Triton's `ASTSource`, or its `IRSource`, which has only a signature."""
    constants, attributes = getattr(source, "constants", {}), getattr(source, "attrs", {})

    def flattened(name: str, path: tuple[int, ...], type: Any) -> Iterator[KernelParameter]:
        if isinstance(type, tuple):
            for index, member in enumerate(type):
                yield from flattened(f"{name}[{index}]", (*path, index), member)
        elif type == "constexpr":
            yield KernelParameter(name, path, type, (_constant(constants.get(path)),))
        else:
            yield KernelParameter(name, path, type, tuple(_facts(type, dict(attributes.get(path, ())), is_amd)))

    signature = enumerate(source.signature.items())
    return [each for index, (name, type) in signature for each in flattened(str(name), (index,), type)]


def _facts(type: str, attributes: dict[str, int], is_amd: bool) -> Iterator[str]:
    divisor = attributes.get("tt.divisibility")
    if type.startswith("*"):
        yield f"aligned to {divisor}" if divisor else "unaligned"
        if is_amd:
            yield "in storage under 2 GiB" if "tt.pointer_range" in attributes else "in any storage"
    elif divisor:
        yield f"divisible by {divisor}"


def _constant(value: Any) -> str:
    text = as_text(value)
    return text if len(text) <= _LONGEST_CONSTANT else f"{text[:_LONGEST_CONSTANT]}..."


def pack(parameters: Sequence[KernelParameter], args: Sequence[Any], in_hardware: bool) -> Iterator[bytes]:
    """`in_hardware` says that the kernel takes each tensor descriptor as the card's own structure."""
    for parameter in parameters:
        if not parameter.is_constant:
            value = functools.reduce(operator.getitem, parameter.path, args)
            members = _descriptor(value, in_hardware) if parameter.is_descriptor else [(parameter.type, value)]
            yield from (pointer(it, parameter.name) if type[0] == "*" else _scalar(type, it) for type, it in members)


def tensor_maps(
    parameters: Sequence[KernelParameter], args: Sequence[Any], layouts: Sequence[Mapping[str, Any]]
) -> Iterator[tuple[int, bytes]]:
    """Each descriptor's place in what `pack` gives, and its tensor map. `layouts` is Triton's `tensordesc_meta`."""
    place, remaining = 0, iter(layouts)
    for parameter in parameters:
        if parameter.is_descriptor:
            descriptor = functools.reduce(operator.getitem, parameter.path, args)
            yield place, _tensor_map(descriptor, next(remaining))
            place += len(_descriptor(descriptor, in_hardware=True))
        elif not parameter.is_constant:
            place += 1


def _tensor_map(descriptor: Any, layout: Mapping[str, Any]) -> bytes:
    """All of it but the tensor's address, which comes first."""
    fields, rank = np.zeros((), tensor_map.LAYOUT), len(descriptor.shape)
    fields["global_stride"][: rank - 1] = [stride * layout["elem_size"] for stride in descriptor.strides[-2::-1]]
    fields["global_dim"][:rank] = descriptor.shape[::-1]
    fields["box_dim"][: len(layout["block_size"])] = layout["block_size"][::-1]
    fields["element_stride"], fields["rank"], fields["swizzle_mode"] = 1, rank - 1, layout["swizzle"]
    fields["elemtype"] = tensor_map.TF32 if getattr(descriptor, "round_f32_to_tf32", False) else layout["elem_type"]
    fields["fill_mode"] = descriptor.padding == "nan"
    return fields.tobytes()[8:]


def _descriptor(descriptor: Any, in_hardware: bool) -> list[tuple[str, Any]]:
    members: list[tuple[str, Any]] = [("*", descriptor.base)]  # in hardware, this stands for the structure
    if not in_hardware:
        members += [("i64", size) for size in (*descriptor.shape, *descriptor.strides)]
        members.append(("i1", descriptor.padding == "nan"))
        if hasattr(descriptor, "round_f32_to_tf32"):
            members.append(("i1", descriptor.round_f32_to_tf32))
    return members + [("i32", size) for size in descriptor.shape] + [("i64", size) for size in descriptor.strides]


def pointer(value: Any, name: str) -> bytes:
    """The errors are those of Triton's launcher, which takes any integer on trust."""
    if value is None or isinstance(value, int):
        return _scalar("u64", value or 0)
    if not hasattr(value, "data_ptr"):
        raise TypeError(f"Pointer argument must be either uint64 or have data_ptr method, and `{name}` is neither")
    if (address := value.data_ptr()) and not session.current().can_reach(address):
        error = ValueError(f"Pointer argument (at `{name}`) cannot be accessed from Triton (cpu tensor?)")
        message = f"`{name}` is in host memory, which Triton's launcher refuses\nmove it to the card, or pin it"
        file, line = swallowed.calling_line() or (None, None)
        vars(error)["irguard_finding"] = Finding(Kind.ILLEGAL_LAUNCH, message, file, line, fatal=True)
        raise error
    return _scalar("u64", address)


def _scalar(type: str, value: Any) -> bytes:
    if type in _FLOATS:
        return _FLOATS[type](float(value))
    size = max(1, int(type[1:]) // 8)
    if type in ("i16", "i32", "i64") and not -(1 << 8 * size - 1) <= value < 1 << 8 * size - 1 and is_3_6():
        raise OverflowError(f"Triton's launcher cannot pass {value} as an {type}")
    return (operator.index(value) % (1 << 8 * size)).to_bytes(size, "little")

"""A kernel's parameters, and each way of giving them, as the bytes that a launch takes."""

import builtins
import ctypes
import functools
import numbers
import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from irguard.ir import Module, types
from irguard.ir.syntax import NAME, Syntax, float_bits, split
from irguard.ir.types import Type

_C_DATA = (ctypes.Structure, ctypes.Union, ctypes.Array, ctypes._SimpleCData)
_UNION = re.compile(rf'^(?=%"?union\.)(%{NAME}) = type (?!opaque).*', re.M)


@dataclass(frozen=True)
class KernelArgument:
    name: str
    """Empty if the IR gives none."""
    type: Type
    align: int
    filled: Type
    """The same layout, with no padding in its unions."""

    def __str__(self) -> str:
        return str(self.type)

    @property
    def size(self) -> int:
        return types.allocation_size(self.type)

    def from_c(self, data: bytes) -> bytes:
        """With zeros for the padding, which holds whatever was on the stack and would move a hash."""
        if isinstance(self.type, types.Struct | types.Array):
            return bytes(np.frombuffer(data, np.uint8) & _mask(self.filled))
        return data


def kernel_arguments(llvm_ir: str, symbol: str) -> tuple[KernelArgument, ...]:
    kernel, twin = (Module(text).function(symbol) for text in (llvm_ir, _with_filled_unions(llvm_ir)))
    found = []
    for place, (parameter, text) in enumerate(zip(kernel.parameters, split(kernel.parameters_text), strict=True)):
        type = kernel.by_reference.get(place, parameter.type)
        stated = re.search(r" align (\d+)", text) if place in kernel.by_reference else None
        name = "" if parameter.name.isdigit() else re.sub(r"\.coerce\d*$", "", parameter.name)
        filled = twin.by_reference.get(place, twin.parameters[place].type)
        found.append(KernelArgument(name, type, int(stated[1]) if stated else types.alignment_of(type), filled))
    return tuple(found)


def _with_filled_unions(llvm_ir: str) -> str:
    """Clang gives a union the type of one member, whose padding may be another member's data."""
    syntax = Syntax(Module(llvm_ir).named_types)

    def filled(union: re.Match[str]) -> str:
        align = types.alignment_of(type := syntax.typed(union[1])[0])
        return f"{union[1]} = type {{ [{types.allocation_size(type) // align} x <{align} x i8>] }}"

    return _UNION.sub(filled, llvm_ir)


def from_buffer(kernel: str, arguments: Sequence[KernelArgument], buffer: bytes) -> tuple[bytes, ...]:
    """Of a launch that packs them all, each at its own alignment."""
    starts, end = [], 0
    for argument in arguments:
        starts.append(types.round_up(end, argument.align))
        end = starts[-1] + argument.size
    if len(buffer) < end:
        raise TypeError(
            f"{signature(kernel, arguments)} takes {end} bytes of arguments, and the launch gives {len(buffer)}"
        )
    return tuple(it.from_c(buffer[start : start + it.size]) for it, start in zip(arguments, starts, strict=True))


def from_python(
    kernel: str, arguments: Sequence[KernelArgument], values: Sequence[Any], address_of: Callable[[Any], int]
) -> tuple[bytes, ...]:
    """`address_of` takes a tensor, and raises TypeError if the card cannot reach it."""
    if len(values) != len(arguments):
        raise TypeError(f"{signature(kernel, arguments)} takes {len(arguments)} arguments, and got {len(values)}")
    packed = []
    for place, (argument, value) in enumerate(zip(arguments, values, strict=True), 1):
        try:
            packed.append(argument.from_c(_packed(argument.type, value, address_of)))
        except TypeError as error:
            raise TypeError(f"argument {place} of {signature(kernel, arguments)}: {error}") from None
    return tuple(packed)


def signature(kernel: str, arguments: Sequence[KernelArgument]) -> str:
    shown = (f"{'ptr' if isinstance(it.type, types.Pointer) else it.type} {it.name}".strip() for it in arguments)
    return f"`{kernel}({', '.join(shown)})`"


def _packed(type: Type, value: Any, address_of: Callable[[Any], int]) -> bytes:
    size, given = types.allocation_size(type), builtins.type(value).__name__
    if isinstance(value, ctypes._SimpleCData) and not isinstance(type, types.Struct | types.Array | types.Vector):
        return _packed(type, value.value, address_of)
    if isinstance(value, _C_DATA):
        if ctypes.sizeof(value) != size:
            raise TypeError(f"it takes {size} bytes, and {given} has {ctypes.sizeof(value)}")
        return bytes(value)
    if isinstance(type, types.Struct | types.Array) and len(type.fields) == 1:  # as HIP's `__half` is
        return _packed(type.fields[0], value, address_of).ljust(size, b"\0")
    if isinstance(type, types.Pointer):
        if hasattr(value, "data_ptr"):
            value = address_of(value)
        elif value is not None and (isinstance(value, bool) or not isinstance(value, numbers.Integral)):
            raise TypeError(f"it takes a tensor, an address or None, and got {given}")
        return _integer(value or 0, 8 * size, size)
    if isinstance(type, types.Int):
        if not isinstance(value, numbers.Integral | np.bool_):
            raise TypeError(f"it takes an integer, and got {given}")
        return _integer(int(value), type.bits, size)
    if isinstance(type, types.Float):
        if not isinstance(value, numbers.Real):
            raise TypeError(f"it takes a number, and got {given}")
        return float_bits(type, repr(float(value))).to_bytes(size, "little")
    raise TypeError(f"it takes a ctypes.Structure of {size} bytes, and got {given}")


def _integer(value: Any, bits: int, size: int) -> bytes:
    """IR has no signs, so either reading may be meant."""
    if not -(2 ** (bits - 1)) <= (number := operator.index(value)) < 2**bits:
        raise TypeError(f"{number:,} does not fit in {bits} bits")
    return int(number % 2**bits).to_bytes(size, "little")


@functools.cache
def _mask(type: Type) -> Any:
    mask = np.zeros(types.allocation_size(type), np.uint8)
    if isinstance(type, types.Struct | types.Array):
        for member, start in zip(type.fields, types.field_offsets(type), strict=True):
            mask[start : start + types.allocation_size(member)] = _mask(member)
    else:
        mask[: types.store_size(type)] = 0xFF
    return mask

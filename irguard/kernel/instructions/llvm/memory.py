"""Loads, stores and atomics, after LLVM's LangRef."""

from collections.abc import Callable
from functools import partial

import numpy as np

from irguard.ir import types
from irguard.ir.types import Type
from irguard.kernel.arrays import Array, signed, unsigned
from irguard.kernel.builder import Builder, instruction
from irguard.kernel.instructions.llvm.floats import EXTREMES
from irguard.kernel.instructions.llvm.memory_model import after_access, before_access
from irguard.kernel.operations import Moves, Value

_WIDEST_PIECE = 16


def exchange(old: Array, new: Array) -> Array:
    return new


ATOMICS: dict[str, Callable[..., Array]] = {
    "xchg": exchange,
    "add": np.add,
    "sub": np.subtract,
    "and": np.bitwise_and,
    "nand": lambda old, x: ~(old & x),
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "max": lambda old, x: unsigned(np.maximum(signed(old), signed(x))),
    "min": lambda old, x: unsigned(np.minimum(signed(old), signed(x))),
    "umax": np.maximum,
    "umin": np.minimum,
    "fadd": np.add,
    "fsub": np.subtract,
    "fmax": np.fmax,
    "fmin": np.fmin,
    "fmaximum": EXTREMES["maximum"],
    "fminimum": EXTREMES["minimum"],
    "uinc_wrap": lambda old, limit: np.where(old >= limit, 0, old + 1),
    "udec_wrap": lambda old, limit: np.where((old == 0) | (old > limit), limit, old - 1),
    "usub_cond": lambda old, x: np.where(old >= x, old - x, old),
    "usub_sat": lambda old, x: np.where(old >= x, old - x, 0),
}
"""From the old value and the operand to the new value."""


def compare_and_swap(old: Array, expected: Array, new: Array) -> Array:
    return np.where(old == expected, new, old)


def _members(b: Builder, pointer: Value, type: types.Struct | types.Array, align: int) -> list[tuple[Value, int]]:
    """The address and alignment of each member."""
    offsets = types.field_offsets(type)
    return [(b.offset(pointer, b.constant(types.I32, at)), (at | align) & -(at | align)) for at in offsets]


@instruction("load")
def load(b: Builder) -> Value:
    def read(pointer: Value, type: Type, align: int) -> Value:
        if isinstance(type, types.Struct | types.Array):
            members = zip(_members(b, pointer, type, align), type.fields, strict=True)
            return Value(type, members=tuple(read(at, field, aligned) for (at, aligned), field in members))
        return b.load(pointer, type, align=align, sync=sync)

    sync = before_access(b)
    value = read(b.args[0], b.type, b.instruction.align)
    after_access(b, b.args[0])
    return value


@instruction("store")
def store(b: Builder) -> None:
    def write(pointer: Value, value: Value, align: int) -> None:
        if isinstance(value.type, types.Struct | types.Array):
            for (at, aligned), member in zip(_members(b, pointer, value.type, align), value.members or (), strict=True):
                write(at, member, aligned)
        else:
            b.store(pointer, value, align=align, sync=sync)

    sync = before_access(b)
    write(b.args[1], b.args[0], b.instruction.align)
    after_access(b, b.args[1])


def _pieces(b: Builder) -> list[tuple[Value, Type]]:
    """The offset and type of each access that a short `memcpy` or `memset` makes. A long one is in `routines.py`."""
    size, start = b.immediate(2), 0
    pieces: list[tuple[Value, Type]] = []
    while start < size:
        count = min(1 << (size - start).bit_length() - 1, _WIDEST_PIECE)
        pieces.append((b.constant(types.I32, start), types.Vector(types.I8, count) if count > 1 else types.I8))
        start += count
    return pieces


@instruction("llvm.memcpy", "llvm.memcpy.inline", "llvm.memmove")
def copy(b: Builder) -> None:
    read = [(offset, b.load(b.offset(b.args[1], offset), type)) for offset, type in _pieces(b)]
    for offset, value in read:
        b.store(b.offset(b.args[0], offset), value)


@instruction("llvm.memset", "llvm.memset.inline")
def fill(b: Builder) -> None:
    for offset, type in _pieces(b):
        repeated = partial(np.repeat, repeats=types.count_of(type), axis=3)
        b.store(b.offset(b.args[0], offset), b.compute(repeated, b.args[1], type=type, flow=Moves()))


@instruction("atomicrmw")
def read_modify_write(b: Builder) -> Value:
    name = b.instruction.flags[0]
    if name not in ATOMICS:
        b.unsupported(f"the operation {name}")
    old = b.atomic(b.args[0], ATOMICS[name], b.args[1], sync=before_access(b))
    after_access(b, b.args[0])
    return old


@instruction("cmpxchg")
def compare_exchange(b: Builder) -> Value:
    pointer, expected, new = b.args
    old = b.atomic(pointer, compare_and_swap, expected, new, sync=before_access(b))
    after_access(b, pointer)
    return b.struct(old, b.emit("icmp", types.I1, old, expected, flags=("eq",)))

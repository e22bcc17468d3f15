"""Loads, stores, atomics and fences, after LLVM's LangRef and the memory model of AMDGPUUsage.rst."""

from collections.abc import Callable

import numpy as np

from irguard.emulator.arrays import Array, signed, unsigned
from irguard.emulator.builder import Builder
from irguard.emulator.instructions.floats import EXTREMES
from irguard.emulator.operations import COHERENT, PLAIN, Ordering, Sync, Value
from irguard.emulator.registry import instruction
from irguard.ir import types
from irguard.ir.types import Type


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

_ORDERINGS = {
    "unordered": Ordering.RELAXED,
    "monotonic": Ordering.RELAXED,
    "acquire": Ordering.ACQUIRE,
    "release": Ordering.RELEASE,
    "acq_rel": Ordering.BOTH,
    "seq_cst": Ordering.BOTH,
}
_WITHIN_WORKGROUP = ("singlethread", "wavefront", "workgroup")


def compare_and_swap(old: Array, expected: Array, new: Array) -> Array:
    return np.where(old == expected, new, old)


def _sync(b: Builder) -> Sync:
    flags = b.instruction.flags
    ordering = next((_ORDERINGS[flag] for flag in flags if flag in _ORDERINGS), None)
    if ordering is None:
        return COHERENT if "volatile" in flags else PLAIN
    return Sync(ordering, device_wide=not b.instruction.scope.startswith(_WITHIN_WORKGROUP))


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
        return b.load(pointer, type, align=align, sync=_sync(b))

    return read(b.args[0], b.type, b.instruction.align)


@instruction("store")
def store(b: Builder) -> None:
    def write(pointer: Value, value: Value, align: int) -> None:
        if isinstance(value.type, types.Struct | types.Array):
            for (at, aligned), member in zip(_members(b, pointer, value.type, align), value.members or (), strict=True):
                write(at, member, aligned)
        else:
            b.store(pointer, value, align=align, sync=_sync(b))

    write(b.args[1], b.args[0], b.instruction.align)


@instruction("atomicrmw")
def read_modify_write(b: Builder) -> Value:
    name = b.instruction.flags[0]
    if name not in ATOMICS:
        b.unsupported(f"the operation {name}")
    return b.atomic(b.args[0], ATOMICS[name], b.args[1], sync=_sync(b))


@instruction("cmpxchg")
def compare_exchange(b: Builder) -> Value:
    pointer, expected, new = b.args
    old = b.atomic(pointer, compare_and_swap, expected, new, sync=_sync(b))
    return b.struct(old, b.emit("icmp", types.I1, old, expected, flags=("eq",)))


@instruction("fence")
def fence(b: Builder) -> None:
    if not b.instruction.scope.startswith(("singlethread", "wavefront")):
        b.fence(_sync(b))

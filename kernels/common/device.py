"""Device operations that FlyDSL spells differently from release to release, or not at all.

`dsl_loc_tracing` gives an operation its caller's source line, as FlyDSL's own have.
"""

from typing import Any, TypeAlias

import flydsl.expr as fx
from flydsl._mlir.dialects import llvm
from flydsl.expr.meta import dsl_loc_tracing

Value: TypeAlias = Any
"""A scalar, vector or pointer of the kernel being traced."""


def aligned(pointer: Value, alignment: int) -> Value:
    """`pointer`, with the promise that it is a multiple of `alignment` bytes. Adding an offset forgets that."""
    return fx.recast_iter(fx.PointerType.get(pointer.element_type.ir_type, pointer.memspace, alignment), pointer)


def vector_of(count: int, element: Any) -> Any:
    return fx.Vector.make_type(count, element)


@dsl_loc_tracing
def load_underaligned(pointer: Value, count: int, alignment: int) -> Value:
    """For a vector that is not aligned to its size, which `Pointer.load` in FlyDSL 0.3 would claim it to be."""
    vector = vector_of(count, pointer.element_type)
    return fx.Vector(llvm.load(vector, fx.to_llvm_ptr(pointer), alignment=alignment))


@dsl_loc_tracing
def store_underaligned(pointer: Value, vector: Value, alignment: int) -> None:
    llvm.store(vector.ir_value(), fx.to_llvm_ptr(pointer), alignment=alignment)


def butterfly_sum(value: Value, lanes: int, wave_size: int) -> Value:
    """The sum of `value` over each aligned group of `lanes` lanes, in every lane of the group."""
    for step in range(lanes.bit_length() - 1):
        value = value + fx.shuffle_xor(value, 1 << step, wave_size)
    return value


def minimum(left: Value, right: Value) -> Value:
    return (left < right).select(left, right)


def maximum(left: Value, right: Value) -> Value:
    return (left > right).select(left, right)


@dsl_loc_tracing
def load_relaxed(pointer: Value) -> Value:
    """An atomic load that sees what other workgroups of this device have published."""
    element = pointer.element_type
    loaded = llvm.load(
        element.ir_type,
        fx.to_llvm_ptr(pointer),
        alignment=element.width // 8,
        ordering=llvm.AtomicOrdering.monotonic,
        syncscope="agent",
    )
    return element(loaded)


@dsl_loc_tracing
def store_relaxed(pointer: Value, value: Value) -> None:
    llvm.store(
        value.ir_value(),
        fx.to_llvm_ptr(pointer),
        alignment=pointer.element_type.width // 8,
        ordering=llvm.AtomicOrdering.monotonic,
        syncscope="agent",
    )


def _read_modify_write(operation: Any, pointer: Value, value: Value) -> Value:
    return llvm.atomicrmw(
        operation,
        fx.to_llvm_ptr(pointer),
        value.ir_value(),
        llvm.AtomicOrdering.monotonic,
        syncscope="agent",
        alignment=max(4, pointer.element_type.width // 8),
    )


@dsl_loc_tracing
def atomic_add(pointer: Value, value: Value) -> Value:
    """A relaxed, device-wide integer add. Returns the old value."""
    return pointer.element_type(_read_modify_write(llvm.AtomicBinOp.add, pointer, value))


@dsl_loc_tracing
def atomic_exchange(pointer: Value, value: Value) -> Value:
    return pointer.element_type(_read_modify_write(llvm.AtomicBinOp.xchg, pointer, value))


@dsl_loc_tracing
def atomic_add_floats(pointer: Value, values: Value) -> None:
    """Adds a vector a dword at a time: one f32, or a packed pair of 16-bit floats."""
    per_dword = 32 // pointer.element_type.width
    for start in range(0, values.numel, per_dword):
        dword = values[start] if per_dword == 1 else values.shuffle(values, [start, start + 1])
        _read_modify_write(llvm.AtomicBinOp.fadd, pointer + start, dword)


@dsl_loc_tracing
def release_fence() -> None:
    llvm.fence(llvm.AtomicOrdering.release, syncscope="agent")


@dsl_loc_tracing
def acquire_fence() -> None:
    llvm.fence(llvm.AtomicOrdering.acquire, syncscope="agent")


@dsl_loc_tracing
def dispatch_id() -> Value:
    """The index of this launch's packet in its hardware queue. Each replay of a graph gets a new one."""
    return fx.Int64(llvm.call_intrinsic(fx.Int64.ir_type, "llvm.amdgcn.dispatch.id", [], [], []))


@dsl_loc_tracing
def pause() -> None:
    """Leaves the SIMD to other waves for a moment, between polls."""
    fx.rocdl.s_sleep(1)

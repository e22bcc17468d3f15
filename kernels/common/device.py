"""Device operations that FlyDSL spells differently from release to release, or not at all."""

from typing import Any, TypeAlias

import flydsl.expr as fx
from flydsl._mlir.dialects import llvm

Value: TypeAlias = Any
"""A scalar, vector or pointer of the kernel being traced."""


def aligned(pointer: Value, alignment: int) -> Value:
    """`pointer`, with the promise that it is a multiple of `alignment` bytes. Adding an offset forgets that."""
    return fx.recast_iter(fx.PointerType.get(pointer.element_type.ir_type, pointer.memspace, alignment), pointer)


def vector_of(count: int, element: Any) -> Any:
    return fx.Vector.make_type(count, element)


def butterfly_sum(value: Value, lanes: int, wave_size: int) -> Value:
    """The sum of `value` over each aligned group of `lanes` lanes, in every lane of the group."""
    for step in range(lanes.bit_length() - 1):
        value = value + fx.shuffle_xor(value, 1 << step, wave_size)
    return value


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


def store_relaxed(pointer: Value, value: Value) -> None:
    llvm.store(
        value.ir_value(),
        fx.to_llvm_ptr(pointer),
        alignment=pointer.element_type.width // 8,
        ordering=llvm.AtomicOrdering.monotonic,
        syncscope="agent",
    )


def atomic_add(pointer: Value, value: Value) -> Value:
    """Adds a scalar or a pair of 16-bit floats, relaxed and device-wide. Returns the old value."""
    element = pointer.element_type
    return llvm.atomicrmw(
        llvm.AtomicBinOp.fadd if element.is_float else llvm.AtomicBinOp.add,
        fx.to_llvm_ptr(pointer),
        value.ir_value(),
        llvm.AtomicOrdering.monotonic,
        syncscope="agent",
        alignment=max(4, element.width // 8),
    )


def release_fence() -> None:
    llvm.fence(llvm.AtomicOrdering.release, syncscope="agent")


def acquire_fence() -> None:
    llvm.fence(llvm.AtomicOrdering.acquire, syncscope="agent")

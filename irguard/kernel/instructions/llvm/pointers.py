"""Address arithmetic, after LLVM's LangRef and the address spaces of AMDGPUUsage.rst."""

import numpy as np

from irguard.ir import types
from irguard.kernel.addresses import IMPLICIT_ARGUMENTS, LDS_APERTURE, PRIVATE_APERTURE
from irguard.kernel.arrays import Array, binary, dtype_of
from irguard.kernel.builder import Builder, instruction
from irguard.kernel.instructions.llvm.integers import sign_extension, width
from irguard.kernel.named import Named
from irguard.kernel.operations import Value

_SAME_ADDRESSES = {types.FLAT, types.GLOBAL, types.CONSTANT}
_APERTURES = {types.LDS: LDS_APERTURE, types.PRIVATE: PRIVATE_APERTURE}


@instruction("getelementptr")
def element_pointer(b: Builder) -> Value:
    width(b, b.type)
    pointer, pointee = b.args[0], b.instruction.pointee
    for place, index in enumerate(b.args[1:], 1):
        if place > 1 and isinstance(pointee, types.Struct):
            field = b.immediate(place)
            pointer = _step(b, pointer, b.constant(types.I32, types.field_offsets(pointee)[field]), 1)
            pointee = pointee.fields[field]
            continue
        if place > 1 and isinstance(pointee, types.Array | types.Vector):
            pointee = pointee.element
        pointer = _step(b, pointer, index, types.allocation_size(pointee))
    return pointer


def _step(b: Builder, pointer: Value, index: Value, stride: int) -> Value:
    if index.constant is not None and not index.constant.any() and pointer.type == b.type:
        return pointer
    extend, dtype = sign_extension(width(b, index.type)), dtype_of(b.type)
    is_as_wide = types.element_of(index.type).bits == 8 * dtype.itemsize
    factor, add = np.array(stride % 2 ** (8 * dtype.itemsize), dtype), binary(np.add)

    def step(base: Array, count: Array) -> Array:
        count = count if is_as_wide else extend(count).astype(dtype)
        return add(base, count if stride == 1 else count * factor)

    return b.compute(Named("step", step), pointer, index, meaning="step", stride=stride)


@instruction("alloca")
def allocate(b: Builder) -> Value:
    """`passes/private_memory.py` puts its address in place of its size, once all the arrays are known."""
    size = types.allocation_size(b.instruction.pointee) * (b.immediate(0) if b.args else 1)
    private = types.Pointer(types.PRIVATE)
    array = b.compute(lambda _, x: x, b.constant(types.I32, size), type=private, contextual=True, meaning="alloca")
    return array if b.type == private else b.emit("addrspacecast", b.type, array)


@instruction("llvm.amdgcn.implicitarg.ptr")
def implicit_arguments(b: Builder) -> Value:
    return b.constant(b.type, IMPLICIT_ARGUMENTS)


@instruction("addrspacecast")
def change_space(b: Builder) -> Value:
    source, target = types.element_of(b.args[0].type), types.element_of(b.type)
    assert isinstance(source, types.Pointer) and isinstance(target, types.Pointer)
    if {source.space, target.space} <= _SAME_ADDRESSES:
        return b.bitcast(b.args[0], b.type)
    if target.space == types.FLAT and (aperture := _APERTURES.get(source.space)):
        return b.compute(lambda x: x.astype(np.uint64) + aperture, *b.args, meaning="flat")
    if source.space != types.FLAT or target.space not in _APERTURES:
        b.unsupported(f"from {source} to {target}")
    return b.compute(lambda x: x.astype(np.uint32), *b.args)


@instruction("llvm.amdgcn.is.shared", "llvm.amdgcn.is.private")
def is_in_aperture(b: Builder) -> Value:
    aperture = LDS_APERTURE if b.stem.endswith("shared") else PRIVATE_APERTURE
    return b.compute(lambda x: x >> 32 == aperture >> 32, *b.args)


@instruction("llvm.launder.invariant.group", "llvm.strip.invariant.group")
def unchanged(b: Builder) -> Value:
    return b.args[0]


@instruction("llvm.ptrmask")
def mask(b: Builder) -> Value:
    width(b, b.type)
    return b.compute(Named("and", np.bitwise_and), *b.args, meaning="and")

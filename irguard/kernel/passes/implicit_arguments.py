"""Loads of the arguments that the runtime adds to a launch, laid out as in LLVM's AMDGPUUsage.rst (code object V5).

One of them points to the buffer through which `printf` calls the host. No host answers here, so whatever goes through
that pointer reads zeros and writes nothing, which ROCm's device library takes for a call that has been served.
"""

import struct
from collections.abc import Sequence

import numpy as np

from irguard.ir import types
from irguard.kernel import arrays, graph
from irguard.kernel import operations as ops
from irguard.kernel.addresses import IMPLICIT_ARGUMENTS
from irguard.kernel.arrays import Array
from irguard.kernel.context import Context
from irguard.kernel.graph import Block
from irguard.kernel.named import PER_LAUNCH, Named
from irguard.kernel.operations import Compute, Operation, Spread

_HOSTCALL_BUFFER = IMPLICIT_ARGUMENTS + 80


def resolve(blocks: Sequence[Block]) -> None:
    loads = [op for op in graph.operations(blocks) if isinstance(op, ops.Load) and _is_implicit(op)]
    hostcalls: set[Operation] = {load for load in loads if load.inputs[0].constant == _HOSTCALL_BUFFER}
    replacements: dict[Operation, Operation] = {load: _read(load) for load in loads}
    if hostcalls:
        for operation in graph.operations(blocks):
            if isinstance(operation, ops.MemoryOperation) and (
                operation in hostcalls or not hostcalls.isdisjoint(graph.sources(operation.address))
            ):
                replacements[operation] = _as_zeros(operation)
    graph.replace(blocks, replacements)


def _is_implicit(load: ops.Load) -> bool:
    pointer = load.inputs[0]
    if pointer.type != types.Pointer(types.CONSTANT):
        return False
    while isinstance(pointer.definition, Compute) and pointer.definition.meaning == "step":
        pointer = pointer.definition.inputs[0]
    return pointer.constant is not None and int(pointer.constant.item()) >> 48 == IMPLICIT_ARGUMENTS >> 48


def _sizes(context: Context) -> Array:
    """Workgroups, their size, a remainder and an offset that HIP leaves at zero, and the number of dimensions."""
    return np.frombuffer(struct.pack("<3I3H46xH", *context.launch.grid, *context.launch.block, 3), np.uint8)


def _read(load: ops.Load) -> Compute:
    def read(context: Context, pointer: Array) -> Array:
        known, offset = _sizes(context), arrays.signed(pointer) - IMPLICIT_ARGUMENTS
        if (unknown := context.active & ((offset < 0) | (offset + load.size > len(known)))).any():
            context.unsupported(f"the implicit argument at byte {arrays.at(offset, context.first(unknown))}")
        return arrays.reinterpret(known.take(offset + np.arange(load.size), mode="clip"), load.dtype)

    return Compute(load.site, load.inputs, Named(PER_LAUNCH, read), Spread.LANE, True, "", result=load.result)


def _as_zeros(operation: ops.MemoryOperation) -> Compute:
    zeros = arrays.from_bits(operation.type, [0] * types.count_of(operation.type))
    return Compute(operation.site, (), lambda: zeros, Spread.LANE, False, "", result=operation.result)

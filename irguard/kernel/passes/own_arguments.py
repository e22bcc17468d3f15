"""Loads from a `byref` argument at a place that is known only as the kernel runs, as in `arguments.sizes[i]`."""

from collections.abc import Sequence

import numpy as np

from irguard.ir import types
from irguard.kernel import arrays, graph
from irguard.kernel import operations as ops
from irguard.kernel.addresses import ARGUMENT_SPACING, OWN_ARGUMENTS
from irguard.kernel.arrays import Array
from irguard.kernel.context import Context
from irguard.kernel.graph import Block
from irguard.kernel.operations import Compute, Operation, Spread, Value
from irguard.model import Kind

_POINTERS = (types.Pointer(types.CONSTANT), types.Pointer(types.FLAT))


def resolve(blocks: Sequence[Block]) -> None:
    replacements: dict[Operation, Operation] = {}
    for load in graph.operations(blocks):
        if isinstance(load, ops.Load) and load.inputs[0].type in _POINTERS:
            origins = [_argument_at(origin) for origin in graph.pointer_origins(load.inputs[0])]
            if origins and None not in origins:
                replacements[load] = _read(load, sorted({origin for origin in origins if origin is not None}))
    graph.replace(blocks, replacements)


def _argument_at(pointer: Value) -> int | None:
    address = 0 if pointer.constant is None else int(pointer.constant.item(0)) + ARGUMENT_SPACING // 2
    return (address - OWN_ARGUMENTS) // ARGUMENT_SPACING if address >> 48 == OWN_ARGUMENTS >> 48 else None


def _read(load: ops.Load, indices: Sequence[int]) -> Compute:
    def read(context: Context, pointer: Array) -> Array:
        given = [context.launch.args[index] for index in indices]
        sizes = np.array([len(arg) for arg in given])
        starts = OWN_ARGUMENTS + np.array(indices) * ARGUMENT_SPACING
        which = np.searchsorted(starts[1:] - ARGUMENT_SPACING // 2, arrays.signed(pointer))
        offset = arrays.signed(pointer) - starts[which]
        if (lanes := context.active & ((offset < 0) | (offset + load.size > sizes[which]))).any():
            lane = context.first(lanes)
            start, size = arrays.at(offset, lane), arrays.at(sizes[which], lane)
            fact = f"reads {load.size} bytes at offset {start}; the argument has {size} bytes"
            context.fail(
                Kind.OUT_OF_BOUNDS, f"load from a struct that is passed by value\n{context.describe(*lane)}: {fact}"
            )
        places = (np.cumsum(sizes) - sizes)[which] + offset + np.arange(load.size)
        return arrays.reinterpret(np.frombuffer(b"".join(given), np.uint8).take(places, mode="clip"), load.dtype)

    return Compute(load.site, load.inputs, read, Spread.LANE, True, "read", result=load.result)

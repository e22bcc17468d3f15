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
from irguard.kernel.passes import flat_accesses
from irguard.model import Kind

_CONSTANT = types.Pointer(types.CONSTANT)
_POINTERS = (_CONSTANT, types.Pointer(types.FLAT))


def resolve(blocks: Sequence[Block]) -> None:
    for block in blocks:
        block.operations = [new for operation in block.operations for new in _resolved(operation)]


def _resolved(load: Operation) -> list[Operation]:
    if not isinstance(load, ops.Load) or load.inputs[0].type not in _POINTERS:
        return [load]
    origins = [_argument_at(origin) for origin in graph.pointer_origins(load.inputs[0])]
    if not (indices := sorted({origin for origin in origins if origin is not None})):
        return [load]
    made = flat_accesses.split(load, _CONSTANT, _is_in_an_argument) if None in origins else [load]
    own = next(operation for operation in made if isinstance(operation, ops.Load))
    return [_read(own, indices) if operation is own else operation for operation in made]


def _is_in_an_argument(pointer: Array) -> Array:
    return np.asarray(pointer + ARGUMENT_SPACING // 2 >> 48 == OWN_ARGUMENTS >> 48)


def _argument_at(pointer: Value) -> int | None:
    address = 0 if pointer.constant is None else int(pointer.constant.item(0)) + ARGUMENT_SPACING // 2
    return (address - OWN_ARGUMENTS) // ARGUMENT_SPACING if address >> 48 == OWN_ARGUMENTS >> 48 else None


def _read(load: ops.Load, indices: Sequence[int]) -> Operation:
    def read(context: Context, pointer: Array) -> Array:
        given = [context.launch.args[index] for index in indices]
        sizes = np.array([len(arg) for arg in given])
        starts = OWN_ARGUMENTS + np.array(indices) * ARGUMENT_SPACING
        which = np.searchsorted(starts[1:] - ARGUMENT_SPACING // 2, arrays.signed(pointer))
        offset = arrays.signed(pointer) - starts[which]
        outside = (offset < 0) | (offset + load.size > sizes[which])
        if (lanes := context.active & outside & (pointer != flat_accesses.absent(_CONSTANT))).any():
            lane = context.first(lanes)
            start, size = arrays.at(offset, lane), arrays.at(sizes[which], lane)
            fact = f"reads {load.size} bytes at offset {start}; the argument has {size} bytes"
            context.fail(
                Kind.OUT_OF_BOUNDS, f"load from a struct that is passed by value\n{context.describe(*lane)}: {fact}"
            )
        places = (np.cumsum(sizes) - sizes)[which] + offset + np.arange(load.size)
        return arrays.reinterpret(np.frombuffer(b"".join(given), np.uint8).take(places, mode="clip"), load.dtype)

    assert load.result is not None
    load.result.definition = Compute(load.site, load.inputs, read, Spread.LANE, True, "read", result=load.result)
    return load.result.definition

"""Splits an access through a flat pointer that may lead to what is no memory here: a private array, or an argument."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from irguard.ir import types
from irguard.kernel import arrays
from irguard.kernel import operations as ops
from irguard.kernel.addresses import NOWHERE
from irguard.kernel.arrays import Array
from irguard.kernel.operations import Compute, Moves, Operation, Spread, Value


def absent(type: types.Pointer) -> int:
    """The address of a lane whose flat pointer leads elsewhere."""
    return int(2**type.bits - 1)


def split(
    access: ops.Load | ops.Store, type: types.Pointer, is_inside: Callable[[Array], Array] | None
) -> list[Operation]:
    """An access through a pointer of that type for the lanes inside, or for all, and a flat one for the rest."""
    made: list[Operation] = []

    def define(operation: Operation) -> Value | None:
        made.append(operation)
        if operation.result:
            operation.result.definition = operation
        return operation.result

    def computed(function: Callable[..., Array], type: types.Type) -> Value:
        define(Compute(access.site, (flat,), function, Spread.ELEMENT, False, "", result=(value := Value(type))))
        return value

    def through(pointer: Value, result: Value | None) -> Value | None:
        return define(replace(access, inputs=(pointer, *access.data), result=result))

    flat, dtype = access.inputs[0], arrays.dtype_of(type)
    if is_inside is None:
        through(computed(lambda x: x.astype(dtype), type), access.result)
        return made
    inside = computed(lambda x: np.where(is_inside(x), x, np.uint64(absent(type))).astype(dtype), type)
    other = computed(lambda x: np.where(is_inside(x), np.uint64(NOWHERE % 2**64), x), flat.type)
    first, second = (through(pointer, access.result and Value(access.type)) for pointer in (inside, other))
    if access.result and first and second:
        inputs = (computed(is_inside, types.I1), first, second)
        define(Compute(access.site, inputs, arrays.choose, Moves((1, 2)), False, "select", result=access.result))
    return made

"""Lowers the named operations in which a wave's lanes work together. Their patterns are read off the interpreter's."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

from irguard.kernel.arrays import EVERYWHERE, Array, dtype_of, reinterpret
from irguard.kernel.context import Context
from irguard.kernel.named import FIXED_PATTERN
from irguard.kernel.operations import Moves
from irguard.native.arithmetic import NamedUse, low_bytes, lowers
from irguard.native.assembler import ZERO, Assembler, Bytes, Lacking, Plane, bytes_of
from irguard.vm.structures import MOST_SOURCES


@lowers("workgroup")
def _workgroup_id(a: Assembler, call: NamedUse) -> Bytes:
    return a.emit("workgroup_id", numbers=[call.detail], size=4)


@lowers("first active")
def _first_active(a: Assembler, call: NamedUse) -> Bytes:
    return bytes_of([a.compute("first_active", word) for word in a.words(call.args[0])], len(call.args[0]))


def _permuted(a: Assembler, x: Bytes, sources: Plane, needs_active: bool) -> Bytes:
    return bytes_of([a.compute("permute", word, sources, numbers=(needs_active,)) for word in a.words(x)], len(x))


@lowers("read lane")
def _read_lane(a: Assembler, call: NamedUse) -> Bytes:
    return _permuted(a, call.args[0], a.compute("first_active", a.word(call.args[1])), True)


@lowers("backward permute")
def _backward_permute(a: Assembler, call: NamedUse) -> Bytes:
    return _permuted(a, call.args[1], a.compute("lshr", a.word(call.args[0]), a.constant(2)), False)


@lowers("ballot")
def _ballot(a: Assembler, call: NamedUse) -> Bytes:
    return a.emit("ballot", [a.word(call.args[0])], size=8)[: call.size()]


@lowers("count lanes")
def _count_lower_lanes(a: Assembler, call: NamedUse) -> Bytes:
    (lower,) = a.new_planes(4)
    a.lane_constants[lower] = call.detail.ravel()
    mask, start = map(a.word, call.args)
    return low_bytes(a.compute("count_bits_and_add", a.compute("and", mask, lower), start), 4)


def sources_of(move: Callable[[Array], Array], lanes: int, size: int) -> Array:
    """For each byte that `move` gives, its place in an operand of `size` bytes a lane, or -1 if it is a zero."""
    places = np.arange(1, lanes * size + 1).reshape(1, 1, lanes, size)
    low, high, other = (move(each.astype(np.uint8)) for each in (places, places >> 8, 255 - places))
    sources = (high.astype(np.int64) << 8 | low) - 1
    if sources.max() >= places.size or (other != np.where(sources < 0, 0, 255 - low)).any():
        raise Lacking("a pattern that does more than move bytes")
    return np.asarray(sources)


@lowers(FIXED_PATTERN)
def _fixed_pattern(a: Assembler, call: NamedUse) -> Bytes:
    operation, lanes = call.operation, call.wave_size
    moved = cast(Moves, operation.flow).operands
    if any(value.constant is None for index, value in enumerate(operation.inputs) if index not in moved):
        raise Lacking("a pattern of lanes that is not constant")
    operand = tuple(byte for index in moved for byte in call.args[index])
    context = Context(cast(Any, None), 0, np.zeros((1, 3), int), (1, 1, lanes), EVERYWHERE)

    def move(octets: Array) -> Array:
        args, start = [value.constant for value in operation.inputs], 0
        for index in moved:
            size, dtype = len(call.args[index]), dtype_of(operation.inputs[index].type)
            args[index], start = octets[..., start : start + size].copy().view(dtype), start + size
        result = operation.function(*([context] if operation.contextual else []), *args)
        return reinterpret(result, np.uint8).reshape(lanes, -1)

    if any(dtype_of(operation.inputs[index].type) == np.bool_ for index in moved):
        raise Lacking("a pattern of truth values")
    sources = sources_of(move, lanes, len(operand))
    lane, place = np.divmod(sources, len(operand))
    place[sources < 0] = len(operand)
    if (place == place[0]).all() and ((lane == np.arange(lanes)[:, None]) | (sources < 0)).all():
        return tuple((*operand, 0)[each] for each in place[0].tolist())
    return _shuffled(a, np.array((*operand, 0))[place], lane % lanes)


def _shuffled(a: Assembler, bytes: Array, lanes: Array) -> Bytes:
    """Both arrays say, for each lane and each byte of the result, where it comes from."""
    count, size = bytes.shape
    if size % 4:
        bytes, lanes = (np.pad(each, ((0, 0), (0, -size % 4))) for each in (bytes, lanes))
    planes, inputs = np.unique(bytes >> 2, return_inverse=True)
    if len(planes) > MOST_SOURCES:
        raise Lacking("a pattern over so many registers")
    within = np.where(bytes == ZERO, np.arange(bytes.shape[1]), bytes) & 3
    places = (inputs.reshape(bytes.shape) * count + np.where(bytes == ZERO, 0, lanes)) * 4 + within
    places = places.reshape(count, -1, 4).swapaxes(0, 1).ravel()
    for piece in (4, 2, 1):
        pieces = places.reshape(-1, piece)
        if (pieces == pieces[:, :1] // piece * piece + np.arange(piece)).all():
            break
    table = a.table(pieces[:, 0] // piece)
    return a.emit(f"shuffle{piece}", planes.tolist(), [table], size=bytes.shape[1])[:size]

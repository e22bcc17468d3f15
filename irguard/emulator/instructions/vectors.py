"""Vectors, aggregates and `select`, after LLVM's LangRef."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from irguard.emulator.arrays import Array, concatenate, words_of
from irguard.emulator.builder import Builder
from irguard.emulator.operations import Moves, Value
from irguard.emulator.registry import instruction
from irguard.ir import types
from irguard.ir.types import Type


def _choose(condition: Array, x: Array, y: Array) -> Array:
    if condition.size == 1:
        return x if condition.item() else y
    return np.where(condition, x, y)


@instruction("select")
def select(b: Builder) -> Value:
    condition, x, y = b.args
    if x.members is not None and y.members is not None:
        pairs = zip(x.members, y.members, strict=True)
        return Value(b.type, members=tuple(b.emit("select", p.type, condition, p, q) for p, q in pairs))
    if isinstance(condition.type, types.Vector):
        _require_narrow(b, b.type)
    return b.compute(_choose, *b.args, flow=Moves((1, 2)), meaning="select")


def _require_narrow(b: Builder, type: Type) -> None:
    if words_of(type) > 1:
        b.unsupported(f"on {type}")


def _slice(b: Builder, vector: Value, start: int, type: Type) -> Value:
    words = words_of(type)
    part = (..., slice(start * words, (start + types.count_of(type)) * words))
    return b.compute(lambda x: x[part], vector, type=type, flow=Moves())


@cache
def _moves_all(count: int) -> Moves:
    return Moves(tuple(range(count)))


def _join(b: Builder, *parts: Value, type: Type) -> Value:
    return b.compute(concatenate, *parts, type=type, flow=_moves_all(len(parts)))


@instruction("extractelement")
def extract(b: Builder) -> Value:
    vector, index = b.args
    count = types.count_of(vector.type)
    if index.constant is not None:
        place = b.immediate(1) % count
        return vector.elements[place] if vector.elements else _slice(b, vector, place, b.type)
    _require_narrow(b, b.type)
    return b.compute(lambda x, i: np.take_along_axis(x, i.astype(np.intp) % count, axis=3), *b.args, flow=Moves())


@instruction("insertelement")
def insert(b: Builder) -> Value:
    vector, element, index = b.args
    count = types.count_of(b.type)
    if index.constant is not None and vector.constant is not None and not vector.elements:
        vector.elements = tuple(_slice(b, vector, place, element.type) for place in range(count))
    if index.constant is not None and vector.elements:
        # A chain of insertions becomes one join, since nothing reads the links before the last.
        place = b.immediate(2) % count
        elements = (*vector.elements[:place], element, *vector.elements[place + 1 :])
        result = _join(b, *elements, type=b.type)
        result.elements = elements
        return result
    places = np.arange(count).repeat(words_of(b.type))
    _require_narrow(b, b.type)
    return b.compute(lambda x, new, i: np.where(places == i, new, x), *b.args, flow=Moves((0, 1)))


@instruction("shufflevector")
def shuffle(b: Builder) -> Value:
    first, second, mask = b.args
    assert mask.constant is not None
    places, count = mask.constant.ravel().astype(np.intp), types.count_of(first.type)
    if places.min() >= count:
        first, places = second, places - count
    if places.max() >= count:
        first = _join(b, first, second, type=types.Vector(types.element_of(b.type), 2 * count))
    if (np.diff(places) == 1).all():
        return first if first.type == b.type else _slice(b, first, int(places[0]), b.type)
    _require_narrow(b, b.type)
    if (places == places[0]).all():
        element = b.emit("extractelement", types.element_of(b.type), first, b.constant(types.I32, int(places[0])))
        return b.compute(lambda x: x.repeat(len(places), axis=3), element, flow=Moves())
    return b.compute(lambda x: x.take(places, axis=3), first, flow=Moves())


@instruction("llvm.vector.extract")
def extract_part(b: Builder) -> Value:
    return _slice(b, b.args[0], b.immediate(1), b.type)


@instruction("extractvalue")
def extract_member(b: Builder) -> Value:
    value = b.args[0]
    for index in b.instruction.indices:
        assert value.members is not None
        value = value.members[index]
    return value


@instruction("insertvalue")
def insert_member(b: Builder) -> Value:
    return _with_member(b.args[0], b.instruction.indices, b.args[1])


def _with_member(aggregate: Value, indices: Sequence[int], new: Value) -> Value:
    if not indices:
        return new
    members = list(aggregate.members or ())
    members[indices[0]] = _with_member(members[indices[0]], indices[1:], new)
    return Value(aggregate.type, members=tuple(members))

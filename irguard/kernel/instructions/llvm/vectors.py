"""Vectors, aggregates and `select`, after LLVM's LangRef."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from operator import itemgetter

import numpy as np

from irguard.ir import Instruction, types
from irguard.ir.types import Type
from irguard.kernel.arrays import choose, concatenate, words_of
from irguard.kernel.builder import Builder, instruction
from irguard.kernel.named import Named
from irguard.kernel.operations import Moves, Value


@instruction("select")
def select(b: Builder) -> Value:
    condition, x, y = b.args
    if x.members is not None and y.members is not None:
        pairs = zip(x.members, y.members, strict=True)
        return Value(b.type, members=tuple(b.emit("select", p.type, condition, p, q) for p, q in pairs))
    if isinstance(condition.type, types.Vector):
        _require_narrow(b, b.type)
    return b.compute(Named("select", choose), *b.args, flow=Moves((1, 2)), meaning="select")


def _require_narrow(b: Builder, type: Type) -> None:
    if words_of(type) > 1:
        b.unsupported(f"on {type}")


_Origin = tuple[Value, int]


def _origins(vector: Value) -> tuple[_Origin, ...]:
    return vector.origins or tuple((vector, place) for place in range(types.count_of(vector.type)))


def _pick(b: Builder, vector: Value, places: list[int], type: Type) -> Value:
    start, count, words = places[0], len(places), words_of(type)
    if places == list(range(start, start + count)):
        part = (..., slice(start * words, (start + count) * words))
        pick = Named("pick", lambda x: x[part], places)
        return vector if type == vector.type else b.compute(pick, vector, type=type, flow=Moves())
    _require_narrow(b, type)
    index = np.array(places)
    return b.compute(Named("pick", lambda x: x.take(index, axis=3), places), vector, type=type, flow=Moves())


def _assemble(b: Builder, origins: Sequence[_Origin]) -> Value:
    """Take each element from where it was first made, so that nothing reads the links of a chain of shuffles."""
    runs = [(source, [place for _, place in run]) for source, run in groupby(origins, itemgetter(0))]
    if len(runs) == 1:
        result = _pick(b, *runs[0], b.type)
    else:
        element = types.element_of(b.type)
        parts = [
            _pick(b, source, places, types.Vector(element, len(places)) if len(places) > 1 else element)
            for source, places in runs
        ]
        result = b.compute(Named("concatenate", concatenate), *parts, flow=Moves(tuple(range(len(parts)))))
    if result is not runs[0][0]:
        result.origins = tuple(origins)
    return result


def vector_of(b: Builder, elements: Sequence[Value]) -> Value:
    """They have one type. If they are the elements of some vector, it is that vector."""
    type = types.Vector(types.element_of(elements[0].type), sum(types.count_of(each.type) for each in elements))
    origins = [origin for element in elements for origin in _origins(element)]
    return _assemble(replace(b, instruction=Instruction(b.name, type)), origins)


@instruction("extractelement")
def extract(b: Builder) -> Value:
    vector, index = b.args
    count = types.count_of(vector.type)
    if index.constant is not None:
        return _assemble(b, [_origins(vector)[b.immediate(1) % count]])
    _require_narrow(b, b.type)
    return b.compute(lambda x, i: np.take_along_axis(x, i.astype(np.intp) % count, axis=3), *b.args, flow=Moves())


@instruction("insertelement")
def insert(b: Builder) -> Value:
    vector, element, index = b.args
    count = types.count_of(b.type)
    if index.constant is not None:
        origins = list(_origins(vector))
        origins[b.immediate(2) % count] = (element, 0)
        return _assemble(b, origins)
    places = np.arange(count).reshape(1, 1, 1, -1)
    _require_narrow(b, b.type)
    return b.compute(lambda x, new, i: choose(places == i, new, x), *b.args, flow=Moves((0, 1)))


@instruction("shufflevector")
def shuffle(b: Builder) -> Value:
    first, second, mask = b.args
    assert mask.constant is not None
    origins = _origins(first) + _origins(second)
    return _assemble(b, [origins[place] for place in mask.constant.ravel().tolist()])


@instruction("llvm.vector.extract")
def extract_part(b: Builder) -> Value:
    start = b.immediate(1)
    return _assemble(b, _origins(b.args[0])[start : start + types.count_of(b.type)])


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

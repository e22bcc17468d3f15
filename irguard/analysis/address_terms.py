"""The terms that are added up to make an address, for the arguments of one launch. All are in bytes, with no sign."""

import operator
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from irguard.ir import types
from irguard.kernel import graph
from irguard.kernel.arrays import signed
from irguard.kernel.decoded import Kernel
from irguard.kernel.operations import Compute, MemoryOperation, Moves, Parameter, Phi, Value
from irguard.model import Launch

_SUMS = ("add", "sub", "or", "xor", "step")
_GROUP_ID = re.compile("workgroup|ctaid")
_CASTS = ("sext", "zext", "trunc")
_FOLDED = {"mul": operator.mul, "shl": lambda x, y: x << y % 64, "add": operator.add, "sub": operator.sub}
_LARGEST_FACTOR = 1 << 48
"""A loop that doubles an index has no last factor."""
_DEEPEST_FOLD = 8


@dataclass(frozen=True)
class Terms:
    factors: set[int] = field(default_factory=set)
    """What an index is multiplied by."""
    lane_factors: set[int] = field(default_factory=set)
    """The same for an index that only numbers a workgroup's threads, unless the factor is an argument."""
    increments: set[int] = field(default_factory=set)
    """What each round of a loop adds."""
    constants: set[int] = field(default_factory=set)
    arguments: set[int] = field(default_factory=set)
    """Offsets that are worked out from the arguments alone."""
    indices: set[tuple[Value, int]] = field(default_factory=set)
    """Each summand that varies within the launch, with its scale."""


def terms_of(access: MemoryOperation, launch: Launch) -> Terms:
    return _terms_of_sum(access.address, 1, launch)


def is_bounded(kernel: Kernel, access: MemoryOperation, launch: Launch, stride: int, size: int) -> bool:
    """Whether the kernel compares `size` with an index that steps this access by `stride`, as a mask does."""
    indices = terms_of(access, launch).indices
    for test in kernel.operations(Compute):
        if test.site.name == "icmp":
            terms = _terms_of_sum(test.inputs, stride, launch)
            is_named = size * stride in terms.arguments or any(_number(each, launch) == size for each in test.inputs)
            if is_named and not indices.isdisjoint(terms.indices):
                return True
    return False


def _terms_of_sum(values: Iterable[Value], unit: int, launch: Launch) -> Terms:
    terms, queue, seen = Terms(), [(value, unit) for value in values], set()
    while queue:
        value, scale = item = queue.pop()
        if item not in seen and 0 < scale < _LARGEST_FACTOR:
            seen.add(item)
            queue += _parts(value, scale, launch, terms)
    return terms


def _parts(value: Value, scale: int, launch: Launch, terms: Terms) -> Iterator[tuple[Value, int]]:
    """The values that it is a sum of, each with its scale. What is no sum goes into the terms."""
    operation = value.definition
    if (number := _number(value, launch)) is not None:
        (terms.arguments if value.constant is None else terms.constants).add(abs(number) * scale)
        if not isinstance(operation, Compute):
            return
    else:
        terms.indices.add((value, scale))
    if isinstance(operation, Phi):
        yield from ((each, scale) for each in operation.inputs)
    elif not isinstance(operation, Compute):
        if not isinstance(operation, Parameter) and value.constant is None:
            terms.factors.add(scale)
    elif operation.meaning in _SUMS:
        is_round = any(isinstance(it.definition, Phi) and value in it.definition.inputs for it in operation.inputs)
        for each, factor in zip(operation.inputs, (scale, scale * operation.stride), strict=True):
            if is_round and (number := _number(each, launch)) is not None:
                terms.increments.add(abs(number) * factor)
            else:
                yield each, factor
    elif operation.meaning in ("mul", "shl"):
        left, right = (_number(each, launch) for each in operation.inputs)
        if right is not None and left is None:
            index, factor = operation.inputs[0], abs(_FOLDED[operation.meaning](scale, right))
        elif left is not None and right is None and operation.meaning == "mul":
            index, factor = operation.inputs[1], scale * abs(left)
        else:
            return
        is_given = all(each.constant is None for each in operation.inputs)
        (terms.factors if is_given else _factors_for(index, terms)).add(factor)
        yield index, factor
    elif operation.meaning == "and" and (mask := _number(operation.inputs[1], launch)):
        _factors_for(value, terms).add(scale * (mask & -mask))  # LLVM folds a shift of the index into its mask
    elif operation.meaning == "descriptor":
        yield operation.inputs[0], scale
    elif isinstance(operation.flow, Moves) and operation.meaning in ("", "select", *_CASTS):
        yield from ((operation.inputs[place], scale) for place in operation.flow.operands)
    else:
        _factors_for(value, terms).add(scale)


def _factors_for(index: Value, terms: Terms) -> set[int]:
    is_lane = all(isinstance(op, Compute) and not _GROUP_ID.search(op.site.name) for op in graph.sources([index]))
    return terms.lane_factors if is_lane else terms.factors


def _number(value: Value, launch: Launch, depth: int = _DEEPEST_FOLD) -> int | None:
    """An integer's value, if it is the same throughout the launch."""
    operation = value.definition
    if value.type not in (types.I32, types.I64) or not depth:
        return None
    if value.constant is not None:
        return int(signed(value.constant).item())
    if isinstance(operation, Parameter):
        data = launch.args[operation.index][operation.offset :][: types.store_size(value.type)]
        return int.from_bytes(data, "little", signed=True)
    if isinstance(operation, Compute) and operation.meaning in (*_CASTS, *_FOLDED):
        numbers = [_number(each, launch, depth - 1) for each in operation.inputs]
        if None not in numbers:
            return numbers[0] if operation.meaning in _CASTS else int(_FOLDED[operation.meaning](*numbers))
    return None

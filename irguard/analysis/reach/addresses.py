"""Follows a launch's arguments through the kernel's outline, to the address of each access to global memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from irguard.analysis.reach import arithmetic
from irguard.analysis.reach.arithmetic import ANY_INDEX, bits_in, meaning_of
from irguard.analysis.reach.forms import Linear, Term, Varying, either
from irguard.ir import types
from irguard.kernel import graph
from irguard.kernel.graph import Block
from irguard.kernel.operations import MemoryOperation, Operation, Parameter, Phi, Value
from irguard.kernel.outline import Escape, UndecodedAccess
from irguard.model import Launch
from irguard.model.reach import Extent

Elements = tuple[Linear, ...]
"""One for each element of a value, or just one for them all."""

_LARGEST_THREAD_ID = 1023
_UNCLIPPED_SIZE = 2**31 - 16
"""A descriptor with a constant size of at least this is meant to clip nothing."""


@dataclass(frozen=True)
class GlobalAccess:
    operation: Operation
    address: Linear
    is_followed: bool
    """False if the instruction may add to the address in ways that irguard does not know."""


def argument(type: types.Type, data: bytes, tensors: Sequence[Extent]) -> Linear:
    """A pointer into one of the tensors, or else a number."""
    number = int.from_bytes(data[: min(types.store_size(type), 8)], "little", signed=True)
    inside = [each for each in tensors if 0 <= number - each.address < max(each.bytes, 1)]
    if inside and types.store_size(type) == 8:
        return Linear(tensors=frozenset([max(inside, key=lambda each: each.address).name]))
    return Linear(number, is_runtime=True)


class Addresses:
    """Evaluates each address as a `Linear`."""

    def __init__(self, blocks: Sequence[Block], launch: Launch, tensors: Sequence[Extent]) -> None:
        operations = graph.operations(blocks)
        self._accesses = [op for op in operations if isinstance(op, MemoryOperation | UndecodedAccess)]
        # Of two accesses with equal limits, a report names the later in the IR's text, which is not the blocks' order.
        self._accesses.sort(key=_position)
        self._escapes = [op for op in operations if isinstance(op, Escape)]
        self._arguments: dict[Value, Elements] = {
            op.result: (argument(op.result.type, launch.args[op.index][op.offset :], tensors),)
            for op in operations
            if isinstance(op, Parameter) and op.result and op.index < len(launch.args)
        }
        self.given_tensors = frozenset(name for (value,) in self._arguments.values() for name in value.tensors)
        """The tensors that an argument points into."""
        self._values = dict(self._arguments)
        self._carried = _carried(blocks)
        self.has_early_increment = any(
            0 <= _position(new.definition) < _position(it.definition) for it, new in self._carried
        )
        """Whether some loop's increment is printed before its counter."""
        self._rounds: dict[Value, Varying] = {}
        """For each phi that is computed from its own value in the round before, the number of rounds so far."""
        self._strides: dict[Value, Linear] = {}
        self._split_in_halves = {op.inputs[0] for op in operations if _takes_high_half(op)}
        self._split_in_halves &= {op.inputs[0] for op in operations if op.site.name == "trunc"}
        self._offset_limits: dict[frozenset[str], int] = {}
        """For tensors whose descriptor is meant to clip nothing, the offset at which it clips after all."""
        self._loop_bounds = _constant_bounds(operations)

    def accesses(self) -> Iterator[GlobalAccess]:
        escaping = [value for escape in self._escapes for value in escape.inputs]
        order = self._in_order([*escaping, *(value for access in self._accesses for value in access.address)])
        self._evaluate(order)
        if self._rounds:  # the first pass has shown what one round of each loop adds
            self._strides = {phi: self._stride(phi) for phi in self._rounds}
            self._evaluate(order)
        for access in self._accesses:
            address, *others = (either(self._value(value)) for value in access.address)
            for other in others:
                if access.buffered:
                    address = address.plus(other.read(self._offset_limits.get(address.tensors, 2**32), access))
                else:
                    address = either([address, other])
            yield GlobalAccess(access, address, isinstance(access, MemoryOperation) or access.is_whole_address)
        for escape in self._escapes:
            tensors = frozenset(name for value in escape.inputs for it in self._value(value) for name in it.tensors)
            yield GlobalAccess(escape, Linear(tensors=tensors), is_followed=False)

    def _in_order(self, values: Sequence[Value]) -> list[Value]:
        """What the values are computed from, each after its own inputs. A phi comes before its loop."""
        order: list[Value] = []
        seen = set(self._arguments)
        later = list(values)
        while later:
            stack = [(later.pop(), False)]
            while stack:
                value, is_ready = stack.pop()
                if is_ready:
                    order.append(value)
                elif value not in seen:
                    seen.add(value)
                    stack.append((value, True))
                    for source in _inputs(value):
                        if (value, source) in self._carried and value in graph.reverse_postorder(source, _inputs):
                            later.append(source)
                            self._rounds.setdefault(value, Varying(ANY_INDEX))
                        else:
                            stack.append((source, False))
        return order

    def _evaluate(self, order: Sequence[Value]) -> None:
        self._values = dict(self._arguments)
        for value in order:
            self._values[value] = self._result(value)

    def _value(self, value: Value) -> Elements:
        return self._values.get(value) or (Linear(),)

    def _result(self, value: Value) -> Elements:
        at = value.definition
        if value.constant is not None:
            return tuple(map(Linear, _numbers(value)))
        if value.origins:
            return tuple(_element(self._value(source), place) for source, place in value.origins)
        if value.members:
            return (either(each for member in value.members for each in self._value(member)),)
        if at is None or types.is_float(value.type) or not isinstance(value.type, types.Scalar | types.Vector):
            return (Linear.varying(ANY_INDEX, is_data=True),)
        if isinstance(at, Phi):
            return self._phi(value, at)
        args = [self._value(each) for each in _inputs(value)]
        count, meaning = types.count_of(value.type), meaning_of(at)
        if meaning == "extractelement":
            return (either(args[0]) if args[1][0].terms else _element(args[0], args[1][0].constant),)
        if meaning == "insertelement":
            return tuple(args[1][0] if i == args[2][0].constant % count else _element(args[0], i) for i in range(count))
        if meaning == "bitcast" and count != (before := types.count_of(at.inputs[0].type)):
            return _regrouped([_element(args[0], i) for i in range(before)], count)
        return tuple(self._scalar(at, meaning, value.type, [_element(arg, i) for arg in args]) for i in range(count))

    def _scalar(self, at: Operation, meaning: str, type: types.Type, args: list[Linear]) -> Linear:
        if meaning == "descriptor":
            if args[2].is_fixed and _UNCLIPPED_SIZE <= args[2].constant < 2**31:
                self._offset_limits[args[0].tensors] = 2**31
            return args[0]
        if meaning == "thread id":
            return Linear.varying(_LARGEST_THREAD_ID)
        if meaning == "launch size" or (meaning == "load" and _reads_launch_size(at)):
            return Linear(1, is_runtime=True)
        if meaning == "load":
            return Linear.varying(2 ** (bits_in(type) - 1) - 1, is_data=True)
        if meaning == "trunc" and at.inputs[0] in self._split_in_halves:
            return replace(args[0], is_half=True)
        if _takes_high_half(at) and at.inputs[0] in self._split_in_halves and not args[0].is_data:
            return Linear()
        return arithmetic.apply(at, bits_in(type), args)

    def _phi(self, value: Value, phi: Phi) -> Elements:
        known = [self._values[each] for each in phi.inputs if each in self._values]
        if value not in self._rounds and known and min(map(len, known)) > 1:
            return tuple(map(either, zip(*known, strict=False)))
        start = either(map(either, known)) if known else Linear()
        if value not in self._rounds:
            return (start,)
        if (stride := self._strides.get(value)) is None:
            return (start.plus(Linear(terms={self._rounds[value]: Term()})),)
        size = max(abs(stride.constant), 1)
        rounds = Linear.varying(self._loop_bounds.get(value, size * ANY_INDEX) / size, stride.is_data)
        return (start.plus(rounds.times(size, phi if bits_in(value.type) < 64 else None, stride.is_runtime)),)

    def _stride(self, phi: Value) -> Linear:
        """What one round adds."""
        carried = [value for each in _inputs(phi) if self._rounds[phi] in (value := either(self._value(each))).terms]
        added = either(carried).plus(self._values[phi][0].times(-1)) if carried else Linear()
        # The start may be a run-time value that cancels out, so look at the increment itself.
        is_fixed = any(_before_increment(each) is phi for each in _inputs(phi))
        return replace(added, is_runtime=added.is_runtime and not is_fixed)


def _carried(blocks: Sequence[Block]) -> set[tuple[Value, Value]]:
    """Each phi of a loop's header, with what the next round gives it."""
    return {move for loop in graph.find_loops(blocks) for _, edge in loop.back_edges for move in edge.moves}


def _position(operation: Operation | None) -> int:
    return operation.site.instruction.position if operation and operation.site.instruction else -1


def _inputs(value: Value) -> Sequence[Value]:
    """Those that an address can be computed from."""
    if value.origins:
        return [source for source, _ in value.origins]
    at = value.definition
    if at is None or types.is_float(value.type) or meaning_of(at) in ("load", "icmp", "fcmp"):
        return value.members or ()
    return at.inputs


def _constant_bounds(operations: Sequence[Operation]) -> dict[Value, int]:
    """For each counter of a loop that is compared with a constant, that constant."""
    bounds: dict[Value, int] = {}
    for counter, bound in (op.inputs for op in operations if op.site.name == "icmp"):
        if bound.constant is not None and (number := _numbers(bound)[0]) > 0:
            counter = _before_increment(counter) or counter
            bounds[counter] = max(number, bounds.get(counter, 0))
    return bounds


def _before_increment(value: Value) -> Value | None:
    """If the value is another plus a constant, that other."""
    at = value.definition
    return at.inputs[0] if at and meaning_of(at) in ("add", "step") and at.inputs[1].constant is not None else None


def _numbers(value: Value) -> list[int]:
    """The signed elements of a constant. One 0 stands for all zeros, and for what is no integer."""
    element, data = types.element_of(value.type), b"" if value.constant is None else value.constant.tobytes()
    if not isinstance(element, types.Int) or not any(data):
        return [0]
    size, sign = len(data) // types.count_of(value.type), 1 << element.bits - 1 if element.bits > 1 else 0
    return [(int.from_bytes(data[at : at + size], "little") ^ sign) - sign for at in range(0, len(data), size)]


def _takes_high_half(at: Operation) -> bool:
    return at.site.name in ("lshr", "ashr") and at.inputs[1].type == types.I64 and _numbers(at.inputs[1]) == [32]


def _reads_launch_size(load: Operation) -> bool:
    source = load.inputs[0].definition if isinstance(load, MemoryOperation) else None
    while source and meaning_of(source) == "step":
        source = source.inputs[0].definition
    return source is not None and meaning_of(source) == "address of launch sizes"


def _element(elements: Elements, place: int) -> Linear:
    return elements[place] if 0 <= place < len(elements) else either(elements)


def _regrouped(parts: Sequence[Linear], count: int) -> Elements:
    """A bitcast to another number of elements. The lowest part stands for each wide value."""
    if count < len(parts):
        return tuple(replace(part, is_half=False) for part in parts[:: len(parts) // count])[:count]
    rest = count // len(parts) - 1
    return tuple(
        each for part in parts for each in (replace(part, is_half=True), *[Linear.varying(0, part.is_data)] * rest)
    )

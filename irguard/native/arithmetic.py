"""Lowers the named operations on integers, and those that only move bytes within a lane."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from irguard.ir import types
from irguard.kernel.arrays import dtype_of
from irguard.kernel.operations import Compute
from irguard.native.assembler import ZERO, Assembler, Bytes, Lacking, Plane, bytes_of


@dataclass(slots=True)
class NamedUse:
    """One use of a named operation."""

    operation: Compute
    name: str
    detail: Any
    args: Sequence[Bytes]
    type: types.Type
    wave_size: int

    def bits(self, operand: int | None = None) -> int:
        """Of an element of an operand, or of the result."""
        bits = types.element_of(self.type if operand is None else self.operation.inputs[operand].type).bits
        if bits > 32 and bits != 64:
            raise Lacking(f"`{self.name}` on {bits} bits")
        return bits

    def size(self) -> int:
        """The bytes in which an element of the result is held."""
        return dtype_of(types.Int(self.bits())).itemsize

    def wrapped(self, a: Assembler, word: Plane) -> Bytes:
        """As an element of the result, which has up to 32 bits."""
        bits, size = self.bits(), self.size()
        return low_bytes(word if bits == 8 * size else a.compute("and", word, a.constant(2**bits - 1), size=size), size)

    def elements(self) -> Iterator[tuple[Bytes, ...]]:
        """The operands of each element of the result."""
        count = types.count_of(self.type)
        parts = [split(arg, types.count_of(it.type)) for arg, it in zip(self.args, self.operation.inputs, strict=True)]
        return zip(*[part * count if len(part) == 1 else part for part in parts], strict=True)


Lower = Callable[[Assembler, NamedUse], Bytes]
LOWERINGS: dict[str, Lower] = {}


def lowers(*names: str) -> Callable[[Lower], Lower]:
    def register(function: Lower) -> Lower:
        LOWERINGS.update(dict.fromkeys(names, function))
        return function

    return register


def lowers_elements(*names: str) -> Callable[[Callable[..., Bytes]], Lower]:
    """For a function that gets one element of each operand, after the assembler and the call."""

    def register(function: Callable[..., Bytes]) -> Lower:
        def each(a: Assembler, call: NamedUse) -> Bytes:
            return tuple(chain.from_iterable([function(a, call, *operands) for operands in call.elements()]))

        return lowers(*names)(each)

    return register


def split(value: Bytes, count: int) -> list[Bytes]:
    size = len(value) // count
    return [value[start : start + size] for start in range(0, len(value), size)] if count > 1 else [value]


def low_bytes(plane: Plane, size: int) -> Bytes:
    return tuple(range(4 * plane, 4 * plane + size))


def extended(a: Assembler, x: Bytes, bits: int, is_signed: bool) -> list[Plane]:
    """To whole words."""
    if not is_signed or bits >= 32:
        return a.words(x)
    if bits == 1:
        return [a.compute("sub", ZERO, a.word(x))]
    spare = a.constant(32 - bits)
    return [a.compute("ashr", a.compute("shl", a.word(x), spare), spare)]


def _in_64_bits(a: Assembler, x: Bytes, bits: int) -> list[Plane]:
    words = extended(a, x, bits, True)
    return words if bits == 64 else [*words, a.compute("ashr", words[0], a.constant(31))]


@lowers("bitcast", "concatenate")
def _join(a: Assembler, call: NamedUse) -> Bytes:
    return tuple(chain.from_iterable(call.args))


@lowers("pick")
def _pick(a: Assembler, call: NamedUse) -> Bytes:
    (vector,) = call.args
    size = len(vector) // types.count_of(call.operation.inputs[0].type)
    return tuple(chain.from_iterable([vector[place * size : (place + 1) * size] for place in call.detail]))


@lowers("select")
def _select(a: Assembler, call: NamedUse) -> Bytes:
    def choose(condition: Bytes, x: Bytes, y: Bytes) -> Bytes:
        pairs, is_true, size = zip(a.words(x), a.words(y), strict=True), a.word(condition), min(len(x), 4)
        return bytes_of([p if p == q else a.compute("select", is_true, p, q, size=size) for p, q in pairs], len(x))

    if len(call.args[0]) == 1:
        return choose(*call.args)
    return tuple(chain.from_iterable([choose(*operands) for operands in call.elements()]))


@lowers("and", "or", "xor")
def _bitwise(a: Assembler, call: NamedUse) -> Bytes:
    x, y = call.args
    if len(x) != len(y):
        raise Lacking(f"`{call.name}` of two sizes")
    pairs, size = zip(a.words(x), a.words(y), strict=True), min(len(x), 4)
    return bytes_of([a.compute(call.name, p, q, size=size) for p, q in pairs], len(x))


_SIGNED = ("ashr", "sdiv", "srem", "smin", "smax")
_UNSIGNED = ("add", "sub", "mul", "shl", "lshr", "udiv", "urem", "umin", "umax")


@lowers_elements(*_SIGNED, *_UNSIGNED)
def _binary(a: Assembler, call: NamedUse, x: Bytes, y: Bytes) -> Bytes:
    bits, is_signed = call.bits(), call.name in _SIGNED
    if bits == 1 or len(x) != len(y):
        raise Lacking(f"`{call.name}` on {call.type}")
    operands = [*extended(a, x, bits, is_signed), *extended(a, y, bits, is_signed)]
    if bits == 64:
        return a.emit(f"{call.name}64", operands, size=8)
    return call.wrapped(a, a.compute(call.name, *operands))


@lowers_elements("usub.sat", "uadd.sat")
def _saturating(a: Assembler, call: NamedUse, x: Bytes, y: Bytes) -> Bytes:
    if call.bits() == 64:
        raise Lacking(f"`{call.name}` on {call.type}")
    first, second = a.word(x), a.word(y)
    if call.name == "usub.sat":
        return call.wrapped(a, a.compute("sub", a.compute("umax", first, second), second))
    room = a.compute("sub", a.constant(2 ** call.bits() - 1), second)
    return call.wrapped(a, a.compute("add", a.compute("umin", first, room), second))


@lowers_elements("icmp")
def _compare(a: Assembler, call: NamedUse, x: Bytes, y: Bytes) -> Bytes:
    predicate, bits = call.detail, call.bits(0)
    if predicate[1] == "g":
        predicate, x, y = predicate.replace("g", "l"), y, x
    operands = [word for each in (x, y) for word in extended(a, each, bits, predicate[0] == "s")]
    return low_bytes(a.compute(predicate + ("64" if bits == 64 else ""), *operands, size=1), 1)


@lowers_elements("abs")
def _absolute(a: Assembler, call: NamedUse, x: Bytes) -> Bytes:
    words = extended(a, x, call.bits(), True)
    if call.bits() == 64:
        return a.emit("smax64", [*words, *a.words(a.emit("sub64", [ZERO, ZERO, *words], size=8))], size=8)
    return call.wrapped(a, a.compute("smax", *words, a.compute("sub", ZERO, *words)))


@lowers_elements("bitreverse")
def _reverse_bits(a: Assembler, call: NamedUse, x: Bytes) -> Bytes:
    if call.bits() == 64:
        raise Lacking(f"`bitreverse` on {call.type}")
    return call.wrapped(a, a.compute("reverse_and_shift", a.word(x), a.constant(32 - call.bits())))


@lowers_elements("funnel")
def _funnel_shift(a: Assembler, call: NamedUse, high: Bytes, low: Bytes, amount: Bytes) -> Bytes:
    if call.bits() != 32:
        raise Lacking(f"a funnel shift on {call.type}")
    width, count = a.constant(32), a.compute("and", a.word(amount), a.constant(31))
    rest = a.compute("sub", width, count)
    left, right = (count, rest) if call.detail else (rest, count)
    return low_bytes(a.compute("or", a.compute("shl", a.word(high), left), a.compute("lshr", a.word(low), right)), 4)


@lowers_elements("zext", "trunc")
def _resize(a: Assembler, call: NamedUse, x: Bytes) -> Bytes:
    if call.bits(0) > call.bits() != 8 * call.size():
        return call.wrapped(a, a.word(x[:4]))
    return (x + (0,) * 8)[: call.size()]


@lowers_elements("sext")
def _sign_extend(a: Assembler, call: NamedUse, x: Bytes) -> Bytes:
    if call.bits() == 64:
        return bytes_of(_in_64_bits(a, x, call.bits(0)), 8)
    return call.wrapped(a, *extended(a, x, call.bits(0), True))


@lowers_elements("step")
def _step(a: Assembler, call: NamedUse, base: Bytes, index: Bytes) -> Bytes:
    stride, bits = call.operation.stride, call.bits(1)
    words = extended(a, index, bits, True)
    if call.bits() == 32:
        offset = words[0] if stride == 1 else a.compute("mul", words[0], a.constant(stride))
        return low_bytes(a.compute("add", a.word(base), offset), 4)
    words = _in_64_bits(a, index, bits)
    if 1 < stride < 2**32 and stride.bit_count() == 1:
        left, right = a.constant(stride.bit_length() - 1), a.constant(33 - stride.bit_length())
        carried = a.compute("or", a.compute("shl", words[1], left), a.compute("lshr", words[0], right))
        words = [a.compute("shl", words[0], left), carried]
    elif stride != 1:
        words = a.words(a.emit("mul64", [*words, a.constant(stride), a.constant(stride >> 32)], size=8))
    return a.emit("add64", [*a.words(base), *words], size=8)


@lowers("descriptor")
def _descriptor(a: Assembler, call: NamedUse) -> Bytes:
    base, stride, records, flags = call.args
    if (len(base), len(stride), len(flags)) != (8, 2, 4):
        raise Lacking("this form of a descriptor")
    return bytes_of(a.words(base[:6] + stride + records[:4] + flags), 16)

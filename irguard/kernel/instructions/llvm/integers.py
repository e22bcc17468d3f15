"""Integer arithmetic, after LLVM's LangRef.

Flags such as `nsw` are ignored, so a result wraps where LLVM would call it poison. A shift takes its amount modulo
the width, as AMD's hardware does.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Literal

import numpy as np

from irguard.ir import types
from irguard.ir.types import Type
from irguard.kernel.arrays import Array, dtype_of, reinterpret, signed, unsigned
from irguard.kernel.builder import Builder, instruction
from irguard.kernel.context import Context
from irguard.kernel.named import Named
from irguard.kernel.operations import Flow, Moves, Spread, Value
from irguard.model import Kind

Function = Callable[..., Array]
_NATIVE_WIDTHS = (8, 16, 32, 64)
_OPERATORS = {"add": np.add, "sub": np.subtract, "mul": np.multiply}
_BITWISE = {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}
_EXTREMES = {"smin": np.minimum, "smax": np.maximum, "umin": np.minimum, "umax": np.maximum}


def width(b: Builder, type: Type) -> int:
    bits = types.element_of(type).bits
    if bits > 64 and not b.is_outline:
        b.unsupported(f"arithmetic on {type}")
    return bits


@cache
def sign_extension(bits: int) -> Function:
    """A function from the array that holds an integer of this width to a signed array."""
    if bits in _NATIVE_WIDTHS:
        return signed
    spare = 8 * dtype_of(types.Int(bits)).itemsize - bits
    return lambda x: signed(unsigned(x) << spare) >> spare


@cache
def wrapping(bits: int) -> Function:
    """A function that wraps any integer array to this width."""
    dtype = dtype_of(types.Int(bits))
    if bits in _NATIVE_WIDTHS:
        return lambda x: x.view(dtype) if x.itemsize == dtype.itemsize else x.astype(dtype)
    return lambda x: (x.astype(np.uint64) & ((1 << bits) - 1)).astype(dtype)


def _at_width(function: Function, bits: int, *, is_signed: bool = False) -> Function:
    """Adapts a function of NumPy integers to the arrays that hold integers of this width."""
    if bits in _NATIVE_WIDTHS and not is_signed:
        return function
    read, wrap = sign_extension(bits) if is_signed else unsigned, wrapping(bits)
    return lambda *args: wrap(function(*map(read, args)))


def _product_taint(args: Sequence[Array], taints: Sequence[Array]) -> Array:
    """A factor that is surely zero masks the other."""
    x, y = (unsigned(arg) | taint for arg, taint in zip(args, taints, strict=True))
    tainted: Array = ((taints[0] | taints[1]) != 0) & (x != 0) & (y != 0)
    return tainted


def _and_taint(args: Sequence[Array], taints: Sequence[Array]) -> Array:
    tainted: Array = (taints[0] & (unsigned(args[1]) | taints[1])) | (taints[1] & unsigned(args[0]))
    return tainted


def _or_taint(args: Sequence[Array], taints: Sequence[Array]) -> Array:
    return _and_taint([~args[0], ~args[1]], taints)


def _xor_taint(_: Sequence[Array], taints: Sequence[Array]) -> Array:
    tainted: Array = taints[0] | taints[1]
    return tainted


@instruction(*_OPERATORS)
def arithmetic(b: Builder) -> Value:
    function = _OPERATORS[b.name]
    flow: Flow = _product_taint if b.name == "mul" else Spread.ELEMENT
    return b.compute(Named(b.name, _at_width(function, width(b, b.type))), *b.args, flow=flow, meaning=b.name)


@instruction(*_BITWISE)
def bitwise(b: Builder) -> Value:
    function = _BITWISE[b.name]
    flow = {"and": _and_taint, "or": _or_taint, "xor": _xor_taint}[b.name]
    return b.compute(Named(b.name, function), *b.args, flow=flow, meaning=b.name)


@instruction("shl", "lshr", "ashr")
def shift(b: Builder) -> Value:
    bits = width(b, b.type)
    value, amount = b.args
    if bits in _NATIVE_WIDTHS and not b.is_outline:
        amount = b.emit("and", b.type, amount, b.constant(b.type, bits - 1))
    return shifted(b, b.name, value, amount)


def shifted(b: Builder, opcode: str, value: Value, amount: Value) -> Value:
    shift = np.left_shift if opcode == "shl" else np.right_shift
    function = _at_width(shift, width(b, value.type), is_signed=opcode == "ashr")
    return b.compute(Named(opcode, function), value, amount, type=value.type, flow=Moves(), meaning=opcode)


def _quotient(x: Array, y: Array) -> Array:
    """Rounded toward zero."""
    quotient: Array = x // y if x.min() >= 0 and y.min() > 0 else (x - np.fmod(x, y)) // y
    return quotient


@instruction("udiv", "sdiv", "urem", "srem")
def divide(b: Builder) -> Value:
    operations: dict[str, Function] = {"udiv": np.floor_divide, "sdiv": _quotient, "urem": np.fmod, "srem": np.fmod}
    function = _at_width(operations[b.name], width(b, b.type), is_signed=b.name[0] == "s")
    divisor = b.args[1].constant
    if divisor is not None and divisor.all():
        return b.compute(Named(b.name, function), *b.args, meaning=b.name)

    def checked(context: Context, x: Array, y: Array) -> Array:
        is_allowed = context.launch.program.computes_in_masked_lanes  # a sanitizer then follows the result
        if not is_allowed and not y.all() and (lanes := context.active & (y == 0)).any():
            context.fail(Kind.ERROR, f"integer division by zero\n{context.describe(*context.first(lanes))}")
        return function(x, y)

    return b.compute(Named(b.name, checked), *b.args, contextual=True, meaning=b.name)


_COMPARISONS = {
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}


@instruction("icmp")
def compare(b: Builder) -> Value:
    predicate = b.instruction.flags[0]
    function, extend = _COMPARISONS[predicate[-2:]], sign_extension(width(b, b.args[0].type))
    if predicate[0] == "s":
        return b.compute(Named("icmp", lambda x, y: function(extend(x), extend(y)), predicate), *b.args)
    return b.compute(Named("icmp", function, predicate), *b.args)


@instruction("llvm.scmp", "llvm.ucmp")
def three_way(b: Builder) -> Value:
    type, sign = types.with_element(b.type, types.I1), b.stem.removeprefix("llvm.")[0]
    more, less = (b.emit("zext", b.type, b.emit("icmp", type, *b.args, flags=(sign + way,))) for way in ("gt", "lt"))
    return b.emit("sub", b.type, more, less)


@instruction(*[f"llvm.{name}" for name in _EXTREMES])
def extreme(b: Builder) -> Value:
    name = b.stem.removeprefix("llvm.")
    function = _at_width(_EXTREMES[name], width(b, b.type), is_signed=name[0] == "s")
    return b.compute(Named(name, function), *b.args, meaning="clamp")


@instruction("llvm.abs")
def absolute(b: Builder) -> Value:
    return b.compute(Named("abs", _at_width(np.abs, width(b, b.type), is_signed=True)), b.args[0])


def _leading_zeros(x: Array, bits: int) -> Array:
    for step in (1, 2, 4, 8, 16, 32):
        x = x | x >> step
    zeros: Array = bits - np.bitwise_count(x)
    return zeros


@instruction("llvm.ctpop", "llvm.ctlz", "llvm.cttz")
def count_bits(b: Builder) -> Value:
    bits = width(b, b.type)
    counts: dict[str, Function] = {
        "llvm.ctpop": np.bitwise_count,
        "llvm.ctlz": lambda x: _leading_zeros(x, bits),
        "llvm.cttz": lambda x: np.minimum(np.bitwise_count(~x & (x - 1)), bits),
    }
    count, wrap = counts[b.stem], wrapping(bits)
    return b.compute(lambda x: wrap(count(unsigned(x))), b.args[0])


@instruction("llvm.bswap", "llvm.bitreverse")
def reverse(b: Builder) -> Value:
    spare = 8 * dtype_of(b.type).itemsize - width(b, b.type)
    order: Literal["big", "little"] = "big" if b.stem == "llvm.bswap" else "little"

    def turn(x: Array) -> Array:
        bits = np.unpackbits(reinterpret(x.byteswap(), np.uint8), axis=-1)
        turned: Array = np.packbits(bits, axis=-1, bitorder=order).view(unsigned(x).dtype) >> spare
        return turned.view(x.dtype)

    return b.compute(Named(b.stem.removeprefix("llvm."), turn), *b.args, flow=Moves())


@instruction("llvm.fshl", "llvm.fshr")
def funnel_shift(b: Builder) -> Value:
    bits, is_left = width(b, b.type), b.stem == "llvm.fshl"

    def funnel(high: Array, low: Array, amount: Array) -> Array:
        left = amount % bits if is_left else bits - amount % bits
        shifted: Array = high << left | low >> (bits - left)
        return shifted

    return b.compute(Named("funnel", _at_width(funnel, bits), is_left), *b.args, flow=Moves((0, 1)))


def _unbounded(b: Builder) -> tuple[Function, int, int]:
    """The operation that the name holds, on unbounded integers, and the range of its type."""
    name, bits = b.stem.split(".")[1], width(b, b.args[0].type)
    read = sign_extension(bits) if name[0] == "s" else unsigned
    function = _OPERATORS[name[1:]]
    wide = np.int64 if bits < 32 or (bits == 32 and name != "umul") else object
    low = -(1 << (bits - 1)) if name[0] == "s" else 0
    return lambda x, y: function(read(x).astype(wide), read(y).astype(wide)), low, low + (1 << bits) - 1


@instruction(*[f"llvm.{sign}{name}.sat" for sign in "su" for name in ("add", "sub")])
def saturate(b: Builder) -> Value:
    exact, low, high = _unbounded(b)
    wrap, dtype = wrapping(width(b, b.type)), np.int64 if low else np.uint64
    name = b.stem.removeprefix("llvm.")
    return b.compute(Named(name, lambda x, y: wrap(exact(x, y).clip(low, high).astype(dtype))), *b.args)


@instruction(*[f"llvm.{sign}{name}.with.overflow" for sign in "su" for name in ("add", "sub", "mul")])
def with_overflow(b: Builder) -> Value:
    exact, low, high = _unbounded(b)
    type = b.args[0].type

    def overflows(x: Array, y: Array) -> Array:
        result = exact(x, y)
        outside: Array = (result < low) | (result > high)
        return outside

    wrapped = b.emit(b.stem.split(".")[1][1:], type, *b.args)
    return b.struct(wrapped, b.compute(overflows, *b.args, type=types.with_element(type, types.I1)))


@instruction(*[f"llvm.vector.reduce.{name}" for name in ("add", "mul", *_BITWISE, *_EXTREMES)])
def reduce(b: Builder) -> Value:
    name = b.stem.rpartition(".")[2]
    function = {**_OPERATORS, **_BITWISE, **_EXTREMES}[name]

    def fold(x: Array) -> Array:
        folded: Array = function.reduce(x, axis=3, keepdims=True, dtype=x.dtype)
        return folded

    return b.compute(_at_width(fold, width(b, b.type), is_signed=name[0] == "s"), *b.args, flow=Spread.LANE)

"""Lowers the named operations on floats. Those of 16 bits go by way of f32, as they do in the interpreter."""

import struct
from itertools import chain

import numpy as np

from irguard.ir import types
from irguard.ir.types import Type
from irguard.native.arithmetic import NamedUse, extended, low_bytes, lowers, lowers_elements, split
from irguard.native.assembler import ZERO, Assembler, Bytes, Lacking, Plane

_OWN = {
    **{name: name for name in ("fadd", "fsub", "fmul", "fdiv", "minnum", "maxnum", "minimum", "maximum")},
    "minimumnum": "minnum",
    "maximumnum": "maxnum",
}
_MIRRORED = {"ogt": "olt", "oge": "ole"}


def float_constant(a: Assembler, number: float) -> Plane:
    return a.constant(int.from_bytes(struct.pack("f", number), "little"))


def as_f32(a: Assembler, x: Bytes, type: Type) -> Plane:
    element = types.element_of(type)
    if element == types.F32:
        return a.word(x)
    if element not in (types.F16, types.BF16):
        raise Lacking(f"arithmetic on {element}")
    return a.word((0, 0, *x)) if element == types.BF16 else a.compute("from_f16", a.word(x))


def rounded(a: Assembler, x: Plane, type: Type) -> Bytes:
    element = types.element_of(type)
    if element == types.F32:
        return low_bytes(x, 4)
    if element not in (types.F16, types.BF16):
        raise Lacking(f"arithmetic on {element}")
    return low_bytes(a.compute("to_bf16" if element == types.BF16 else "to_f16", x, size=2), 2)


def flushed(a: Assembler, value: Bytes, type: Type) -> Bytes:
    if types.element_of(type) not in (types.F32, types.BF16):
        raise Lacking(f"flushing {type}")
    elements = split(value, types.count_of(type))
    return tuple(
        chain.from_iterable([low_bytes(a.compute("flush", as_f32(a, x, type)), 4)[-len(x) :] for x in elements])
    )


def _loop_of(a: Assembler, function: object, letter: str, count: int) -> int:
    if not isinstance(function, np.ufunc) or (signature := f"{letter * count}->{letter}") not in function.types:
        raise Lacking("a function that is not one of NumPy's")
    if function is np.power:
        raise Lacking("`pow`")  # NumPy has other rules for an exponent that is the same everywhere
    return a.numpy_loops.setdefault((function, signature), len(a.numpy_loops))


def _numpy(a: Assembler, function: object, *operands: Plane) -> Plane:
    return a.compute("numpy", *operands, numbers=(_loop_of(a, function, "f", len(operands)),))


@lowers("flush")
def _flush(a: Assembler, call: NamedUse) -> Bytes:
    return flushed(a, call.args[0], call.type)


@lowers_elements("float")
def _arithmetic(a: Assembler, call: NamedUse, *operands: Bytes) -> Bytes:
    (name, function), planes = call.detail, [as_f32(a, x, call.type) for x in operands]
    if name == "llvm.amdgcn.rsq":
        result = a.compute("fdiv", float_constant(a, 1), _numpy(a, np.sqrt, *planes))
    else:
        result = a.compute(_OWN[name], *planes) if name in _OWN else _numpy(a, function, *planes)
    return rounded(a, result, call.type)


@lowers_elements("in double")
def _in_double(a: Assembler, call: NamedUse, *operands: Bytes) -> Bytes:
    name, function = call.detail
    if types.element_of(call.type) != types.F32:
        raise Lacking(f"`{name}` on {call.type}")
    numbers = _loop_of(a, np.sqrt if name == "rsqrt" else function, "d", len(operands)), name == "rsqrt"
    return low_bytes(a.compute("numpy64", *map(a.word, operands), numbers=numbers), 4)


@lowers("reduce")
def _reduce_in_order(a: Assembler, call: NamedUse) -> Bytes:
    counts = (types.count_of(value.type) for value in call.operation.inputs)
    total, *others = chain.from_iterable(map(split, call.args, counts))
    for x in others:
        total = rounded(a, a.compute(call.detail, as_f32(a, total, call.type), as_f32(a, x, call.type)), call.type)
    return total


@lowers_elements("fma")
def _fused(a: Assembler, call: NamedUse, *operands: Bytes) -> Bytes:
    if types.element_of(call.type) == types.F16:
        raise Lacking("`fma` on half")  # NumPy rounds a double to it in one step
    return rounded(a, a.compute("fma", *[as_f32(a, x, call.type) for x in operands]), call.type)


@lowers_elements("ldexp")
def _scale(a: Assembler, call: NamedUse, x: Bytes, exponent: Bytes) -> Bytes:
    if types.element_of(call.type) != types.F32 or call.bits(1) != 32:
        raise Lacking(f"`ldexp` on {call.type}")
    return low_bytes(a.compute("ldexp", a.word(x), a.word(exponent)), 4)


@lowers_elements("fneg", "fabs", "copysign")
def _sign(a: Assembler, call: NamedUse, x: Bytes, *other: Bytes) -> Bytes:
    top, sign = x[-4:], 1 << min(8 * len(x), 32) - 1
    if call.name == "fneg":
        word = a.compute("xor", a.word(top), a.constant(sign))
    else:
        word = a.compute("and", a.word(top), a.constant(sign - 1))
    for y in other:
        word = a.compute("or", word, a.compute("and", a.word(y[-4:]), a.constant(sign)))
    return x[:-4] + low_bytes(word, len(top))


@lowers_elements("fcmp")
def _compare(a: Assembler, call: NamedUse, *operands: Bytes) -> Bytes:
    (predicate, is_negated), type = call.detail, call.operation.inputs[0].type
    planes = [as_f32(a, x, type) for x in (operands[::-1] if predicate in _MIRRORED else operands)]
    result = ZERO if predicate == "false" else a.compute(_MIRRORED.get(predicate, predicate), *planes, size=1)
    return low_bytes(a.compute("xor", result, a.constant(1), size=1) if is_negated else result, 1)


@lowers_elements("class")
def _is_in_class(a: Assembler, call: NamedUse, x: Bytes, mask: Bytes) -> Bytes:
    if types.element_of(call.operation.inputs[0].type) != types.F32:
        raise Lacking("the class of a float that is not f32")
    return low_bytes(a.compute("is_in_class", a.word(x), a.word(mask), size=1), 1)


@lowers_elements("to float")
def _to_float(a: Assembler, call: NamedUse, x: Bytes) -> Bytes:
    source, bits, is_signed = call.operation.inputs[0].type, call.bits(0), call.detail
    if types.is_float(source):
        return rounded(a, as_f32(a, x, source), call.type)
    if (bits > 16 and types.element_of(call.type) == types.BF16) or (bits == 64 and not is_signed):
        raise Lacking(f"a conversion from {source} to {call.type}")  # by way of f32 it could round twice
    name = "from_signed64" if bits == 64 else "from_signed" if is_signed else "from_unsigned"
    return rounded(a, a.compute(name, *extended(a, x, bits, is_signed)), call.type)


@lowers_elements("to integer")
def _to_integer(a: Assembler, call: NamedUse, x: Bytes) -> Bytes:
    bits, is_signed = call.bits(), call.detail
    if bits not in (8, 16, 32):
        raise Lacking(f"a conversion to {call.type}")
    whole = a.compute("to_signed" if is_signed else "to_unsigned", as_f32(a, x, call.operation.inputs[0].type))
    if bits < 32 and is_signed:
        limit = 1 << bits - 1
        whole = a.compute("smax", a.compute("smin", whole, a.constant(limit - 1)), a.constant(-limit))
    elif bits < 32:
        whole = a.compute("umin", whole, a.constant((1 << bits) - 1))
    return low_bytes(whole, call.size())

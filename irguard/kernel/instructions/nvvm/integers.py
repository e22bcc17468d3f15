"""Arithmetic on integers. It is decoded into LLVM's own, so that the passes that follow addresses understand it."""

import numpy as np

from irguard.ir import types
from irguard.kernel.arrays import Array, signed, unsigned
from irguard.kernel.builder import Builder
from irguard.kernel.instructions.nvvm.block import FLOATS, INTEGERS, Ptx, statement
from irguard.kernel.instructions.nvvm.floats import SHARED_WITH_INTEGERS
from irguard.kernel.minifloats import packed_integers
from irguard.kernel.operations import Spread, Value

_OPCODES = {
    "div": ("udiv", "sdiv"),
    "rem": ("urem", "srem"),
    "min": ("llvm.umin", "llvm.smin"),
    "max": ("llvm.umax", "llvm.smax"),
}
"""Unsigned, and signed."""
_CARRY = "the carry"


@statement(*SHARED_WITH_INTEGERS, "rem", "addc", "subc", "madc")
def arithmetic(p: Ptx) -> None:
    if p.name in SHARED_WITH_INTEGERS and (name := p.take(*FLOATS)):
        SHARED_WITH_INTEGERS[p.name](p, FLOATS[name])
        return
    b, name = p.b, p.need(*INTEGERS)
    type, is_signed = INTEGERS[name], name[0] == "s"
    target, *sources = p.operands(2 if p.name in ("neg", "abs") else 4 if p.name.startswith("mad") else 3)
    x, *others = (p.read(source, type) for source in sources[:2])
    if p.name in _OPCODES:
        result = b.emit(_OPCODES[p.name][is_signed], type, x, *others)
    elif not others:
        result = b.emit("sub", type, b.constant(type, 0), x) if p.name == "neg" else b.emit("llvm.abs", type, x)
    elif p.name.startswith("m"):
        result = _product(b, x, others[0], p.need("lo", "hi", "wide"), is_signed)
        result = _sum(p, "add", result, p.read(sources[2], result.type)) if sources[2:] else result
    else:
        result = _sum(p, p.name[:3], x, others[0])
    p.write(target, result)


def _product(b: Builder, x: Value, y: Value, part: str, is_signed: bool) -> Value:
    if part == "lo":
        return b.emit("mul", x.type, x, y)
    if part == "hi":
        return b.compute(lambda x, y: _high_half(x, y, is_signed), x, y, type=x.type)
    wide = types.Int(2 * types.bits_of(x.type))
    return b.emit("mul", wide, *(b.emit("sext" if is_signed else "zext", wide, each) for each in (x, y)))


def _high_half(x: Array, y: Array, is_signed: bool) -> Array:
    wide = object if x.itemsize == 8 else np.int64 if is_signed else np.uint64
    left, right = ((signed(each) if is_signed else each).astype(wide) for each in (x, y))
    return np.asarray(left * right >> 8 * x.itemsize & (1 << 8 * x.itemsize) - 1).astype(x.dtype)


def _sum(p: Ptx, opcode: str, x: Value, y: Value) -> Value:
    """`addc`, `subc` and `madc` take the carry, and `.cc` sets it."""
    b, type = p.b, x.type
    terms = [y]
    if p.name.endswith("c"):
        terms.append(p.cast(p.registers.get(_CARRY) or p.refuse("no statement of this call has set the carry"), type))
    carry, sets_carry = b.constant(types.I1, 0), p.take("cc")
    for term in terms:
        total = b.emit(opcode, type, x, term)
        if sets_carry:
            wrapped = b.emit("icmp", types.I1, *((total, x) if opcode == "add" else (x, term)), flags=("ult",))
            carry = b.emit("or", types.I1, carry, wrapped)
        x = total
    if sets_carry:
        p.registers[_CARRY] = p.chosen(carry, _CARRY)
    return x


@statement("dp4a")
def dot_product(p: Ptx) -> None:
    signs = [p.need("u32", "s32") == "s32" for _ in range(2)]

    def dot(x: Array, y: Array, addend: Array) -> Array:
        products = packed_integers(x, 8, signs[0]) * packed_integers(y, 8, signs[1])
        return np.asarray(unsigned(products.sum(axis=3, keepdims=True, dtype=np.int32)) + addend)

    p.apply(dot, *[types.I32] * 4, flow=Spread.LANE)

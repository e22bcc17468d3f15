"""Moves, logic, shifts and bit fields."""

from functools import partial

import numpy as np

from irguard.ir import types
from irguard.kernel.arrays import Array, concatenate, reinterpret, signed, unsigned
from irguard.kernel.builder import Builder
from irguard.kernel.instructions.llvm.integers import shifted, width
from irguard.kernel.instructions.nvvm.block import INTEGERS, TYPES, Ptx, statement
from irguard.kernel.operations import Moves, Spread, Value
from irguard.kernel.vendors.nvidia import NVIDIA

_WORD, _WIDE = types.I32, types.Int(128)
_LOGICAL = ("pred", "b16", "b32", "b64")


@statement("mov")
def move(p: Ptx) -> None:
    target, source = p.operands(2)
    p.write(target, p.read(source, TYPES[p.need(*TYPES)]))


@statement("and", "or", "xor", "not")
def logic(p: Ptx) -> None:
    type = TYPES[p.need(*_LOGICAL)]
    target, *sources = (*p.operands(2), "-1") if p.name == "not" else p.operands(3)
    p.write(target, p.b.emit(p.name.replace("not", "xor"), type, *(p.read(source, type) for source in sources)))


@statement("lop3")
def any_logic(p: Ptx) -> None:
    """As a choice by each operand in turn, so that a mask still drops the taint of what it masks."""
    p.need("b32")
    b, (target, *sources, table) = p.b, p.operands(5)
    ones = b.constant(_WORD, -1)

    def of(table: int, values: list[Value]) -> Value:
        half = 1 << len(values) >> 1
        if table in (0, (1 << max(2 * half, 1)) - 1):
            return b.constant(_WORD, -bool(table))
        if_clear, if_set = table & (1 << half) - 1, table >> half
        if if_clear == if_set:
            return of(if_set, values[1:])
        cases = (values[0], if_set), (b.emit("xor", _WORD, values[0], ones), if_clear)
        return b.emit("or", _WORD, *(b.emit("and", _WORD, chosen, of(rest, values[1:])) for chosen, rest in cases))

    p.write(target, of(p.number(table) & 255, [p.read(source, _WORD) for source in sources]))


def _shift(b: Builder, opcode: str, value: Value, amount: Value) -> Value:
    """An amount of the width or more shifts every bit out."""
    limit = b.constant(amount.type, width(b, value.type))
    return shifted(b, opcode, value, b.emit("trunc", value.type, b.emit("llvm.umin", amount.type, amount, limit)))


@statement("shl", "shr")
def shift(p: Ptx) -> None:
    name, (target, value, amount) = p.need(*INTEGERS), p.operands(3)
    opcode = "shl" if p.name == "shl" else "ashr" if name[0] == "s" else "lshr"
    p.write(target, _shift(p.b, opcode, p.read(value, INTEGERS[name]), p.read(amount, _WORD)))


@NVIDIA.instruction("shl", "lshr", "ashr")
def llvm_shift(b: Builder) -> Value:
    if b.type == _WIDE and b.name == "lshr":
        return b.compute(partial(_in_128_bits, np.right_shift), *b.args, flow=Moves())
    return _shift(b, b.name, *b.args)


@NVIDIA.instruction("mul")
def llvm_multiply(b: Builder) -> Value:
    """Triton takes the high half of a 64-bit product from one of 128 bits."""
    if b.type == _WIDE:
        return b.compute(partial(_in_128_bits, np.multiply), *b.args, flow=Spread.LANE)
    return b.emit("mul", b.type, *b.args)


def _in_128_bits(function: np.ufunc, *operands: Array) -> Array:
    places = np.arange(0, 128, 32).astype(object)
    result = function(*((words.astype(object) << places).sum(axis=3, keepdims=True) for words in operands))
    return np.asarray(result >> places & 0xFFFFFFFF).astype(np.uint32)


@statement("shf")
def funnel_shift(p: Ptx) -> None:
    p.need("b32")
    is_left, clamps = p.need("l", "r") == "l", p.need("clamp", "wrap") == "clamp"

    def run(low: Array, high: Array, amount: Array) -> Array:
        both, amount = high.astype(np.uint64) << 32 | low, np.minimum(amount, 32) if clamps else amount & 31
        return np.asarray(both << amount >> 32 if is_left else both >> amount).astype(np.uint32)

    p.apply(run, *[_WORD] * 4, flow=Moves((0, 1)))


@statement("prmt")
def permute(p: Ptx) -> None:
    """Each nibble of the selector names a byte, or with its top bit that byte's sign."""
    p.need("b32")

    def run(low: Array, high: Array, selector: Array) -> Array:
        nibbles = selector >> np.arange(0, 16, 4, dtype=np.uint32)
        octets = np.take_along_axis(reinterpret(concatenate(low, high), np.uint8), nibbles & 7, axis=3)
        return reinterpret(np.where(nibbles & 8, unsigned(signed(octets) >> 7), octets), np.uint32)

    p.apply(run, *[_WORD] * 4, flow=Moves((0, 1)))


def _field(start: Array, length: Array) -> Array:
    return np.asarray(~(np.uint32(0xFFFFFFFF) << (length & 255)) << (start & 255))


@statement("bfe")
def extract_field(p: Ptx) -> None:
    is_signed = p.need("u32", "s32") == "s32"

    def run(x: Array, start: Array, length: Array) -> Array:
        start, length = start & 255, length & 255
        kept = _field(start, length) >> start
        sign = (x >> np.minimum(start + length - 1, 31) & 1) * (length > 0) * is_signed
        return np.asarray(x >> start & kept | ~kept * sign)

    p.apply(run, *[_WORD] * 4, flow=Moves())


@statement("bfi")
def insert_field(p: Ptx) -> None:
    p.need("b32")

    def run(new: Array, old: Array, start: Array, length: Array) -> Array:
        return np.asarray(new << (start & 255) & _field(start, length) | old & ~_field(start, length))

    p.apply(run, *[_WORD] * 5, flow=Moves((0, 1)))


@statement("popc", "clz", "brev")
def whole_word(p: Ptx) -> None:
    type, (target, source) = INTEGERS[p.need("b32", "b64")], p.operands(2)
    name = {"popc": "llvm.ctpop", "clz": "llvm.ctlz", "brev": "llvm.bitreverse"}[p.name]
    p.write(target, p.b.emit(name, type, p.read(source, type)))


@statement("bfind")
def find_top_bit(p: Ptx) -> None:
    is_signed, gives_shift = p.need("u32", "s32") == "s32", p.take("shiftamt")

    def run(x: Array) -> Array:
        place = np.frexp(np.where(is_signed & (signed(x) < 0), ~x, x).astype(np.float64))[1] - 1
        return np.where(place < 0, -1, 31 - place if gives_shift else place).astype(np.uint32)

    p.apply(run, _WORD, _WORD)

"""What each integer operation makes of `Linear` values."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from irguard.analysis.reach.forms import Linear, Term, Varying, either
from irguard.ir import types
from irguard.kernel.operations import Compute, MemoryOperation, Operation
from irguard.kernel.outline import Undecoded

ANY_INDEX = 2**31 - 1
_HASH_DIVISOR = 1 << 16
"""Dividing by less changes units or finds a row; dividing by more takes the top bits of a hash."""
_MOVES = ("move", "freeze", "bitcast", "addrspacecast", "ptrtoint", "ptrtoaddr", "inttoptr")
_UNIFORM: dict[str, Callable[[int, int], int]] = {
    **dict.fromkeys(("sdiv", "udiv"), lambda a, b: a // (b or 1)),
    **dict.fromkeys(("srem", "urem"), lambda a, b: a % (b or 1)),
    **dict.fromkeys(("lshr", "ashr"), lambda a, b: a >> (b & 63)),
    "min": min,
    "max": max,
    "and": int.__and__,
    "or": int.__or__,
    "xor": int.__xor__,
}


def meaning_of(operation: Operation) -> str:
    """`load` for all that reads memory, and the instruction's name for an operation that names no meaning."""
    if isinstance(operation, MemoryOperation):
        return "load"
    name = operation.site.name
    # A cast between a pointer and an integer of another width is no `trunc` or `zext` here.
    return (operation.meaning or name) if isinstance(operation, Compute | Undecoded) and name not in _MOVES else name


def bits_in(type: types.Type) -> int:
    return types.element_of(type).bits


def apply(at: Operation, bits: int, args: Sequence[Linear]) -> Linear:
    """For one element of the result."""
    name = meaning_of(at)
    if name in _MOVES:
        return args[0]
    if name in _UNIFORM and not any(arg.terms or arg.tensors for arg in args):
        return Linear(_UNIFORM[name](args[0].constant, args[1].constant), {}, any(arg.is_runtime for arg in args))
    if name in _RULES and (result := _RULES[name](at, bits, *args)) is not None:
        return result
    return Linear.varying(min(2**bits - 1, ANY_INDEX), any(arg.is_data for arg in args))


def _multiply(at: Operation, bits: int, left: Linear, right: Linear) -> Linear:
    blamed = at if bits < 64 else None
    if left.terms and right.terms:
        if min(left.largest, right.largest) <= 1:  # a condition
            return max(left, right, key=lambda each: each.largest)
        is_runtime = min(left.largest, right.largest) >= ANY_INDEX
        # Which of the two is the stride cannot be told, so neither counts as an index that data chooses.
        return Linear.varying(left.largest * right.largest).times(1, blamed, is_runtime)
    value, factor = (right, left) if right.terms else (left, right)
    return value.times(factor.constant or int(factor.is_runtime), blamed, factor.is_runtime)


def _shift_left(at: Operation, bits: int, value: Linear, amount: Linear) -> Linear | None:
    return None if amount.terms else _multiply(at, bits, value, _power_of_two(amount))


def _power_of_two(amount: Linear) -> Linear:
    return replace(amount, constant=1 << (amount.constant & 63))


def _divide(at: Operation, bits: int, value: Linear, divisor: Linear) -> Linear | None:
    bound = 2 ** (bits - (meaning_of(at) in ("sdiv", "ashr")))
    if meaning_of(at) in ("lshr", "ashr"):
        divisor = _power_of_two(divisor)
    if value.tensors:
        return Linear()  # the high half of an address, for which the low half stands
    if divisor.terms or (bits < 64 and divisor.is_fixed and divisor.constant >= _HASH_DIVISOR):
        # A quotient of two unknowns, such as a round by a count of rows, is no index that data chooses freely.
        is_data = value.is_data and not divisor.terms
        return Linear.varying(min(value.largest, bound) / max(divisor.constant, 1), is_data)
    return value.read(bound, at).over(divisor, bound)


def _remainder(at: Operation, bits: int, value: Linear, divisor: Linear) -> Linear:
    largest = abs(divisor.constant) - 1 if divisor.is_fixed else ANY_INDEX
    modulus = math.inf if divisor.terms or divisor.constant <= 0 else divisor.constant
    return Linear(terms={Varying(min(value.largest, largest), value.is_data, modulus=modulus): Term()})


def _mask(at: Operation, bits: int, left: Linear, right: Linear) -> Linear:
    value, mask = (right, left) if right.terms or right.tensors else (left, right)
    if value.tensors or (not mask.terms and mask.constant < 0):
        return value
    if mask.is_fixed and mask.constant.bit_length() >= 31:
        return value.read(2 ** mask.constant.bit_length(), at)
    return Linear.varying(min(value.largest, mask.largest, ANY_INDEX), value.is_data)


def _combine(at: Operation, bits: int, left: Linear, right: Linear) -> Linear:
    """`or` and `xor` join fields or swizzle low bits, and either way the result is about the sum."""
    if right.is_fixed and right.constant == -1:
        return left.times(-1)
    if meaning_of(at) == "xor" and left.terms.keys() & right.terms.keys():
        return either([left, right])
    return left.plus(right)


def _least(at: Operation, bits: int, left: Linear, right: Linear) -> Linear:
    if math.isfinite(bound := min(left.largest, right.largest)) and bound < ANY_INDEX:
        return Linear.varying(bound, left.is_data or right.is_data)
    return either([left, right])


def _widen(at: Operation, bits: int, value: Linear) -> Linear:
    is_signed = meaning_of(at) == "sext" or "nneg" in at.site.flags
    return value.read(2 ** (bits_in(at.inputs[0].type) - is_signed), at)


def _truncate(at: Operation, bits: int, value: Linear) -> Linear:
    return value.narrowed(at) if bits >= 32 else Linear.varying(min(value.largest, 2**bits - 1), value.is_data)


def _step(at: Compute, bits: int, pointer: Linear, index: Linear) -> Linear:
    return pointer.plus(index.read(2 ** (bits_in(at.inputs[1].type) - 1), at).times(at.stride))


_RULES: dict[str, Callable[..., Linear | None]] = {
    "add": lambda at, bits, left, right: left.plus(right),
    "sub": lambda at, bits, left, right: left.plus(right.times(-1)),
    "mul": _multiply,
    "shl": _shift_left,
    **dict.fromkeys(("sdiv", "udiv", "lshr", "ashr"), _divide),
    **dict.fromkeys(("srem", "urem"), _remainder),
    "and": _mask,
    **dict.fromkeys(("or", "xor"), _combine),
    "min": _least,
    "max": lambda at, bits, *both: either(both),
    "bpermute": lambda at, bits, lane, value: value,
    "step": _step,
    "select": lambda at, bits, condition, *both: either(both),
    **dict.fromkeys(("sext", "zext"), _widen),
    "trunc": _truncate,
}

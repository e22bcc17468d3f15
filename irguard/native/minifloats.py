"""Lowers conversions to and from floats of 8 bits and fewer."""

from itertools import chain

import ml_dtypes
import numpy as np

from irguard.kernel.minifloats import E8M0, Minifloat
from irguard.kernel.named import NARROW
from irguard.native.arithmetic import NamedUse, low_bytes, lowers, lowers_elements
from irguard.native.assembler import Assembler, Bytes, Lacking, Plane, bytes_of
from irguard.native.floats import as_f32, rounded


def looked_up(a: Assembler, format: Minifloat, octets: Bytes) -> list[Plane]:
    """An f32 for each code. The format may also be one of small integers, which has the same fields."""
    if format.bits not in (4, 8):
        raise Lacking(f"numbers of {format.bits} bits")
    values, codes = format.values.view(np.int32), np.arange(256)
    tables = [a.table(values[codes >> start & len(values) - 1]) for start in range(0, 8, format.bits)]
    return list(chain(*([a.compute("look_up", a.word((x,)), numbers=(it,)) for it in tables] for x in octets)))


@lowers(NARROW)
def _unpack(a: Assembler, call: NamedUse) -> Bytes:
    planes = looked_up(a, call.detail, call.args[0])
    return bytes_of(planes, 4 * len(planes))


def _power_of_two(a: Assembler, scale: Bytes) -> Plane:
    return looked_up(a, E8M0, low_bytes(a.compute("lshr", a.word(scale), a.constant(23)), 1))[0]


@lowers_elements("scale")
def _scale(a: Assembler, call: NamedUse, x: Bytes, scale: Bytes) -> Bytes:
    return rounded(a, a.compute("fmul", a.word(x), _power_of_two(a, scale)), call.type)


@lowers_elements("to minifloat")
def _encode(a: Assembler, call: NamedUse, x: Bytes, *scale: Bytes) -> Bytes:
    """What becomes of a NaN, or of an overflow in 8 bits, is left to the interpreter."""
    format: Minifloat = call.detail
    number, facts = as_f32(a, x, call.operation.inputs[0].type), ml_dtypes.finfo(format.dtype)
    if scale:
        number = a.compute("fdiv", number, _power_of_two(a, *scale))  # exact, unless it is far out of range
    code = a.compute("to_minifloat", number, numbers=(facts.nmant, facts.minexp))
    largest = a.constant(format.encode(np.array([facts.max], np.float32)).item())
    if format.bits == 8:
        a.check("check_false", a.compute("ult", largest, code, size=1))
    else:
        a.check("check_false", a.compute("uno", number, number, size=1))
        code = a.compute("umin", code, largest)
    is_negative = a.compute("lshr", number, a.constant(31), size=1)
    if format.values[1 << format.bits - 1] != 0:  # it has no -0
        is_negative = a.compute("umin", is_negative, code, size=1)
    return low_bytes(a.compute("or", code, a.compute("shl", is_negative, a.constant(format.bits - 1))), 1)


@lowers("insert two fields")
def _insert_two_fields(a: Assembler, call: NamedUse) -> Bytes:
    (start, bits), (codes, old) = call.detail, call.args
    word = a.compute("and", a.word(old), a.constant(~((4**bits - 1) << start)))
    for place, code in enumerate(codes):
        turn = start + place * bits
        word = a.compute("insert", word, a.word((code,)), numbers=(turn, (2**bits - 1) << turn))
    return low_bytes(word, 4)

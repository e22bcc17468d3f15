"""Comparisons, and choices by their results."""

from irguard.ir import types
from irguard.kernel.denormals import flushed
from irguard.kernel.instructions.nvvm.block import FLOATS, TYPES, Ptx, statement
from irguard.kernel.operations import Value

_ORDERS = ("eq", "ne", "lt", "le", "gt", "ge")
_UNSIGNED = {"lo": "lt", "ls": "le", "hi": "gt", "hs": "ge"}
_OF_FLOATS = {**{it: f"o{it}" for it in _ORDERS}, **{f"{it}u": f"u{it}" for it in _ORDERS}, "num": "ord", "nan": "uno"}
"""LLVM's names for them."""


def _test(p: Ptx, name: str, sources: list[str]) -> Value:
    b, type = p.b, TYPES[name]
    values, result = [p.read(source, type) for source in sources], types.with_element(type, types.I1)
    if name in FLOATS:
        values = [b.compute(flushed, value, type=type) for value in values] if p.take("ftz") else values
        return b.emit("fcmp", result, *values, flags=(_OF_FLOATS[p.need(*_OF_FLOATS)],))
    order = p.need(*_ORDERS, *_UNSIGNED)
    sign = "" if order in ("eq", "ne") else "s" if name[0] == "s" else "u"
    return b.emit("icmp", result, *values, flags=(sign + _UNSIGNED.get(order, order),))


@statement("setp")
def set_predicate(p: Ptx) -> None:
    """The second of `p|q` gets the opposite, or for a pair of halves, the result for the second."""
    b, join = p.b, p.take("and", "or", "xor")
    targets, *sources = p.operands(4 if join else 3)
    test = _test(p, p.need(*TYPES), sources[:2])
    if isinstance(test.type, types.Vector):
        results = [b.emit("extractelement", types.I1, test, b.constant(types.I32, place)) for place in range(2)]
    else:
        results = [test, b.emit("xor", types.I1, test, b.constant(types.I1, 1))]
    if join:
        results = [b.emit(join, types.I1, result, p.read(sources[2], types.I1)) for result in results]
    for target, result in zip(targets.split("|"), results, strict=False):
        p.write(target.strip(), result)


@statement("set")
def set_number(p: Ptx) -> None:
    """True is 1 in a float, and all ones in an integer."""
    type, (target, *sources) = TYPES[p.need(*TYPES)], p.operands(3)
    test = _test(p, p.need(*TYPES), sources)
    bits = types.bits_of(type) // types.count_of(test.type)
    if types.is_float(type):
        p.write(target, p.b.emit("uitofp", type, test))
    else:
        p.write(target, p.b.emit("sext", types.with_element(test.type, types.Int(bits)), test))


@statement("selp")
def select(p: Ptx) -> None:
    type, (target, *sources, condition) = TYPES[p.need(*TYPES)], p.operands(4)
    p.write(target, p.b.emit("select", type, p.read(condition, types.I1), *(p.read(it, type) for it in sources)))

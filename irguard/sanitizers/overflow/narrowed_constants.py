"""Negative constants that the optimiser has made positive, by clearing top bits that a later shift or truncation drops.

`(i - 1) << 11` becomes `(i + 2097151) << 11`, which wraps although the source does not.
"""

from functools import lru_cache

from irguard.ir import types
from irguard.kernel.decoded import Kernel
from irguard.kernel.operations import Compute, Operation, Value

_CARRYING = ("add", "sub", "mul", "or", "select")
"""No bit of their result depends on a higher bit of an operand."""


@lru_cache(maxsize=16)
def narrowed_constants(kernel: Kernel) -> dict[Operation, dict[int, int]]:
    """For each operation with such constants: by operand, the true value minus the written one."""
    users: dict[Value, list[Operation]] = {}
    for block in kernel.blocks:
        phis = [phi.definition for edge in block.edges for phi, _ in edge.moves if phi.definition]
        for user in (*block.operations, block.branch, *phis):
            for value in user.inputs:
                users.setdefault(value, []).append(user)
    unread: dict[Operation, int] = {}
    found: dict[Operation, dict[int, int]] = {}
    for operation in reversed([op for op in kernel.operations(Compute) if integer_bits(op.result)]):
        assert operation.result is not None
        bits = min((_drops(user, operation.result, unread) for user in users.get(operation.result, ())), default=0)
        unread[operation] = bits
        if not bits or operation.meaning not in _CARRYING:
            continue
        # A constant may have been narrowed for a truncation alone, whatever a later shift drops.
        read = integer_bits(operation.result) - bits
        for place, value in enumerate(operation.inputs):
            for kept in (read, 32) if bits > 32 else (read,):
                if value.constant is not None and (value.constant >> kept - 1 == 1).all():
                    found.setdefault(operation, {})[place] = -(1 << kept)
    return found


def _drops(user: Operation, value: Value, unread: dict[Operation, int]) -> int:
    """How many of the value's top bits make no difference, by way of this user."""
    if isinstance(user, Compute) and user.meaning == "trunc" and integer_bits(user.result):
        return integer_bits(value) - integer_bits(user.result) + unread.get(user, 0)
    if not isinstance(user, Compute) or user.meaning not in (*_CARRYING, "shl"):
        return 0
    bits, amount = unread.get(user, 0), user.inputs[1].constant
    if user.meaning == "shl" and user.inputs[1] is value:
        return 0
    if user.meaning in ("shl", "mul") and amount is not None and (number := int(amount.min())) == amount.max():
        bits += number if user.meaning == "shl" else (number & -number).bit_length() - 1
    return max(min(bits, integer_bits(value) - 1), 0)


def integer_bits(value: Value | None) -> int:
    """0 unless it is an i32 or an i64."""
    element = value and types.element_of(value.type)
    return 32 if element == types.I32 else 64 if element == types.I64 else 0

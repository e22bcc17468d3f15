"""The routines that stand in for intrinsics, and how one is looked up.

A routine is the body of an LLVM function. Its parameters are `%mask` (the active lanes), `%site` (for
`@wave.require`), and the call's own as `%a0`, `%a1` and so on. It leaves its result in `%r`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from irguard.ir import Constant, Instruction
from irguard.kernel.registry import Registry
from irguard.model import Target


class Refusal(Exception):
    """The reason why an instruction cannot be run faithfully."""


class Direction(Enum):
    READ = auto()
    WRITE = auto()


@dataclass(frozen=True)
class Routine:
    body: str = ""
    access: Direction | None = None
    """To global memory."""
    refuses_when: str = ""
    """What the body's `@wave.require` guards against."""
    is_large: bool = False


_MAKERS: Registry[Callable[[Instruction, Target], Routine]] = Registry()
routine = _MAKERS.register


def routine_for(call: Instruction, target: Target) -> Routine:
    if maker := _MAKERS.lookup(call.callee or ""):
        return maker(call, target)
    raise Refusal("the cuda device has no translation of it")


def immediate(call: Instruction, index: int) -> int:
    operand = call.operands[index]
    if not isinstance(operand, Constant) or not isinstance(operand.value, int):
        raise Refusal(f"operand {index + 1} is not a constant")
    return operand.value

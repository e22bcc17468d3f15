"""The routines that stand in for intrinsics, and how one is looked up.

A routine is the body of an LLVM function. Its parameters are `%mask` (the active lanes), `%site` (for
`@wave.require`), and the call's own as `%a0`, `%a1` and so on. It leaves its result in `%r`.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from irguard.ir import Constant, Instruction
from irguard.model import Target


class Refusal(Exception):
    """The reason why an instruction cannot be run faithfully."""


class GlobalAccess(Enum):
    READ = auto()
    WRITE = auto()


@dataclass(frozen=True)
class Routine:
    body: str = ""
    access: GlobalAccess | None = None
    """To global memory."""
    refuses_when: str = ""
    """What the body's `@wave.require` guards against."""
    is_large: bool = False


Maker = Callable[[Instruction, Target], Routine]
_makers: list[tuple[re.Pattern[str], Maker]] = []


def routine(pattern: str) -> Callable[[Maker], Maker]:
    """Register a maker for the callees that match, whatever types their names end in."""

    def register(maker: Maker) -> Maker:
        _makers.append((re.compile(rf"(?:{pattern})(?:\.(?:v\d+)?(?:i|f|bf|p)\d+)*"), maker))
        return maker

    return register


def routine_for(call: Instruction, target: Target) -> Routine:
    for pattern, maker in _makers:
        if pattern.fullmatch(call.callee or ""):
            return maker(call, target)
    raise Refusal("the cuda device has no translation of it")


def immediate(call: Instruction, index: int) -> int:
    operand = call.operands[index]
    if not isinstance(operand, Constant) or not isinstance(operand.value, int):
        raise Refusal(f"operand {index + 1} is not a constant")
    return operand.value

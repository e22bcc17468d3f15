"""Names for the functions that the native engine has too. It leaves a kernel with any other to the interpreter."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

PER_LAUNCH = "per launch"
"""With constant inputs, it is the same in every workgroup and under any mask, so it can be computed once."""
FIXED_PATTERN = "fixed pattern"
"""It is a `Moves`. In a whole wave, and with its other inputs constant, each byte always goes to the same place."""
NARROW = "narrow"
"""It unpacks codes of 8 bits or fewer to f32. Its detail has their `bits`, and the `values` that they stand for."""


@dataclass(frozen=True)
class Named:
    """`function` is the definition. A test holds the native engine to its bits."""

    name: str
    function: Callable[..., Any]
    detail: Any = None
    """What the name and the types of the operands do not say."""

    def __call__(self, *args: Any) -> Any:
        return self.function(*args)

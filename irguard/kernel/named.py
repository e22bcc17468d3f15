"""Names for the functions that the native engine has too. It leaves a kernel with any other to the interpreter."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from irguard.kernel.arrays import Array

PER_LAUNCH = "per launch"
"""With constant inputs, it is the same in every workgroup and under any mask, so it can be computed once."""
FIXED_PATTERN = "fixed pattern"
"""It is a `Moves`. In a whole wave, and with its other inputs constant, each byte always goes to the same place."""


@dataclass(frozen=True)
class Named:
    """`function` is the definition. A test holds the native engine to its bits."""

    name: str
    function: Callable[..., Array]
    detail: Any = None
    """What the name and the types of the operands do not say."""

    def __call__(self, *args: Any) -> Array:
        return self.function(*args)

"""The range of a size that a kernel's author supports."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Size:
    """From `low` to `high`, ends included. Only multiples of `multiple_of` are tried."""

    low: int
    high: int
    multiple_of: int = 1

    def __post_init__(self) -> None:
        if any(type(number) is not int for number in (self.low, self.high, self.multiple_of)):
            raise TypeError(f"{self} has something that is not an int")
        if not 0 <= self.low <= self.high or self.multiple_of < 1:
            raise ValueError(f"{self} is no range; it needs 0 <= low <= high, and multiple_of of 1 or more")
        if self.first > self.last:
            raise ValueError(f"{self} holds no multiple of {self.multiple_of}")

    @property
    def first(self) -> int:
        return -(-self.low // self.multiple_of) * self.multiple_of

    @property
    def last(self) -> int:
        return self.high // self.multiple_of * self.multiple_of

    def __contains__(self, value: int) -> bool:
        return self.low <= value <= self.high and value % self.multiple_of == 0

    def around(self, limit: int) -> list[int]:
        """The nearest values on each side of the limit, and the limit itself."""
        step = self.multiple_of
        return [value for value in ((limit - 1) // step * step, limit, (limit // step + 1) * step) if value in self]


def checked(sizes: Any, function: Callable[..., Any]) -> dict[str, Size]:
    if not isinstance(sizes, Mapping) or not all(isinstance(size, Size) for size in sizes.values()):
        raise TypeError(f"sizes is {sizes!r:.80}; it is a dict such as {{'rows': irguard.Size(1, 4096)}}")
    parameters = inspect.signature(function).parameters
    if unknown := [name for name in sizes if name not in parameters]:
        raise ValueError(f"sizes names `{unknown[0]}`, which is no parameter of suite {function.__name__}")
    return dict(sizes)


def spelled(sizes: Mapping[str, int]) -> str:
    """`m = 349,526, n = 128`."""
    return ", ".join(f"{name} = {value:,}" for name, value in sizes.items())

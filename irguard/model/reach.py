"""How far a kernel's address arithmetic can go in a tensor before it wraps."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from irguard.findings import Frame
from irguard.model.grouping import group_by_key

SMALLEST_REACH = 1 << 31
_LARGEST_CARD = 288 << 30
_NUMBERED = re.compile(r"(.+) argument (\d+)")
_UNITS = {"GiB": 1 << 30, "MiB": 1 << 20, "KiB": 1 << 10, "bytes": 1}
_LIMIT = re.compile(rf"(\d{{1,20}}) ({'|'.join(_UNITS)})( per slice)?")


@dataclass(frozen=True)
class Reach:
    """Two are equal if their limits are, wherever the cause lies. A golden records only `limit`."""

    bytes: int | None = None
    """None if nothing wraps within a terabyte."""
    per_slice: bool = False
    """A wider offset picks a slice, such as one batch, and the limit holds within that."""
    is_known: bool = True
    """False if the address goes where irguard cannot follow it, such as into inline assembly."""
    cause: str = field(default="", compare=False)
    """Such as `32-bit multiply`."""
    stack: tuple[Frame, ...] = field(default=(), compare=False)
    """Where the cause is, from that line outwards. Empty without line tables."""
    is_new_in_format3: bool = field(default=False, compare=False)
    """Its kernel has a loop counter that older formats did not see, so they may have recorded a wider reach."""
    steps: float = field(default=math.inf, compare=False)
    """How many rows or tiles of this launch's size come before the limit."""
    is_weight: bool = field(default=False, compare=False)
    """It is only read, along an inner axis of another tensor, as a bias is. So it does not grow with the batch."""
    label: str = field(default="", compare=False)
    """For a tensor that is known by a parameter's number, `kernel.parameter`, if line tables name that."""

    @property
    def limit(self) -> str:
        """`4 GiB`, `4 GiB per slice`, `no limit` or `not known`."""
        if self.bytes is None:
            return "no limit" if self.is_known else "not known"
        unit = next(unit for unit, size in _UNITS.items() if self.bytes % size == 0)
        return f"{self.bytes // _UNITS[unit]} {unit}" + (" per slice" if self.per_slice else "")

    @classmethod
    def parse(cls, limit: str) -> "Reach":
        if limit in ("no limit", "not known"):
            return cls(is_known=limit == "no limit")
        if not (match := _LIMIT.fullmatch(limit)):
            raise ValueError(f"{limit!r:.80} is not a reach")
        return cls(int(match[1]) * _UNITS[match[2]], bool(match[3]))

    @property
    def width(self) -> tuple[bool, float, bool]:
        """Sorts the narrowest first."""
        return self.per_slice or self.bytes is None, self.bytes or math.inf, self.is_known

    @property
    def urgency(self) -> tuple[object, ...]:
        """Sorts first what a real shape exceeds first."""
        fits_on_a_card = self.bytes is not None and self.bytes <= _LARGEST_CARD
        return self.is_weight, not fits_on_a_card, self.per_slice, self.steps, self.width


def narrowest(found: Iterable[tuple[str, Reach]]) -> dict[str, Reach]:
    """For each tensor, in order of name."""
    merged = {}
    for name, reaches in sorted(group_by_key(found).items()):
        limited = [reach for reach in reaches if reach.bytes] or reaches
        steps, is_weight = min(reach.steps for reach in limited), all(reach.is_weight for reach in limited)
        merged[name] = replace(min(reversed(reaches), key=lambda reach: reach.width), steps=steps, is_weight=is_weight)
    return merged


def by_urgency(reaches: Mapping[str, Reach], with_weights: bool = False) -> list[str]:
    """The tensors' names. The first is the one that would pass its limit first, if the shapes grew."""
    names = (name for name, reach in reaches.items() if with_weights or not reach.is_weight)
    return sorted(names, key=lambda name: (reaches[name].urgency, name))


def numbered_parameter(name: str) -> tuple[str, int] | None:
    """The kernel and the number, for a pinned test's tensor."""
    match = _NUMBERED.fullmatch(name)
    return (match[1], int(match[2])) if match else None


def listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def narrowed(old: Mapping[str, Reach], new: Mapping[str, Reach]) -> list[str]:
    """The tensors that both know, and whose reach has shrunk."""
    return [name for name, reach in new.items() if name in old and reach.width < old[name].width]


@dataclass(frozen=True)
class Extent:
    """A tensor as a launch finds it."""

    name: str
    address: int
    bytes: int
    """From its first element to the end of its last."""
    axes: tuple[tuple[int, int], ...] = ()
    """The size of each, and its stride in bytes."""

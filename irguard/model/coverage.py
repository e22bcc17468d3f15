"""Which lines and branches of the kernels some lane has reached."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from irguard.findings import Frame


@dataclass
class Coverage:
    """A line or a branch that was compiled several times is reached if any copy of it is."""

    lines: dict[Frame, bool] = field(default_factory=dict)
    branches: dict[tuple[Frame, int], bool] = field(default_factory=dict)
    """By the line and the way out of it. Of two ways, 0 is the one for a true condition."""

    @classmethod
    def of(cls, parts: Iterable["Coverage"]) -> "Coverage":
        whole = cls()
        for part in parts:
            whole.lines |= {line: is_hit or whole.lines.get(line, False) for line, is_hit in part.lines.items()}
            whole.branches |= {way: is_hit or whole.branches.get(way, False) for way, is_hit in part.branches.items()}
        return whole

"""Reach, as text and as JSON."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from irguard.files import shown
from irguard.model.grouping import group_by_key
from irguard.model.reach import Reach, by_urgency, listed


def describe(reach: Reach, root: Path) -> str:
    """Such as `4 GiB, 32-bit multiply at epilogue.py:53`."""
    place = "".join(f" at {shown(frame.file, root)}:{frame.line}" for frame in reach.stack[:1])
    return f"{reach.limit}, {reach.cause}{place}" if reach.cause else reach.limit


def lines(reaches: Mapping[str, Reach], root: Path, with_weights: bool = False) -> Iterator[str]:
    """Tensors with the same limit and cause share a line. Those that a real shape exceeds first lead."""
    ordered = by_urgency(reaches, with_weights)
    alike = group_by_key((describe(reaches[name], root), reaches[name].label or name) for name in ordered)
    return (f"{listed(names)}: {text}" for text, names in alike.items())


def as_data(reaches: Mapping[str, Reach], root: Path) -> dict[str, Any]:
    def one(reach: Reach) -> dict[str, Any]:
        place = {"file": shown(reach.stack[0].file, root), "line": reach.stack[0].line} if reach.stack else {}
        return {"limit": reach.limit, "bytes": reach.bytes, "cause": reach.cause or None, **place}

    return {name: one(reach) for name, reach in reaches.items()}

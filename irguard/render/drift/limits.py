"""Cuts a report down to a readable length. Whatever is cut is counted, so that the rendering can say so."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace

from irguard.drift.model import DiffRow, Hunk, Line, Section, count
from irguard.model import EntryId
from irguard.model.grouping import group_by_key

_MOST_IDS_IN_FULL = 6


@dataclass(frozen=True)
class Limits:
    columns: int
    rows: int
    """Of each section of a diff."""
    groups: int
    items: int
    """Of each list."""


UNLIMITED = Limits(sys.maxsize, sys.maxsize, sys.maxsize, sys.maxsize)


def abridged(section: Section, limits: Limits) -> tuple[list[Hunk], str]:
    """The hunks that fit, and a note on what was cut, if anything was."""
    hunks: list[Hunk] = []
    room, omitted, clipped = limits.rows, 0, False
    for hunk in section.hunks:
        kept, cut = hunk.rows[:room], hunk.rows[room:]
        room -= len(kept)
        omitted += sum(1 + row.repeats for row in cut if row.changed)
        if any(row.changed for row in kept):
            rows = tuple(_clipped_row(row, limits.columns) for row in kept)
            clipped |= rows != kept
            hunks.append(replace(hunk, rows=rows))
    cuts = [f"{count(omitted, 'more edit is', 'more edits are')} not shown"] if omitted else []
    return hunks, "; ".join([*cuts, "long lines are cut at …"] if clipped else cuts)


def _clipped_row(row: DiffRow, columns: int) -> DiffRow:
    # Both sides keep the same window, which starts near their first difference.
    change = min((line.marks[0][0] for line in (row.old, row.new) if line and line.marks), default=0)
    longest = max(len(line.text) for line in (row.old, row.new) if line)
    if longest <= columns:
        return row
    head = columns // 3
    start = max(head, min(change - columns // 4, longest - (columns - head)))
    old, new = (line and _window(line, head, start, start + columns - head) for line in (row.old, row.new))
    return replace(row, old=old, new=new)


def _window(line: Line, head: int, start: int, end: int) -> Line:
    """The first `head` characters, which name the operation, and those from `start` to `end`."""
    prefix = line.text[:head] + ("…" if start > head and len(line.text) > head else "")
    shift = len(prefix) - start
    marks = [(a, min(b, head)) for a, b in line.marks if a < head]
    marks += [(max(a, start) + shift, min(b, end) + shift) for a, b in line.marks if a < end and b > start]
    return Line(prefix + line.text[start:end] + ("…" if len(line.text) > end else ""), tuple(marks))


def listed(ids: Sequence[EntryId], limits: Limits) -> list[str]:
    """A few ids in full, and many in brace notation."""
    return list(map(str, ids)) if len(ids) <= _MOST_IDS_IN_FULL else braced(ids, limits)


def braced(ids: Sequence[EntryId], limits: Limits) -> list[str]:
    """As a shell would expand them: `gemm/{small,large}/{gfx942,gfx950}/llvm24`."""

    def alternatives(names: list[str]) -> str:
        more = [f"and {len(names) - limits.items} more"] if len(names) > limits.items else []
        return names[0] if len(names) == 1 else "{" + ",".join(names[: limits.items] + more) + "}"

    rows: list[tuple[tuple[str, ...], ...]] = [tuple((part,) for part in entry) for entry in ids]
    for place in (3, 2, 1, 0):
        merged = group_by_key((row[:place] + row[place + 1 :], name) for row in rows for name in row[place])
        rows = [(*rest[:place], tuple(names), *rest[place:]) for rest, names in merged.items()]
    return ["/".join(alternatives(list(names)) for names in row) for row in rows]

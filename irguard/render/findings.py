"""One finding as text and as JSON."""

import linecache
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from irguard.files import shown
from irguard.model import Finding, Frame, Kind
from irguard.render import kinds
from irguard.render.causes import Cause
from irguard.render.text import printable, printable_lines, some_of
from irguard.settings.waivers import waiver_for

_SOURCE_COLUMNS = 140
_MOST_FRAMES = 5
_MOST_NAMED = 4
_OTHER_PARTIES = {Kind.OFFSET_OVERFLOW: "the use of its value", Kind.UNINITIALIZED: "the read of that memory"}


def lines(cause: Cause, root: Path) -> list[str]:
    """Where and what, the code, and then what to do. The caller prints the kind above these."""
    finding = cause.first
    text = message_lines(finding, root)
    for title, stack in stacks_of(finding):
        text += _stack(title, stack, root)
    if others := [place_of(*frame, root) for frame in cause.other_lines]:
        text.append(f"also by way of {some_of(others, _MOST_NAMED)}")
    if cases := cause.other_cases:
        text.append(printable(f"also in case{'s' if cases[1:] else ''} {some_of(cases, _MOST_NAMED)}"))
    if fix := kinds.usual_fix(finding.kind):
        text.append(f"usual fix: {fix}")
    if waiver := waiver_for(finding, root):
        text.append("if it is harmless, say why in pyproject.toml:")
        text += [f"  {line}" for line in printable_lines(waiver.toml())]
    return text


def message_lines(finding: Finding, root: Path) -> list[str]:
    subject, *details = printable_lines(relative(finding.message, root))
    return [f"{place_of(finding.file, finding.line, root)}   {subject}".lstrip(), *details]


def place_of(file: str | None, line: int | None, root: Path) -> str:
    return "" if file is None else printable(shown(file, root) + (f":{line}" if line else ""))


def stacks_of(finding: Finding) -> Iterator[tuple[str, tuple[Frame, ...]]]:
    """Each with its title. Both parties may be one line, which is then given once."""
    if finding.stack:
        yield "call stack, innermost first" if finding.stack[1:] else "source", finding.stack
    if finding.other_stack and finding.other_stack != finding.stack:
        yield _OTHER_PARTIES.get(finding.kind, "the other access"), finding.other_stack


def as_data(finding: Finding, root: Path) -> dict[str, Any]:
    def frames(stack: Sequence[Frame]) -> list[dict[str, Any]]:
        return [{"file": shown(frame.file, root), "line": frame.line, "source": _source(frame)} for frame in stack]

    waiver = waiver_for(finding, root)
    extras = {
        "stack": frames(finding.stack),
        "other_stack": frames(finding.other_stack),
        "site": waiver and waiver.at,
        "access": finding.access,
        "trial": finding.trial,
    }
    return {
        "kind": finding.kind.value,
        "message": relative(finding.message, root),
        "case": finding.case,
        "file": None if finding.file is None else shown(finding.file, root),
        "line": finding.line,
        **{name: value for name, value in extras.items() if value},
    }


def relative(message: str, root: Path) -> str:
    return message.replace(os.path.join(root, ""), "") if root.name else message


def _stack(title: str, stack: Sequence[Frame], root: Path) -> list[str]:
    """Of a long one, only the two ends."""
    hidden = len(stack) - _MOST_FRAMES + 1 if stack[_MOST_FRAMES:] else 0
    frames = [*stack[:2], *stack[2 + hidden :]]
    places = [place_of(*frame, root) for frame in frames]
    rows = [
        printable(f"  {place:{max(map(len, places))}}   {_source(frame)[:_SOURCE_COLUMNS]}".rstrip())
        for place, frame in zip(places, frames, strict=True)
    ]
    if hidden:
        rows.insert(2, f"  ... {hidden} more calls")
    return [f"{title}:", *rows]


def _source(frame: Frame) -> str:
    return linecache.getline(frame.file, frame.line).strip()

"""One finding as text and as JSON."""

import linecache
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from irguard.files import shown
from irguard.model import Finding, Frame
from irguard.render.text import printable, printable_lines
from irguard.settings.waivers import waiver_for

_SOURCE_COLUMNS = 140


def lines(finding: Finding, root: Path) -> list[str]:
    """Where and what, then the call stacks, then the waiver to paste. The caller prints the kind above these."""
    subject, *details = printable_lines(relative(finding.message, root))
    place = "" if finding.file is None else shown(finding.file, root) + (f":{finding.line}" if finding.line else "")
    text = [f"{printable(place)}   {subject}".lstrip(), *details]
    text += _stack("call stack, innermost first:", finding.stack, root)
    text += _stack("call stack of the other access:", finding.other_stack, root)
    if waiver := waiver_for(finding, root):
        text.append("if it is harmless, say why in pyproject.toml:")
        text += [f"  {line}" for line in printable_lines(waiver.toml())]
    return text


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


def _stack(title: str, stack: Sequence[Frame], root: Path) -> Iterator[str]:
    places = [f"{shown(frame.file, root)}:{frame.line}" for frame in stack]
    if stack:
        yield title
    for place, frame in zip(places, stack, strict=True):
        yield printable(f"  {place:{max(map(len, places))}}   {_source(frame)[:_SOURCE_COLUMNS]}".rstrip())


def _source(frame: Frame) -> str:
    return linecache.getline(frame.file, frame.line).strip()

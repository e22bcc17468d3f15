"""Changes cells in the text of a YAML list of rows."""

import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import yaml

from irguard.authoring.records import YamlLoader
from irguard.commands.tune.edits import TextEdit, edited
from irguard.model.sweeps import Cells

_LINE_END = re.compile(r"\r\n?|\n")


@dataclass(frozen=True)
class _Span:
    """Where a node is written. PyYAML's nodes will not do: an alias has its anchor's place, and a block ends late."""

    start: int
    end: int
    event: Any
    children: tuple["_Span", ...] = ()

    @property
    def leaves(self) -> list["_Span"]:
        return [leaf for child in self.children for leaf in child.leaves] or [self]


class YamlText:
    def __init__(self, text: str) -> None:
        self._text = text
        events = yaml.parse(text, YamlLoader)
        first = next(event for event in events if isinstance(event, yaml.SequenceStartEvent))
        if first.flow_style:
            raise ValueError("it is a list in square brackets; start each row on a line of its own, with `- `")
        self._rows = self._span(first, events).children

    def _span(self, event: Any, events: Iterator[Any]) -> _Span:
        start, end = event.start_mark.index, event.end_mark.index
        if not isinstance(event, yaml.CollectionStartEvent):
            return _Span(start, start + len(self._text[start:end].rstrip()), event)
        children = []
        while not isinstance(inner := next(events), yaml.CollectionEndEvent):
            children.append(self._span(inner, events))
        assert inner.end_mark is not None
        return _Span(start, inner.end_mark.index if event.flow_style else children[-1].end, event, tuple(children))

    def edits(self, copies: Sequence[Sequence[Cells]]) -> Iterator[TextEdit]:
        """For each row, the changed cells of each copy that takes its place."""
        for row, changes in zip(self._rows, copies, strict=True):
            if list(changes) != [{}]:
                start, last = self._dash_line(row.start), next(_LINE_END.finditer(self._text, row.end))
                rows = [edited(self._text, self._changes(row, each, last), start, last.end()) for each in changes]
                yield TextEdit(start, last.end(), "".join(rows) or self._comments(row, start, last.end()))

    def _dash_line(self, place: int) -> int:
        """The start of the line with the `-` of the row at this place."""
        start = max(self._text.rfind(end, 0, place) for end in "\r\n") + 1
        return start if not start or self._text[start:place].lstrip().startswith("-") else self._dash_line(start - 1)

    def _changes(self, row: _Span, changes: Cells, last: re.Match[str]) -> Iterator[TextEdit]:
        """`last` is the end of the row's last line."""
        if changes and not row.children:
            raise ValueError(f"line {row.event.start_mark.line + 1} is an alias; write the row out")
        values = {
            getattr(key.event, "value", None): value
            for key, value in zip(row.children[::2], row.children[1::2], strict=True)
        }
        for name, value in changes.items():
            if old := values.get(name):
                yield TextEdit(old.start, old.end, (" " if self._text[old.start - 1] == ":" else "") + _spelled(value))
            elif row.event.flow_style:
                yield TextEdit(end := row.children[-1].end, end, f", {_spelled(name)}: {_spelled(value)}")
            else:
                indent = " " * row.children[0].event.start_mark.column
                yield TextEdit(last.end(), last.end(), f"{indent}{_spelled(name)}: {_spelled(value)}{last[0]}")

    def _comments(self, row: _Span, start: int, end: int) -> str:
        """What is left of a row that goes: each of its comments, on a line of its own."""
        bare = edited(self._text, [TextEdit(leaf.start, leaf.end, "") for leaf in row.leaves], start, end)
        indent = bare[: bare.index("-")]
        return "".join(indent + comment for comment in re.findall(r"#[^\r\n]*(?:\r\n?|\n)", bare))


def _spelled(value: object) -> str:
    """In a form that is right both inside braces and outside them."""
    return yaml.safe_dump([value], default_flow_style=True, width=sys.maxunicode, allow_unicode=True).strip()[1:-1]

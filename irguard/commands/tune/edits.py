"""Changes to a text, each by its place in the original."""

from collections.abc import Iterable
from typing import NamedTuple


class TextEdit(NamedTuple):
    start: int
    end: int
    text: str


def edited(text: str, edits: Iterable[TextEdit], start: int = 0, end: int | None = None) -> str:
    """`text[start:end]` with the edits, which must not overlap. Insertions at one place keep their order."""
    pieces = []
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        pieces += [text[start : edit.start], edit.text]
        start = edit.end
    return "".join([*pieces, text[start:end]])

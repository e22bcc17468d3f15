"""Changes cells in the text of a CSV file."""

import io
import itertools
import re
from collections.abc import Iterator, Sequence

from irguard.authoring.records import csv_layout
from irguard.commands.tune.edits import TextEdit
from irguard.files import decode_text
from irguard.model.sweeps import Cells


class CsvText:
    def __init__(self, text: str, lines: Sequence[int], columns: Sequence[str]) -> None:
        """The rows start on `lines`. Those of the `columns` that the file lacks are added after its last."""
        self._text, self._lines = text, lines
        self._layout = csv_layout(decode_text(text.encode())[0])
        self._added = [name for name in columns if name not in self._layout.header]
        self._starts = [0, *itertools.accumulate(map(len, io.StringIO(text, newline="")))]
        mark = re.escape(self._layout.delimiter)
        # As the csv module reads a cell: a quote is special only at its start.
        self._cell = re.compile(rf' *(?:"(?:[^"]|"")*")?[^{mark}\r\n]*')
        self._has_decimal_commas = self._layout.delimiter == ";" and re.search(r"(?m);\d+,\d+(;|\r?$)", text)

    def edits(self, copies: Sequence[Sequence[Cells]]) -> Iterator[TextEdit]:
        """For each row, the changed cells of each copy that takes its place."""
        yield self._replaced(self._layout.header_line, [{name: name for name in self._added}])
        for line, changes in zip(self._lines, copies, strict=True):
            yield self._replaced(line, changes)

    def _replaced(self, line: int, copies: Sequence[Cells]) -> TextEdit:
        start = end = self._starts[line - 1]
        cells: list[str] = []
        while not cells or self._text[end - 1] == self._layout.delimiter:
            cells.append(next(self._cell.finditer(self._text, end))[0])
            end += len(cells[-1]) + 1
        newline = "\r\n" if self._text.startswith("\r\n", end - 1) else self._text[end - 1 : end]
        rows = [self._layout.delimiter.join(self._with(cells, changes)) + newline for changes in copies]
        return TextEdit(start, end - 1 + len(newline), "".join(rows))

    def _with(self, cells: list[str], changes: Cells) -> list[str]:
        columns = [*self._layout.header, *self._added]
        if not changes and len(cells) < len(self._layout.header):
            return cells  # it was short before, and may be a note
        return [
            self._spelled(changes[name], old) if name in changes else old
            for name, old in itertools.zip_longest(columns, cells, fillvalue="")
        ]

    def _spelled(self, value: object, old: str) -> str:
        """With the spaces and the quotes of the cell that it replaces."""
        text = "" if value is None else str(value)
        if isinstance(value, float) and self._has_decimal_commas:
            text = text.replace(".", ",")
        if old.lstrip(" ").startswith('"') or any(mark in text for mark in (self._layout.delimiter, *'"\r\n')):
            text = '"' + text.replace('"', '""') + '"'
        before, _, after = old.partition(old.strip(" ")) if old.strip(" ") else (old, "", "")
        return before + text + after

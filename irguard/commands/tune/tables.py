"""Writes tuned cells into a table's text. All other cells, and comments, quotes and line ends, stay as they are."""

import re
from collections.abc import Iterable, Mapping, Sequence

from irguard.authoring.records import Record, is_yaml, parse_records
from irguard.commands.tune.csv_text import CsvText
from irguard.commands.tune.edits import edited
from irguard.commands.tune.yaml_text import YamlText
from irguard.model.sweeps import Cells

Replacements = Mapping[tuple[int, ...], Sequence[Cells]]
"""The rows that start on these lines give way to copies of the first of them, each with these cells changed."""


def rewritten(contents: bytes, suffix: str, replacements: Replacements) -> bytes:
    """Raises ValueError unless the result reads back as exactly the rows that were meant."""
    records = _read(contents, suffix)
    new = {line: rows if line == min(old) else () for old, rows in replacements.items() for line in old}
    copies = [[_changed(record.cells, row) for row in new.get(record.line, [{}])] for record in records]
    whole = contents.decode()
    body = whole.removeprefix("\ufeff")
    # While it is edited, the last row has a line end like the others.
    lent = "" if body.endswith(("\r", "\n")) else ["\n", *re.findall(r"\r\n?|\n", body)][-1]
    text = body + lent
    columns = list(dict.fromkeys(name for rows in copies for changes in rows for name in changes))
    table = YamlText(text) if is_yaml(suffix) else CsvText(text, [record.line for record in records], columns)
    result = (whole.removesuffix(body) + edited(text, table.edits(copies)).removesuffix(lent)).encode()
    meant = [_filled({**record.cells, **row}) for record in records for row in new.get(record.line, [{}])]
    try:
        is_faithful = [_filled(record.cells) for record in _read(result, suffix)] == meant
    except ValueError:
        is_faithful = False
    if not is_faithful:
        cause = ", as happens if a tuned row has an anchor that another row uses" if is_yaml(suffix) else ""
        raise ValueError(f"its rows would not read back as they were written{cause}")
    return result


def moved(old: bytes, new: bytes, suffix: str, shapes: Iterable[Cells]) -> dict[int, int] | None:
    """Where the rows of these shapes start now, by their old lines. None if any was changed, added or removed.

    A row is of a shape unless one of its cells says otherwise.
    """
    shapes = list(shapes)

    def is_wanted(row: Record) -> bool:
        return any(all(row.cells.get(name, value) == value for name, value in shape.items()) for shape in shapes)

    before, after = (list(filter(is_wanted, _read(contents, suffix))) for contents in (old, new))
    if [_filled(row.cells) for row in before] != [_filled(row.cells) for row in after]:
        return None
    return {was.line: now.line for was, now in zip(before, after, strict=True)}


def _read(contents: bytes, suffix: str) -> list[Record]:
    records = parse_records(contents, suffix)
    if faulty := next((record for record in records if record.fault), None):
        raise ValueError(f"line {faulty.line}: {faulty.fault}")
    return records


def _changed(old: Cells, new: Cells) -> Cells:
    was, now = _filled(old), _filled(new)
    return {name: value for name, value in new.items() if was.get(name) != now.get(name)}


def _filled(cells: Cells) -> Cells:
    return {name: value for name, value in cells.items() if value not in (None, "")}

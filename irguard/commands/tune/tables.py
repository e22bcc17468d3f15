"""Puts new rows into a table's text, and leaves its other rows and its comments as they are."""

import csv
import io
import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import yaml

from irguard.authoring.records import parse_records
from irguard.files import decode_text
from irguard.model.sweeps import Cells

Replacements = Mapping[tuple[int, ...], Sequence[Cells]]
"""The new rows that stand for the old ones which start on these lines."""
_LAYOUTS = "tune writes comma-separated values, or a YAML list with each row starting on a line of its own"


def rewritten(contents: bytes, suffix: str, replacements: Replacements) -> bytes:
    """Raises ValueError unless the result reads back as exactly the rows that were meant."""
    records = parse_records(contents, suffix)
    # The lines keep their own ends, and the first its BOM, so that untouched rows stay byte for byte.
    lines = io.StringIO(contents.decode(), newline="").readlines()
    _, newline = decode_text(lines[0].encode())
    lines[-1] += "" if lines[-1].endswith("\n") else newline
    new = {line: rows if line == min(old) else () for old, rows in replacements.items() for line in old}
    starts = [record.line - 1 for record in records]
    head, blocks = lines[: starts[0]], [lines[start:end] for start, end in itertools.pairwise([*starts, len(lines)])]
    is_yaml = suffix.lower() in (".yaml", ".yml")
    columns = list(dict.fromkeys([*records[0].cells, *(name for rows in new.values() for row in rows for name in row)]))
    added = [] if is_yaml else columns[len(records[0].cells) :]
    text = _extended(head, "".join(f",{name}" for name in added))
    for record, block in zip(records, blocks, strict=True):
        if record.line not in new:
            text += _extended(block, "," * len(added))
        else:
            text += [(_yaml_row(row) if is_yaml else _csv_row(row, columns)) + newline for row in new[record.line]]
            text += [line for line in block[1:] if not line.strip() or (is_yaml and line.lstrip().startswith("#"))]
    result = "".join(text).encode()
    meant = [row for record in records for row in new.get(record.line, [record.cells])]
    try:
        is_faithful = [_filled(record.cells) for record in parse_records(result, suffix)] == list(map(_filled, meant))
    except ValueError:
        is_faithful = False
    if not is_faithful or len(set(starts)) < len(starts):
        raise ValueError(f"its rows would not read back as they were written; {_LAYOUTS}")
    return result


def _extended(lines: Sequence[str], ending: str) -> list[str]:
    """With `ending` on the last line that is not blank."""
    last = max((index for index, line in enumerate(lines) if line.strip()), default=None)
    return [
        (body := line.rstrip("\r\n")) + ending + line[len(body) :] if index == last else line
        for index, line in enumerate(lines)
    ]


def _yaml_row(row: Cells) -> str:
    flow = yaml.safe_dump(dict(row), default_flow_style=True, sort_keys=False, width=math.inf, allow_unicode=True)
    return f"- {flow.strip()}"


def _csv_row(row: Cells, columns: Sequence[str]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(row.get(name) for name in columns)
    return line.getvalue()


def _filled(cells: Cells) -> dict[str, Any]:
    return {name: value for name, value in cells.items() if value not in (None, "")}

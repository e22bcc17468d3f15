"""CSV and YAML files as rows of typed cells, however a spreadsheet or a person saved them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import yaml

from irguard.files import decode_text

YamlLoader: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_MOST_ALIASED = 1_000_000
_DEEPEST = 32
_DELIMITERS = ",;\t|"
_BOOLEANS = {"true": True, "false": False}
_INTEGER = re.compile(r"[+-]?\d+")
_FLOAT = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+([eE][+-]?\d+)?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([,.'\u2019\s]\d{3})+([.,]\d+)?")
_ONE_GROUP = re.compile(r"[+-]?[1-9]\d{0,2}[,.]\d{3}")

_Line = tuple[int, list[str]]


@dataclass(frozen=True)
class Record:
    line: int
    cells: dict[str, Any]
    fault: str = ""
    """Why the row has no cells, if it has none."""


@dataclass(frozen=True)
class CsvLayout:
    delimiter: str
    header_line: int
    header: list[str]
    body: list[_Line]


def is_yaml(suffix: str) -> bool:
    return suffix.lower() in (".yaml", ".yml")


def parse_records(data: bytes, suffix: str, key: str | None = None) -> list[Record]:
    """The rows of a file. A fault that is not one row's raises ValueError, which names the line."""
    try:
        text, _ = decode_text(data)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(f"line {line} is not UTF-8; save the table as UTF-8") from None
    if is_yaml(suffix):
        return _yaml_records(text, key)
    if key is not None:
        raise ValueError(f"key={key!r} names a list in a YAML file, but this is read as CSV")
    return _csv_records(text)


def _yaml_records(text: str, key: str | None) -> list[Record]:
    loader = YamlLoader(text)
    try:
        _refuse_oversized_yaml(text)
        return [_yaml_record(loader, node) for node in _yaml_list(loader.get_single_node(), key)]
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).replace('in "<unicode string>",', "at").split())) from None


def _refuse_oversized_yaml(text: str) -> None:
    """Aliases can make a few lines stand for gigabytes, and deep nesting overflows the parser's stack."""
    values = aliased = 0
    sizes: dict[str | None, int] = {}
    open_nodes: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, YamlLoader):
        if isinstance(event, yaml.AliasEvent):
            # An alias inside the node that it names would expand without end.
            size = _MOST_ALIASED + 1 if event.anchor in dict(open_nodes) else sizes.get(event.anchor, 1)
            values, aliased = values + size, aliased + size
        elif isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append((event.anchor, values))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = open_nodes.pop()
            sizes[anchor] = values - start
        values += 1
        line = event.start_mark.line + 1 if event.start_mark else 1
        if aliased > _MOST_ALIASED:
            raise ValueError(f"line {line}: its aliases stand for more than {_MOST_ALIASED:,} values")
        if len(open_nodes) > _DEEPEST:
            raise ValueError(f"line {line} is nested more than {_DEEPEST} deep")


def _yaml_list(node: yaml.Node | None, key: str | None) -> list[yaml.Node]:
    members = node.value if isinstance(node, yaml.MappingNode) else []
    names = ", ".join(str(name.value) for name, _ in members) or "none"
    if key is not None:
        found = [value for name, value in members if name.value == key]
        if len(found) != 1:
            raise ValueError(f"the key {key!r} occurs {len(found)} times at the top level (keys: {names})")
        node = found[0]
    elif members:
        raise ValueError(f"the file is a mapping (keys: {names}); name its list of rows with key=")
    if not isinstance(node, yaml.SequenceNode):
        raise ValueError(f"line {node.start_mark.line + 1 if node else 1} does not start a list of rows")
    return list(node.value)


def _yaml_record(loader: yaml.SafeLoader, node: yaml.Node) -> Record:
    line = node.start_mark.line + 1
    if not isinstance(node, yaml.MappingNode):
        return Record(line, {}, "the row is not a mapping of names to values")
    if repeated := _repeated(str(name.value) for name, _ in node.value):
        return Record(line, {}, f"the row gives {repeated} twice")
    return Record(line, {str(name): cell for name, cell in loader.construct_mapping(node, deep=True).items()})


def csv_layout(text: str) -> CsvLayout:
    sample = [line for line in text.split("\n", 100)[:100] if line.strip()]
    delimiter = max(_DELIMITERS, key=lambda mark: (sum(mark in line for line in sample), text.count(mark, 0, 10_000)))
    lines = _split(text, delimiter)
    if not lines:
        return CsvLayout(delimiter, 1, [], [])
    start = _header_index(lines)
    _check_header(*lines[start])
    return CsvLayout(delimiter, *lines[start], lines[start + 1 :])


def _csv_records(text: str) -> list[Record]:
    layout = csv_layout(text)
    header, delimiter = layout.header, layout.delimiter
    body = [(number, cells + [""] * (len(header) - len(cells))) for number, cells in layout.body]
    records = {number: Record(number, {}, _row_fault(cells, header)) for number, cells in body}
    whole = [(number, cells) for number, cells in body if not records[number].fault]
    for index, name in enumerate(header):
        if name:
            for (number, _), value in zip(whole, _column(whole, index, name, delimiter), strict=True):
                records[number].cells[name] = value
    return list(records.values())


def _split(text: str, delimiter: str) -> list[_Line]:
    """Each row that is not empty, with the line that it starts on."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    lines, number = [], 1
    try:
        for row in reader:
            if any(cells := list(map(str.strip, row))):
                lines.append((number, cells))
            # An unclosed quote in the last column would swallow the rows below it without making any ragged.
            if reader.line_num > number and any(cell.count(delimiter) >= len(row) - 1 > 0 for cell in row):
                raise csv.Error("a quoted cell runs on into the rows below; close its quote")
            number = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {number}: {error}") from None
    return lines


def _header_index(lines: list[_Line]) -> int:
    """Titles and notes above the header are told from it by being narrower than the table."""
    widths = [_width(cells) for _, cells in lines[:100]]
    counts = Counter(widths)
    usual = max(counts, key=lambda width: (counts[width], width))
    for index, (_, cells) in enumerate(lines[:100]):
        if any(not isinstance(_typed(cell), str) for cell in cells) and widths[index] >= usual:
            return max(index - 1, 0)  # already data, so a header that is too narrow shows as ragged rows
        if widths[index] >= usual and len([cell for cell in cells if cell]) > usual / 2:
            return index
    return 0


def _width(cells: list[str]) -> int:
    return len(cells) if cells[-1] else max(index for index, cell in enumerate(cells) if cell) + 1


def _check_header(number: int, header: list[str]) -> None:
    if values := [name for name in header if not isinstance(_typed(name), str)]:
        raise ValueError(f"line {number} should name the columns, but holds the value {values[0]}; add a header row")
    if repeated := _repeated(filter(None, header)):
        raise ValueError(f"line {number} names the column {repeated} twice")


def _repeated(names: Iterable[str]) -> str | None:
    return next((name for name, count in Counter(names).items() if count > 1), None)


def _row_fault(cells: list[str], header: list[str]) -> str:
    if cells == header:
        return "the row repeats the header"
    count, wanted = _width(cells), _width(header)
    return f"the row has {count} cells, but the header has {wanted}" if count > wanted else ""


def _column(lines: list[_Line], index: int, name: str, delimiter: str) -> list[Any]:
    """A column's values. What a comma or a point in a number means is settled for the whole column, or refused."""
    texts = [cells[index] for _, cells in lines]
    values = {text: _typed(text) for text in dict.fromkeys(texts)}
    commas = [text for text in values if "," in text and _DECIMAL_COMMA.fullmatch(text)]
    if delimiter == ";" and not all(map(_ONE_GROUP.fullmatch, commas)):
        values.update({text: _typed(text.replace(",", ".")) for text in commas})
        ambiguous = [text for text in values if text not in commas and _GROUPED.fullmatch(text)]
    else:
        ambiguous = _ambiguous_cells(values, delimiter)
    if ambiguous:
        raise ValueError(
            f"line {lines[texts.index(ambiguous[0])][0]}: {name} is {ambiguous[0]!r}, which could be read two ways; "
            "write numbers with a decimal point and no thousands separator"
        )
    return [values[text] for text in texts]


def _ambiguous_cells(values: dict[str, Any], delimiter: str) -> list[str]:
    """Cells such as `1,024` among numbers. With no numbers beside them they are text, such as the tile `64,128`."""
    kinds = set(map(type, values.values()))
    if str in kinds and (delimiter == ";" or kinds & {int, float}):
        words = [text for text, value in values.items() if isinstance(value, str)]
        return [text for text in words if _GROUPED.fullmatch(text) or _DECIMAL_COMMA.fullmatch(text)]
    points = [text for text, value in values.items() if "." in text and not isinstance(value, str)]
    among_integers = delimiter == ";" and any(map(_INTEGER.fullmatch, values))
    return points if among_integers and all(map(_ONE_GROUP.fullmatch, points)) else []


def _typed(text: str) -> int | float | bool | str:
    if not _FLOAT.fullmatch(text):
        return _BOOLEANS.get(text.lower(), text)
    if _INTEGER.fullmatch(text):
        return int(text)
    # Spreadsheets save 128.0 as 128, and pandas saves 128 as 128.0, so the two must read alike.
    number = float(text)
    return int(number) if number.is_integer() and abs(number) < 2**53 else number

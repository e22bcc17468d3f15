"""The edits between two listings, and the hunks that show them."""

from collections import Counter
from collections.abc import Container, Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from irguard.drift import edit_keys
from irguard.drift.alignment import align
from irguard.drift.constants import in_decimal
from irguard.drift.listing import MODULE, Listing
from irguard.drift.model import DiffRow, Hunk, Line, SourceLine
from irguard.drift.sequences import common_pairs

_CONTEXT = 2
_FEWEST_TO_FOLD = 3
"""An edit that occurs at least this often is shown once, with a count."""


@dataclass(frozen=True)
class Edit:
    row: int
    key: Hashable
    is_consequence: bool
    """It only follows from another edit: a use of an added value, or an added intrinsic's declaration."""

    def repeat_key(self, source: SourceLine | None) -> Hashable:
        """Equal for the edits that are repeats of one another."""
        return self.key if self.is_consequence or source is None else (source, edit_keys.without_integers(self.key))


class EditedLine(NamedTuple):
    """Its index in each listing that has it, and its source."""

    old: int | None
    new: int | None
    source: SourceLine | None


class Difference:
    def __init__(self, old: Listing, new: Listing) -> None:
        self.old, self.new = old, new
        self._alignment = align(old, new)
        self._rows = list(self._alignment.rows())
        self._kept_values = set(self._alignment.values.values())
        self.edits = [
            self._edit(row, i, j)
            for row, (i, j) in enumerate(self._rows)
            if i is None or j is None or not self._alignment.is_unchanged(i, j)
        ]
        self.removed = sum(self._rows[edit.row][0] is not None for edit in self.edits)
        self.added = sum(self._rows[edit.row][1] is not None for edit in self.edits)

    def _edit(self, row: int, i: int | None, j: int | None) -> Edit:
        old, new = self.old, self.new
        if i is None or j is None:
            sign, template = ("-", old.templates[i]) if i is not None else ("+", new.templates[j or 0])
            return Edit(row, (sign, edit_keys.of_line(template)), template.startswith("declare "))
        if old.templates[i] != new.templates[j]:
            words = edit_keys.of_replacement(old.templates[i], new.templates[j])
            return Edit(row, words if words == "respelled" else (edit_keys.of_line(new.operations[j]), words), False)
        values = self._alignment.values
        operands = enumerate(zip(old.operands[i], new.operands[j], strict=True))
        rewired = [(place, was, now) for place, (was, now) in operands if values.get(was) != now]
        if all(was not in values or now not in self._kept_values for _, was, now in rewired):
            return Edit(row, "uses an added value, or used a removed one", is_consequence=True)
        sources = ((place, old.operations[was], new.operations[now]) for place, was, now in rewired)
        return Edit(row, (edit_keys.of_line(new.operations[j]), *sources), is_consequence=False)

    def new_line_of(self, old: int) -> int | None:
        return self._alignment.values.get(old)

    def edited_lines(self, sources: Sequence[SourceLine | None]) -> list[EditedLine]:
        places = self._places(sources)
        return [EditedLine(*self._rows[edit.row], places[edit.row]) for edit in self.edits]

    def hunks(self, title: str, sources: Sequence[SourceLine | None] = (), fold: bool = True) -> Iterator[Hunk]:
        """`sources` has the source of each new line. With `fold`, an edit that repeats is shown once."""
        places = self._places(sources)
        keys = {edit.row: edit.repeat_key(places[edit.row]) for edit in self.edits}
        counts = Counter(keys.values())
        repeats: dict[int, int] = {}
        for row, key in keys.items():
            if not fold or 0 < counts[key] < _FEWEST_TO_FOLD:
                repeats[row] = 0
            elif key in counts:
                repeats[row] = counts.pop(key) - 1
        context = 0 if title == MODULE else _CONTEXT
        for run in _runs(list(repeats), 2 * _CONTEXT + 1):
            where = dict.fromkeys(place for row in run if (place := places[row]))
            yield Hunk(title, tuple(where), tuple(self._show(run, repeats, keys.keys(), context)))

    def _places(self, sources: Sequence[SourceLine | None]) -> list[SourceLine | None]:
        """A removed line, or one with no source, takes that of the line before it."""
        places, place = [], None
        for _, new in self._rows:
            place = (sources[new] if sources and new is not None else None) or place
            places.append(place)
        return places

    def _show(self, run: list[int], repeats: dict[int, int], edited: Container[int], context: int) -> Iterator[DiffRow]:
        # Context stops at an edit that is folded away, which must not look unchanged.
        first, last = run[0], run[-1]
        while first > max(0, run[0] - context) and first - 1 not in edited:
            first -= 1
        while last < min(len(self._rows) - 1, run[-1] + context) and last + 1 not in edited:
            last += 1
        for row in range(first, last + 1):
            old, new = self._rows[row]
            was = None if old is None else self.old.renamed(old, self._new_name)
            now = None if new is None else self.new.lines[new]
            was, now = (text and in_decimal(text) for text in (was, now))
            if row in repeats:
                yield DiffRow(*_marked(was, now), changed=True, repeats=repeats[row])
            elif row not in edited:
                yield _unchanged(now or "")
            elif row - 1 in repeats or row - 1 not in edited:
                yield _unchanged("  ⋮")

    def _new_name(self, old: int) -> str:
        """Old lines are shown with the new side's names, so that a pair differs only where it has changed."""
        name, new = self.old.names[old], self._alignment.values.get(old)
        return self.new.names.get(-1 if new is None else new, f"{name}.old")


def _runs(numbers: list[int], largest_step: int) -> Iterator[list[int]]:
    start = 0
    for end in range(1, len(numbers) + 1):
        if end == len(numbers) or numbers[end] - numbers[end - 1] > largest_step:
            yield numbers[start:end]
            start = end


def _unchanged(text: str) -> DiffRow:
    return DiffRow(Line(text), Line(text), changed=False)


def _marked(old: str | None, new: str | None) -> tuple[Line | None, Line | None]:
    """Both lines, with the words that differ marked."""
    if old is None or new is None:
        return None if old is None else Line(old), None if new is None else Line(new)
    words = edit_keys.WORD.findall(old), edit_keys.WORD.findall(new)
    common = common_pairs(*words)
    return _line(words[0], {i for i, _ in common}), _line(words[1], {j for _, j in common})


def _line(words: list[str], common: set[int]) -> Line:
    starts = [0, *accumulate(map(len, words))]
    differing = [index for index in range(len(words)) if index not in common]
    return Line("".join(words), tuple((starts[run[0]], starts[run[-1] + 1]) for run in _runs(differing, 1)))

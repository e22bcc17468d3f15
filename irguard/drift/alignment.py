"""Works out which line of an old listing became which line of a new one.

Any alignment gives a true diff, because a pair counts as unchanged only if its text is equal and so, under the
alignment, is every operand. The heuristics here decide only how short that diff is.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial
from itertools import filterfalse

from irguard.drift.listing import Listing
from irguard.drift.sequences import Pairs, common_pairs, unique_pairs

_ROUNDS = 3
_MOST_LEFT_UNPAIRED = 0.9  # a round that leaves more than this share unpaired is the last
_NEARBY = 24
_LONG = 20_000
_SHORT_ENOUGH = 3

# A key describes each unpaired line of one side. `known` gives its paired lines the numbers of the new side.
Key = Callable[[Listing, dict[int, int]], Mapping[int, Hashable] | Sequence[Hashable]]


class LineAlignment:
    def __init__(self, old: Listing, new: Listing) -> None:
        self.old, self.new = old, new
        self.lines: dict[int, int] = {}
        """Old lines to new, never crossing."""
        self.values: dict[int, int] = {}
        """The same, and the values whose definitions have moved."""

    def is_unchanged(self, old: int, new: int) -> bool:
        return (
            self.old.templates[old] == self.new.templates[new]
            and tuple(map(self.values.get, self.old.operands[old])) == self.new.operands[new]
        )

    def rows(self) -> Iterator[tuple[int | None, int | None]]:
        """Every line of both sides, in order, beside its partner."""
        for olds, news, pair in self._gaps():
            yield from ((old, None) for old in olds)
            yield from ((None, new) for new in news)
            if pair:
                yield pair

    def changed_lines(self) -> int:
        unchanged = sum(self.is_unchanged(*pair) for pair in self.lines.items())
        return len(self.old) + len(self.new) - 2 * unchanged

    def pair_by(self, key: Key, choose: Callable[[Sequence[Hashable], Sequence[Hashable]], Pairs]) -> None:
        gaps = [(olds, news) for olds, news, _ in self._gaps() if olds and news]
        if not gaps:
            return
        old_keys = key(self.old, self.lines)
        new_keys = key(self.new, {line: line for line in self.lines.values()})
        for olds, news in gaps:
            for i, j in choose([old_keys[line] for line in olds], [new_keys[line] for line in news]):
                self.lines[olds[i]] = news[j]

    def pair_prefix(self) -> None:
        for line in range(min(len(self.old), len(self.new))):
            if self.old.templates[line] != self.new.templates[line]:
                return
            operands = zip(self.old.operands[line], self.new.operands[line], strict=True)
            if any(old != new and min(old, new) < line for old, new in operands):
                return
            self.lines[line] = line

    def finish(self) -> "LineAlignment":
        self.pair_by(lambda listing, _: listing.templates, common_pairs)
        self.pair_by(_use, unique_pairs)
        self.pair_by(lambda listing, _: listing.operations, common_pairs)
        self._follow_moved_values()
        return self

    def _follow_moved_values(self) -> None:
        """Two unpaired values that paired lines use in the same place are one value, so its users have not changed."""
        self.values = dict(self.lines)
        taken, pending = set(self.values.values()), list(self.values.items())
        for old_user, new_user in pending:
            for old, new in zip(self.old.operands[old_user], self.new.operands[new_user], strict=False):
                if old not in self.values and new not in taken:
                    self.values[old] = new
                    taken.add(new)
                    pending.append((old, new))

    def _gaps(self) -> Iterator[tuple[range, range, tuple[int, int] | None]]:
        """The unpaired lines before each pair, and after the last."""
        i = j = 0
        for old, new in sorted(self.lines.items()):
            yield range(i, old), range(j, new), (old, new)
            i, j = old + 1, new + 1
        yield range(i, len(self.old)), range(j, len(self.new)), None


def align(old: Listing, new: Listing) -> LineAlignment:
    """Text order suits one small edit, and data flow several edits in unrolled code. The shorter diff wins."""
    by_text = LineAlignment(old, new)
    by_text.pair_prefix()
    if len(old) > _LONG:
        by_text.pair_by(_surroundings, unique_pairs)
    length = by_text.finish().changed_lines()
    if length <= _SHORT_ENOUGH:
        return by_text
    by_flow = LineAlignment(old, new)
    by_flow.pair_by(_expression, unique_pairs)
    by_flow.pair_by(_surroundings, unique_pairs)
    for _ in range(_ROUNDS):
        unpaired = len(old) - len(by_flow.lines)
        for key in (_inputs, _text_and_use, _expression, partial(_expression, by_opcode=True)):
            by_flow.pair_by(key, unique_pairs)
        if len(old) - len(by_flow.lines) >= _MOST_LEFT_UNPAIRED * unpaired:
            break
    by_flow.pair_by(_inputs, common_pairs)
    return by_flow if by_flow.finish().changed_lines() < length else by_text


def _unpaired(listing: Listing, known: dict[int, int]) -> Iterator[int]:
    return filterfalse(known.__contains__, range(len(listing)))


def _surroundings(listing: Listing, known: dict[int, int]) -> dict[int, Hashable]:
    """The text around the line."""
    text = list(map(hash, listing.templates))
    return {line: hash(tuple(text[max(0, line - _NEARBY) : line + _NEARBY])) for line in _unpaired(listing, known)}


def _inputs(listing: Listing, known: dict[int, int]) -> dict[int, Hashable]:
    return {
        line: (listing.templates[line], *map(known.get, listing.operands[line])) for line in _unpaired(listing, known)
    }


def _use(listing: Listing, known: dict[int, int]) -> dict[int, Hashable]:
    """The first paired line that uses the value. A line with none gets a key that equals no other."""
    return {
        line: next(((known[user], place) for user, place in listing.uses[line] if user in known), object())
        for line in _unpaired(listing, known)
    }


def _text_and_use(listing: Listing, known: dict[int, int]) -> dict[int, Hashable]:
    return {line: (listing.templates[line], use) for line, use in _use(listing, known).items()}


def _expression(listing: Listing, known: dict[int, int], by_opcode: bool = False) -> dict[int, Hashable]:
    """A hash of the whole expression behind each line, back to paired values. It stops at a phi's later operands."""
    labels = listing.operations if by_opcode else listing.templates
    numbers: dict[int, Hashable] = dict(known)
    for line in _unpaired(listing, known):
        numbers[line] = hash((labels[line], *map(numbers.get, listing.operands[line])))
    return numbers

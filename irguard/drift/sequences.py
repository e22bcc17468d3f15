"""Two ways to pair the equal items of two sequences without crossing."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Sequence

Pairs = list[tuple[int, int]]

_TABLE_BITS = 1 << 29


def unique_pairs(old: Sequence[Hashable], new: Sequence[Hashable]) -> Pairs:
    """As many as can be of the items that occur just once on each side."""
    in_old, in_new = Counter(old), Counter(new)
    places = {item: place for place, item in enumerate(new) if in_new[item] == 1 and in_old[item] == 1}
    candidates = [(place, places[item]) for place, item in enumerate(old) if item in places]
    # The longest increasing subsequence, by patience sorting.
    tops: list[int] = []
    piles = []
    for _, place in candidates:
        pile = bisect_left(tops, place)
        tops[pile : pile + 1] = [place]
        piles.append(pile)
    pairs: Pairs = []
    for candidate, pile in zip(reversed(candidates), reversed(piles), strict=True):
        if pile == len(tops) - 1 - len(pairs):
            pairs.append(candidate)
    return pairs[::-1]


def common_pairs(old: Sequence[Hashable], new: Sequence[Hashable]) -> Pairs:
    """A longest common subsequence. Sequences too long for one table are halved, which may lose a few pairs."""
    if len(old) * len(new) > _TABLE_BITS:
        left, right = len(old) // 2, len(new) // 2
        rest = common_pairs(old[left:], new[right:])
        return common_pairs(old[:left], new[:right]) + [(i + left, j + right) for i, j in rest]
    places: dict[Hashable, int] = {}
    for place, item in enumerate(new):
        places[item] = places.get(item, 0) | 1 << place
    # Each row of the usual table is one integer, whose zero bits are where the length grows (Hyyrö's algorithm).
    rows = [ones := (1 << len(new)) - 1]
    for item in old:
        matched = rows[-1] & places.get(item, 0)
        rows.append(((rows[-1] + matched) | (rows[-1] - matched)) & ones)
    pairs: Pairs = []
    i, j = len(old), len(new)
    while i and j:
        if old[i - 1] == new[j - 1]:
            i, j = i - 1, j - 1
            pairs.append((i, j))
        elif rows[i] >> (j - 1) & 1:
            j -= 1
        else:
            i -= 1
    return pairs[::-1]

"""The risk that an access is less guarded than it was.

Unrolling and vectorising change how many comparisons a kernel has, and a scan or a reduction has comparisons that
guard no access. So this compares, for each tensor, the distinct checks that its loads and its stores have.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence

from irguard.drift.difference import Difference
from irguard.drift.guards import ORDER_COMPARISON, Guard, GuardedAccess, accesses
from irguard.drift.model import Risk, SourceLine
from irguard.model.grouping import group_by_key


def in_guards(difference: Difference, sources: Sequence[SourceLine | None], ignores_lanes: bool) -> Iterator[Risk]:
    """With `ignores_lanes`, a check of a thread id against a constant may come and go: the compiler made it."""
    old, new = accesses(difference.old), accesses(difference.new)
    same = {line: line for line in difference.new.parameters}
    moved = {line: difference.new_line_of(line) for line in difference.old.parameters}
    before = _by_tensor(old, same if len(same) == len(moved) else moved)
    reported: set[Hashable] = set()
    # A stray store does more harm than a stray load, so it is the one to show.
    for tensor, now in sorted(_by_tensor(new, same).items(), key=lambda item: item[1][0].what == "load"):
        for kind, is_clamp in (("bounds check", False), ("clamp", True)):
            lost = _lost(before.get(tensor, []), now, is_clamp, ignores_lanes)
            if lost and lost not in reported:
                reported.add(lost)
                least = min(now, key=lambda it: len(_distinct(it, is_clamp)))
                source = sources[least.line] if sources else None
                is_fixed = ignores_lanes and least.differs_by_lane and all(it.is_against_a_constant for it in lost)
                yield Risk(kind, f"a {kind} is gone from this {least.what}", source, would_show_in_a_run=is_fixed)
    yield from _other_relations(difference, sources, old, new)


def _by_tensor(
    found: Sequence[GuardedAccess], parameters: Mapping[int, int | None]
) -> dict[Hashable, list[GuardedAccess]]:
    return group_by_key(
        ((it.what, it.is_lds, it.differs_by_lane, frozenset(map(parameters.get, it.pointers))), it) for it in found
    )


def _distinct(access: GuardedAccess, is_clamp: bool) -> frozenset[Guard]:
    return frozenset(guard for guard in access.guards.values() if guard.is_clamp == is_clamp)


def _lost(
    old: Sequence[GuardedAccess], new: Sequence[GuardedAccess], is_clamp: bool, ignores_lanes: bool
) -> frozenset[Guard]:
    """Empty unless the most guarded access has fewer checks than before, or the least guarded one has."""
    if not old or (ignores_lanes and old[0].is_lds):
        return frozenset()
    if old[0].what == "division":  # they belong to no tensor, so one that keeps its clamp says nothing of another
        was, now = (frozenset(guard for it in side for guard in _distinct(it, is_clamp)) for side in (old, new))
        return was - now if len(now) < len(was) else frozenset()
    # A new access of one element, which needs no mask, takes nothing from the others.
    for choose in (max, min) if old[0].differs_by_lane else (max,):
        was, now = (choose([_distinct(it, is_clamp) for it in side], key=len) for side in (old, new))
        if ignores_lanes:
            was = frozenset(guard for guard in was if guard.inputs or guard in now)
        if len(now) < len(was):
            return was - now
    return frozenset()


def _other_relations(
    difference: Difference,
    sources: Sequence[SourceLine | None],
    old: Sequence[GuardedAccess],
    new: Sequence[GuardedAccess],
) -> Iterator[Risk]:
    """Such as `<=` for `<`. LLVM itself changes whether a comparison is signed, and the order of its operands."""
    checks = [{line for access in side for line in access.guards} for side in (old, new)]
    for was, now, source in difference.edited_lines(sources):
        if was is None or now is None or was not in checks[0] or now not in checks[1]:
            continue
        before, after = (
            ORDER_COMPARISON.search(text) for text in (difference.old.lines[was], difference.new.lines[now])
        )
        operands = [difference.new_line_of(line) for line in difference.old.operands[was][1:]]
        if before and after and before[1][1:] != after[1][1:] and operands == [*difference.new.operands[now][1:]]:
            yield Risk("bounds check", f"a bounds check went from {before[1]} to {after[1]}", source)

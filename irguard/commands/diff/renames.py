"""Pairs a removed test with the new one that makes the same calls.

A test's id holds all its parameters, so a new tolerance or one more parameter renames it.
"""

import difflib
import itertools
from collections.abc import Mapping, Sequence

from irguard.commands.diff.baseline import rebuild
from irguard.commands.diff.observing import observe
from irguard.drift import calls
from irguard.drift.verdicts import Pair, Side
from irguard.model import Entry, EntryId
from irguard.project.project import Project


def find_renamed(
    project: Project, entries: Mapping[EntryId, Entry], pairs: Sequence[Pair], revision: str, most: int | None
) -> dict[EntryId, Side]:
    """The old side of each new entry that has one. At most `most` of either side are run to find out."""
    olds = [pair.old for pair in pairs if pair.old and not pair.new and not pair.errors]
    news = [pair.new for pair in pairs if pair.new and not pair.old and not pair.errors]
    news = [new for new in news if entries[new.id].suite.kind.has_parameter_sets]
    olds = [old for old in olds if any(_are_in_one_file(old, new) for new in news)][:most]
    news = [new for new in news if any(_are_in_one_file(old, new) for old in olds)][:most]
    for old in olds:
        old.needs_results = True
    rebuild(project, olds, revision)
    observe(project, entries, news)
    candidates = [(old, new) for old, new in itertools.product(olds, news) if _are_in_one_file(old, new)]
    found: dict[EntryId, Side] = {}
    for old, new in sorted(candidates, key=lambda sides: _likeness(*sides), reverse=True):
        if _likeness(old, new)[0] and new.id not in found and all(old is not it for it in found.values()):
            found[new.id] = old
    return found


def _are_in_one_file(old: Side, new: Side) -> bool:
    return old.id._replace(config=new.id.config) == new.id


def _likeness(old: Side, new: Side) -> tuple[int, int, float]:
    """How many calls have the same inputs, how many of those have no new argument, and how alike the names are."""
    before, after = (_first_round(side) for side in (old, new))
    pairs = [(before[place], after[index]) for index, place in calls.matched(before, after).items()]
    plain = sum(not calls.added_scalar(was, now) for was, now in pairs if was and now)
    return len(pairs), plain, difflib.SequenceMatcher(None, old.id.config, new.id.config).ratio()


def _first_round(side: Side) -> calls.Calls:
    cases = list(side.seen.values()) if isinstance(side.seen, Mapping) else []
    return [call.inputs for case in cases[:1] for call in case.calls]

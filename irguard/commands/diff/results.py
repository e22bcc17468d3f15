"""Says for each changed entry whether its results changed, by running the old and the new code."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace

from irguard.commands.diff.baseline import rebuild
from irguard.commands.diff.observing import observe
from irguard.drift.model import Group, Results, Sameness
from irguard.drift.results import compare
from irguard.drift.verdicts import Pair, Side
from irguard.model import EMULATED, Entry, EntryId, Finding
from irguard.model.grouping import group_by_key
from irguard.project.project import Project

DEFAULT_RUNS = 24
_ON_SMALL_TENSORS = "the code for large tensors changed, and was run only on small ones"
_NOT_RUN = Results(Sameness.UNKNOWN, "not run, to save time; --full runs all")


def compare_results(
    project: Project,
    entries: Mapping[EntryId, Entry],
    pairs: Sequence[Pair],
    groups: Sequence[Group],
    most: int | None,
    revision: str | None,
) -> dict[EntryId, Results]:
    """The old side is in git, at `revision` or before it. With None it is the working tree, on another flavor."""
    sides = {pair.id: (pair.old, pair.new) for pair in pairs if pair.old and pair.new}
    results = {
        entry: Results(Sameness.UNKNOWN, f"the emulator does not run {entry.arch}")
        for entry in sides
        if entry.arch not in EMULATED
    }
    results |= {pair.id: Results(Sameness.UNKNOWN, pair.hidden_change) for pair in pairs if pair.hidden_change}
    ordered = in_run_order([entry for entry in sides if entry not in results], groups)
    chosen = {entry: sides[entry] for entry in ordered[:most]}
    results |= dict.fromkeys(ordered[len(chosen) :], _NOT_RUN)
    for side in (side for pair in pairs if pair.differs_only_if_large for side in chosen.get(pair.id, ())):
        side.runs_as_if_large, side.seen = True, None
    olds = [old for old, _ in chosen.values()]
    for old in olds:
        old.needs_results = True
    if revision is None:
        observe(project, entries, olds)
    else:
        rebuild(project, olds, revision)
    observe(project, entries, [new for old, new in chosen.values() if not isinstance(old.seen, Finding)])
    return results | {entry: _compared(project, old, new) for entry, (old, new) in chosen.items()}


def in_run_order(entries: Sequence[EntryId], groups: Sequence[Group]) -> list[EntryId]:
    """One of each change in turn, risky changes first. Within a change: its example, other configs, other flavors."""
    groups = sorted(groups, key=lambda group: not group.risks)
    numbers = {name: number for number, group in enumerate(groups) for name in group.entries}
    examples = {group.example for group in groups}
    ordered = sorted(entries, key=lambda entry: (numbers.get(entry, len(groups)), entry not in examples))
    by_config = group_by_key(((numbers.get(entry), entry.suite, entry.config), entry) for entry in ordered)
    by_change = group_by_key((number, alike) for (number, *_), alike in by_config.items())
    return _in_turn([_in_turn(configs) for configs in by_change.values()])


def _in_turn(lists: Sequence[list[EntryId]]) -> list[EntryId]:
    return [entry for row in itertools.zip_longest(*lists) for entry in row if entry]


def _compared(project: Project, old: Side, new: Side) -> Results:
    if isinstance(old.seen, Finding):
        return Results(Sameness.UNKNOWN, f"the old code could not be run: {old.seen.headline}")
    if isinstance(new.seen, Finding):
        return Results(Sameness.UNKNOWN, "the new code could not be run", (new.seen,))
    assert old.seen is not None and new.seen is not None
    results = compare(old.seen, new.seen, project.workers.store.get)
    if new.runs_as_if_large and results.sameness is Sameness.IDENTICAL:
        return replace(results, sameness=Sameness.PARTLY, detail=_ON_SMALL_TENSORS)
    return results

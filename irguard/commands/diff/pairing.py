"""Lowers the selected entries, and puts each beside what it is to be compared with."""

from collections.abc import Iterable
from dataclasses import replace

from irguard.commands.diff.baseline import goldens_at, lowered_side, paired_with
from irguard.drift.verdicts import Pair
from irguard.goldens.folder import Recorded
from irguard.goldens.format import Golden, GoldenFile
from irguard.jobs.lower import Lowered
from irguard.model import CannotStart, EntryId, Finding, Skip
from irguard.project import matrix
from irguard.project.lowering import lower
from irguard.project.matrix import Matrix
from irguard.project.project import Project
from irguard.project.selection import Selection


def against_goldens(project: Project, selection: Selection, base: str | None) -> tuple[Matrix, list[Pair]]:
    files = project.golden_files(selection) if base is None else goldens_at(project, base, selection)
    selected = matrix.build(project, selection, allow_empty=True)
    goldens = [it for file in files.values() if isinstance(file, GoldenFile) for it in file.entries.items()]
    pairs, news = _lowered(project, selected, goldens)
    pairs |= {entry: Pair(entry) for entry in selected.orphans_in(files, selection)}
    if not pairs:
        matrix.build(project, selection)  # to say why
    for entry, pair in pairs.items():
        recorded = Recorded(entry, project.settings.goldens, files.get(entry.file), base)
        if damage := recorded.damage:
            pair.errors += (damage,)
        paired_with(recorded, pair, news.get(entry))
    return selected, [pair for _, pair in sorted(pairs.items()) if pair.old or pair.new or pair.errors]


def between_flavors(project: Project, selection: Selection, old: str, new: str) -> tuple[Matrix, list[Pair]]:
    known = project.settings.flavors
    if old == new or not {old, new} <= known.keys():
        raise CannotStart(f"--flavors {old} {new}: it takes two different flavors out of {', '.join(known)}")
    both = matrix.build(project, replace(selection, flavor=(old, new), shard=None))
    builds = set(selection.sharded(sorted({entry.id._replace(flavor=new) for entry in both.entries})))
    both = replace(both, entries=tuple(entry for entry in both.entries if entry.id._replace(flavor=new) in builds))
    lowered, _ = _lowered(project, both)
    pairs = []
    for entry in sorted(builds):
        before, pair = (lowered.get(entry._replace(flavor=flavor), Pair(entry)) for flavor in (old, new))
        pair.old = before.new
        pair.errors += tuple(replace(error, message=f"on {old}: {error.message}") for error in before.errors)
        pairs += [pair] if pair.old or pair.new or pair.errors else []
    return both, pairs


def _lowered(
    project: Project, selected: Matrix, goldens: Iterable[tuple[EntryId, Golden]] = ()
) -> tuple[dict[EntryId, Pair], dict[EntryId, Lowered]]:
    """Each entry with its new side. One that is known not to build has none."""
    pairs = {entry.id: Pair(entry.id, budget=entry.suite.budget) for entry in selected.entries}
    buildable = [entry for entry in selected.entries if entry.expected_error is None]
    news = {}
    for entry, lowered in lower(project, buildable, compared_with=[(key, it.launches) for key, it in goldens]).items():
        if isinstance(lowered, Skip):
            continue
        if isinstance(lowered, Finding):
            pairs[entry].errors = (lowered,)
        else:
            pairs[entry].new, news[entry] = lowered_side(entry, lowered), lowered
    return pairs, news

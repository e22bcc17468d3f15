"""Lowers the selected entries, and puts each beside what it is to be compared with."""

from collections.abc import Mapping
from dataclasses import replace

from irguard import goldens, matrix
from irguard.check import in_golden_file
from irguard.errors import CannotStart
from irguard.findings import Finding, Kind
from irguard.goldens import Damaged, FileKey, GoldenFile
from irguard.lowering import lower
from irguard.matrix import Entry, Matrix
from irguard.project import Project
from irguard.report.baseline import goldens_at
from irguard.report.verdicts import Pair, Side
from irguard.selection import EntryId, Selection


def against_goldens(project: Project, selection: Selection, base: str | None) -> tuple[Matrix, list[Pair]]:
    files = _working_goldens(project, selection) if base is None else goldens_at(project, base, selection)
    selected = matrix.build(project, selection, allow_empty=True)
    pairs = _lowered(project, selected)
    pairs |= {entry: Pair(entry) for entry in _sharded(_removed(selected, selection, files), selection)}
    if not pairs:
        matrix.build(project, selection)  # to say why
    for entry, pair in pairs.items():
        file = files.get((entry.suite, entry.flavor))
        if isinstance(file, Damaged):
            message = f"this golden file is damaged{f' at {base}' if base else ''}\n{file.cause}"
            pair.errors += (in_golden_file(project, entry, Kind.ERROR, message, file.line),)
        elif file is not None and (golden := file.entries.get(entry)):
            pair.old = Side(entry, file.toolchain, golden.fingerprint, golden.kernels)
    return selected, [pair for _, pair in sorted(pairs.items()) if pair.old or pair.new or pair.errors]


def between_flavors(project: Project, selection: Selection, old: str, new: str) -> tuple[Matrix, list[Pair]]:
    known = project.settings.flavors
    if old == new or not {old, new} <= known.keys():
        raise CannotStart(f"--flavors {old} {new}: it takes two different flavors out of {', '.join(known)}")
    both = matrix.build(project, replace(selection.on_flavors(old, new), shard=None))
    builds = set(_sharded(sorted({entry.id._replace(flavor=new) for entry in both.entries}), selection))
    both = replace(both, entries=tuple(entry for entry in both.entries if entry.id._replace(flavor=new) in builds))
    lowered = _lowered(project, both)
    pairs = []
    for entry in sorted(builds):
        before, pair = (lowered.get(entry._replace(flavor=flavor), Pair(entry)) for flavor in (old, new))
        pair.old = before.new
        pair.errors += tuple(replace(error, message=f"on {old}: {error.message}") for error in before.errors)
        pairs += [pair] if pair.old or pair.new or pair.errors else []
    return both, pairs


def _lowered(project: Project, selected: Matrix) -> dict[EntryId, Pair]:
    """Each entry with its new side. One that is known not to build has none."""
    pairs = {entry.id: Pair(entry.id, budget=entry.suite.budget) for entry in selected.entries}
    buildable: list[Entry] = [entry for entry in selected.entries if entry.expected_error is None]
    for entry, lowered in lower(project, buildable).items():
        if isinstance(lowered, Finding):
            pairs[entry].errors = (lowered,)
        else:
            pairs[entry].new = Side(entry, selected.toolchains[entry.flavor], lowered.fingerprint)
    return pairs


def _working_goldens(project: Project, selection: Selection) -> dict[FileKey, GoldenFile | Damaged]:
    keys = [key for key in goldens.keys_in(project.settings.goldens) if selection.allows("suite", key[0])]
    return {key: file for key in keys if (file := project.golden_file(key))}


def _removed(selected: Matrix, selection: Selection, files: Mapping[FileKey, GoldenFile | Damaged]) -> list[EntryId]:
    declared = selected.unselected | {entry.id for entry in selected.entries}
    # What a broken suite would have declared is not known.
    in_doubt = {(entry.id.suite, entry.id.flavor) for entry in selected.entries if entry.broken}
    recorded = [entry for key, file in files.items() if isinstance(file, GoldenFile) for entry in file.entries]
    return sorted(
        entry
        for entry in recorded
        if entry not in declared and (entry.suite, entry.flavor) not in in_doubt and selection.matches(entry)
    )


def _sharded(entries: list[EntryId], selection: Selection) -> list[EntryId]:
    index, count = selection.shard or (1, 1)
    return entries[index - 1 :: count]

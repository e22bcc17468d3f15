"""Lowers the selected entries, and puts each beside what it is to be compared with."""

from dataclasses import replace

from irguard.commands.diff.baseline import goldens_at
from irguard.commands.diff.renames import find_renamed
from irguard.drift.verdicts import Pair, Side
from irguard.goldens.folder import Recorded
from irguard.goldens.lowered import Lowered
from irguard.model import CannotStart, EntryId, Finding, Skip
from irguard.project import matrix
from irguard.project.lowering import lower
from irguard.project.matrix import Matrix
from irguard.project.older_goldens import as_recorded, not_pinned_by, notes_on_older_goldens
from irguard.project.project import Project
from irguard.project.selection import Selection


def against_goldens(
    project: Project, selection: Selection, base: str | None, runs: int | None = 0
) -> tuple[Matrix, list[Pair]]:
    """`runs` is how many entries may run to find out which were renamed. None is all."""
    files = project.golden_files(selection) if base is None else goldens_at(project, base, selection)
    selected = matrix.build(project, selection, allow_empty=True)
    ids = sorted([*(entry.id for entry in selected.entries), *selected.orphans_in(files, selection)])
    if not ids:
        matrix.build(project, selection)  # raises, and says why nothing is selected
    olds = [Recorded(entry, project.settings.goldens, files.get(entry.file), base) for entry in ids]
    launches = [(old.id, old.golden.launches) for old in olds if old.golden]
    goldens = {old.id: old.golden for old in olds}
    selected = replace(selected, entries=tuple(as_recorded(entry, goldens[entry.id]) for entry in selected.entries))
    lowered = lower(project, [entry for entry in selected.entries if not entry.expected_error], compared_with=launches)
    pairs = {old.id: against_golden(old, lowered.get(old.id)) for old in olds}
    entries, recorded = {entry.id: entry for entry in selected.entries}, {old.id: old for old in olds}
    for entry, was in find_renamed(project, entries, list(pairs.values()), base or "HEAD", runs).items():
        pair = against_golden(recorded[was.id], lowered[entry])
        assert pair.old and pair.new
        old = replace(was, toolchain=pair.old.toolchain)
        pairs[entry] = replace(pair, id=entry, old=old, new=replace(pair.new, id=entry))
        del pairs[was.id]
    project.notes += notes_on_older_goldens((it.golden, not_pinned_by(it.golden, lowered.get(it.id))) for it in olds)
    return selected, [pair for pair in pairs.values() if pair.old or pair.new or pair.errors]


def against_golden(recorded: Recorded, new: Lowered | Finding | None) -> Pair:
    pair, golden, toolchain = _with_new_side(recorded.id, new), recorded.golden, recorded.toolchain
    if damage := recorded.damage:
        pair.errors += (damage,)
    if golden and toolchain:
        pair.old = Side(pair.id, toolchain, golden.fingerprint, golden.further, golden.kernels, reach=golden.reach)
        pair.old.launches = golden.launches or None
        if pair.new and isinstance(new, Lowered):
            # The file may name compilers that only its other entries use.
            pair.old.toolchain = toolchain if recorded.has_other_toolchain(new.toolchain) else new.toolchain
            pair.launch_changes, pair.is_narrowed = tuple(new.launch_changes(golden)), bool(new.narrowed_reach(golden))
            pair.old.needs_log = pair.new.needs_log = bool(pair.launch_changes)
            if pair.is_unchanged:
                pair.errors += new.findings  # a pinned test can fail with the same hashes
    return pair


def between_flavors(project: Project, selection: Selection, old: str, new: str) -> tuple[Matrix, list[Pair]]:
    known = project.settings.flavors
    if old == new or not {old, new} <= known.keys():
        raise CannotStart(f"--flavors {old} {new}: it takes two different flavors out of {', '.join(known)}")
    both = matrix.build(project, replace(selection, flavor=(old, new), shard=None))
    builds = set(selection.sharded(sorted({entry.id._replace(flavor=new) for entry in both.entries})))
    both = replace(both, entries=tuple(entry for entry in both.entries if entry.id._replace(flavor=new) in builds))
    lowered = lower(project, [entry for entry in both.entries if not entry.expected_error])
    pairs = []
    for entry in sorted(builds):
        before, pair = (_with_new_side(it, lowered.get(it)) for it in (entry._replace(flavor=old), entry))
        pair.old = before.new
        pair.errors += tuple(replace(error, message=f"on {old}: {error.message}") for error in before.errors)
        pairs.append(pair)
    return both, [pair for pair in pairs if pair.old or pair.new or pair.errors]


def _with_new_side(entry: EntryId, new: Lowered | Finding | None) -> Pair:
    """An entry that is skipped, or is known not to build, has none."""
    if isinstance(new, Lowered):
        return Pair(
            entry, new=Side(entry, new.toolchain, new.fingerprint, new.further, new.kernels, launches=new.launches)
        )
    return Pair(entry, errors=() if new is None or isinstance(new, Skip) else (new,))

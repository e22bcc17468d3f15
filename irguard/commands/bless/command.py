"""`irguard bless`: proves each entry, and records all of them or none."""

from collections.abc import Mapping
from dataclasses import replace

from irguard import devices
from irguard.commands.bless.rules import (
    Candidate,
    ConflictingChange,
    candidate_for,
    dropped_evidence,
    merged,
    renamed_from,
)
from irguard.commands.diff.explanation import explain_drift
from irguard.devices import Card
from irguard.files import locked, shown
from irguard.goldens import folder
from irguard.goldens.folder import Recorded
from irguard.goldens.format import Damaged, GoldenFile
from irguard.model import CannotStart, EntryId, FileKey, Level, Outcome, Result, Status
from irguard.model.grouping import group_by_key
from irguard.project import running
from irguard.project.early_results import orphaned
from irguard.project.inspection import Inspected, inspect
from irguard.project.lowering import lower
from irguard.project.matrix import Matrix
from irguard.project.parts import WaiverUse
from irguard.project.project import Project
from irguard.project.readiness import require_runtimes
from irguard.project.selection import Selection
from irguard.project.stale_waivers import with_stale_waivers

Candidates = dict[EntryId, Candidate]


def bless(project: Project, matrix: Matrix, selection: Selection, *, write: bool, device: str = "auto") -> Outcome:
    require, whole = project.settings.require, selection.takes_whole_files
    cards = _cards(project, matrix, device)
    lowered = lower(project, matrix.entries)
    for card in cards:
        require_runtimes(project, card, lowered)
    considered = [
        candidate_for(entry, lowered[entry.id], project.recorded(entry.id), whole) for entry in matrix.entries
    ]
    results = [each for each in considered if isinstance(each, Result)]
    candidates = {each.entry.id: each for each in considered if isinstance(each, Candidate)}
    unmatched = _unmatched_goldens(project, matrix, candidates)
    inspected = inspect(project, matrix, {key: c.lowered.identities for key, c in candidates.items()})
    candidates = _lower_again(project, candidates, inspected, unmatched)
    renamed = renamed_from(candidates.values(), unmatched)
    candidates |= {key: candidates[key].with_evidence_of(old.golden) for key, old in renamed.items()}
    used: list[str] = []
    sanitized: dict[EntryId, WaiverUse] = {}
    for card in cards:
        due = [c.entry for c in candidates.values() if c.is_due_on(card)]
        ran = running.run_entries(project, due, card, {})
        for key, found in ran.items():
            result = running.decide(key, card, found, candidates[key].lowered, Inspected())
            candidates[key] = candidates[key].ran(result)
        used += [f"device: {card}"] if ran else []
        sanitized |= {key: WaiverUse.of(found) for key, found in ran.items()} if card.kind.sanitizes else {}
    explanations = explain_drift(project, matrix, lowered | {key: c.lowered for key, c in candidates.items()})
    for key, candidate in candidates.items():
        result = candidate.result(require)
        notes = [f"keeps the evidence of {renamed[key].id}, whose code and launches it has"] if key in renamed else []
        results.append(replace(result, notes=(*result.notes, *notes, *filter(None, [explanations.get(key)]))))
    inherited = {old.id for old in renamed.values()}
    for orphan in map(project.recorded, matrix.orphans):
        lost = () if orphan.id in inherited else dropped_evidence(orphan, (), "no suite declares this entry any more")
        is_refused = orphan.is_untouchable or (orphan.damage and not whole)
        results.append(orphaned(orphan) if is_refused else Result(orphan.id, Status.OK, notes=lost, change="removed"))
    results.sort(key=lambda result: result.id)
    results = with_stale_waivers(results, project.settings.waivers, matrix, inspected, sanitized, "irguard bless")
    outcome = Outcome("bless", tuple(results))
    ending = (
        "refused: nothing was written" if outcome.failed else _record(project, matrix, selection, candidates, write)
    )
    return replace(outcome, notes=(*matrix.notes, *project.notes, *used, *running.unsupported_summary(results), ending))


def _cards(project: Project, matrix: Matrix, device: str) -> list[Card]:
    """The emulator, and then the GPU if there is one."""
    if project.settings.require is Level.NONE:
        if device in devices.KINDS and devices.KINDS[device].is_gpu:
            raise CannotStart(f'--device {device} would run nothing, since the settings say require = "none"')
        return []
    card = running.choose_device(project, matrix, device)
    if device != "auto" and matrix.entries and not any(card.takes(entry) for entry in matrix.entries):
        raise CannotStart(f"nothing would run on {card}: no selected entry is built for that architecture")
    return list(dict.fromkeys([Card(devices.EMULATOR), card]))


def _unmatched_goldens(project: Project, matrix: Matrix, candidates: Candidates) -> list[Recorded]:
    """The goldens that their own entries no longer match. After a rename they may lie outside the selection."""
    if all(candidate.matches_golden for candidate in candidates.values()):
        return []
    # What a flavor declares is known if it was selected, or if the settings no longer have it.
    unknown = project.settings.flavors.keys() - matrix.toolchains.keys()
    files = {key: file for key, file in project.golden_files(Selection()).items() if key[1] not in unknown}
    changed = [key for key, candidate in candidates.items() if not candidate.matches_golden]
    return [project.recorded(entry) for entry in (*matrix.orphans_in(files, Selection()), *changed)]


def _lower_again(
    project: Project, candidates: Candidates, inspected: Mapping[EntryId, Inspected], unmatched: list[Recorded]
) -> Candidates:
    """In other processes, with another hash seed; and what is new or changed, through to machine code."""
    entries = [candidate.entry for candidate in candidates.values()]
    changed = {key for key, candidate in candidates.items() if candidate.needs_machine_code}
    # A renamed entry has no golden of its own to say that it needs an older format's digest.
    by_code = group_by_key((old.golden.fingerprint, old.golden.launches) for old in unmatched if old.golden)
    olds = [(key, old) for key in changed for old in by_code.get(candidates[key].lowered.fingerprint, ())]
    title = "lowering again"
    again = lower(project, entries, machine_code=changed, expand=True, hash_seed=2, title=title, compared_with=olds)
    return {key: candidate.lowered_again(again[key], inspected[key]) for key, candidate in candidates.items()}


def _record(project: Project, matrix: Matrix, selection: Selection, candidates: Candidates, write: bool) -> str:
    goldens, root = project.settings.goldens, project.settings.root
    selected = group_by_key((entry.file, entry) for entry in (*(it.id for it in matrix.entries), *matrix.orphans))
    changed: dict[FileKey, GoldenFile | None] = {}
    try:
        # Files are read again under the lock, since another bless may have written its own entries meanwhile.
        with locked(root):
            for key, ids in selected.items():
                before, now = project.recorded(ids[0]).file, folder.read(goldens, key)
                new = merged(before, now, {entry: candidates.get(entry) for entry in ids}, selection.takes_whole_files)
                if new != now and not isinstance(new, Damaged):
                    changed[key] = new
            if write:
                folder.write(goldens, changed)
    except ConflictingChange as error:
        path = shown(folder.path_of(goldens, key), root)
        raise CannotStart(f"{path} changed while bless ran, so nothing was written: {error}") from error
    except OSError as error:
        raise CannotStart(f"the goldens cannot be written: {error}") from error
    if not changed:
        return "the goldens are up to date"
    files = f"{len(changed)} file{'s' * (len(changed) != 1)} in {shown(goldens, root)}"
    command = f"irguard bless --write {selection.flags}".strip()
    return f"updated {files}" if write else f"would update {files}\nnext: {command}"

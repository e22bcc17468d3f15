"""`irguard bless`: proves each entry, and records all of them or none."""

from collections.abc import Mapping
from dataclasses import replace

from irguard import devices
from irguard.commands.bless.rules import Candidate, FileWentBad, admit, heirs, losses, merged, with_same_code
from irguard.commands.diff.explanation import explain_drift
from irguard.devices import Card
from irguard.files import locked, shown
from irguard.goldens import folder
from irguard.goldens.folder import Recorded
from irguard.goldens.format import Damaged, GoldenFile
from irguard.jobs.run import Ran
from irguard.model import CannotStart, EntryId, FileKey, Finding, Level, Outcome, Result, Status
from irguard.project import running
from irguard.project.early_results import orphaned
from irguard.project.inspection import Inspected, inspect
from irguard.project.lowering import lower
from irguard.project.matrix import Matrix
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
    admitted = [admit(entry, lowered[entry.id], project.recorded(entry.id), whole) for entry in matrix.entries]
    results = [each for each in admitted if isinstance(each, Result)]
    candidates = {each.entry.id: each for each in admitted if isinstance(each, Candidate)}
    vacated = _vacated(project, matrix, candidates)
    inspected = inspect(project, matrix, {key: c.lowered.identities for key, c in candidates.items()})
    candidates = _lower_again(project, candidates, inspected, vacated)
    renamed = heirs(candidates.values(), vacated)
    candidates |= {key: candidates[key].with_evidence_of(old.golden) for key, old in renamed.items()}
    used: list[str] = []
    sanitized: dict[EntryId, Ran | Finding] = {}
    for card in cards:
        due = [c.entry for c in candidates.values() if c.is_due_on(card)]
        ran = running.run_entries(project, due, card, {})
        for key, found in ran.items():
            candidates[key] = candidates[key].ran(
                running.decide(key, card, found, candidates[key].lowered, Inspected())
            )
        used += [f"device: {card}"] * bool(ran)
        sanitized |= ran if card.kind.sanitizes else {}
    explanations = explain_drift(project, matrix, lowered | {key: c.lowered for key, c in candidates.items()})
    for key, candidate in candidates.items():
        result = candidate.result(require)
        notes = [f"keeps the evidence of {renamed[key].id}, whose code and launches it has"] if key in renamed else []
        results.append(replace(result, notes=(*result.notes, *notes, *filter(None, [explanations.get(key)]))))
    inherited = {old.id for old in renamed.values()}
    for orphan in map(project.recorded, matrix.orphans):
        lost = () if orphan.id in inherited else losses(orphan, (), "no suite declares this entry any more")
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


def _vacated(project: Project, matrix: Matrix, candidates: Candidates) -> list[Recorded]:
    """The goldens that their own entries no longer match. After a rename they may lie outside the selection."""
    if all(candidate.is_pinned for candidate in candidates.values()):
        return []
    files = project.golden_files(Selection())
    # What a flavor declares is known if it was selected, or if the settings no longer have it.
    files = {
        key: file
        for key, file in files.items()
        if key[1] in matrix.toolchains or key[1] not in project.settings.flavors
    }
    changed = [key for key, candidate in candidates.items() if not candidate.is_pinned]
    return [project.recorded(entry) for entry in (*matrix.orphans_in(files, Selection()), *changed)]


def _lower_again(
    project: Project, candidates: Candidates, inspected: Mapping[EntryId, Inspected], vacated: list[Recorded]
) -> Candidates:
    """In other processes, with another hash seed; and what is new or changed, through to machine code."""
    entries = [candidate.entry for candidate in candidates.values()]
    # Dynamic LDS can come from an argument, so changed launches count too.
    changed = {key for key, candidate in candidates.items() if not candidate.is_pinned}
    # A renamed entry has no golden of its own to say that it needs an older format's digest.
    alike = with_same_code(candidates.values(), vacated)
    others = [(new.entry.id, old.golden.launches) for new, olds in alike for old in olds if old.golden]
    again = lower(
        project, entries, machine_code=changed, expand=True, hash_seed=2, title="lowering again", compared_with=others
    )
    return {key: candidate.lowered_again(again[key], inspected[key]) for key, candidate in candidates.items()}


def _record(project: Project, matrix: Matrix, selection: Selection, candidates: Candidates, write: bool) -> str:
    goldens, root = project.settings.goldens, project.settings.root
    selected: dict[FileKey, dict[EntryId, Candidate | None]] = {}
    for entry in (*(entry.id for entry in matrix.entries), *matrix.orphans):
        selected.setdefault(entry.file, {})[entry] = candidates.get(entry)
    changed: dict[FileKey, GoldenFile | None] = {}
    try:
        # Files are read again under the lock, since another bless may have written its own entries meanwhile.
        with locked(root):
            for key, entries in selected.items():
                now = folder.read(goldens, key)
                new = merged(project.recorded(next(iter(entries))).file, now, entries, selection.takes_whole_files)
                if new != now and not isinstance(new, Damaged):
                    changed[key] = new
            if write:
                folder.write(goldens, changed)
    except FileWentBad as error:
        path = shown(folder.path_of(goldens, key), root)
        raise CannotStart(f"{path} changed while bless ran, so nothing was written: {error}") from error
    except OSError as error:
        raise CannotStart(f"the goldens cannot be written: {error}") from error
    if not changed:
        return "the goldens are up to date"
    files = f"{len(changed)} file{'s' * (len(changed) != 1)} in {shown(goldens, root)}"
    return (
        f"updated {files}" if write else f"would update {files}\nnext: irguard bless --write {selection.flags}".strip()
    )

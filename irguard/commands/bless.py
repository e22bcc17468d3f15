"""`irguard bless`: proves each entry, and records all of them or none."""

from collections.abc import Mapping
from dataclasses import replace

from irguard.commands import run
from irguard.commands.candidate import Candidate, admit, merged
from irguard.commands.explanation import explain_drift
from irguard.commands.inspection import Inspected, inspect
from irguard.commands.lowering import lower
from irguard.commands.matrix import Matrix
from irguard.commands.obstacles import orphaned
from irguard.commands.project import Project
from irguard.commands.selection import Selection
from irguard.devices import EMULATOR, Card
from irguard.files import locked, shown
from irguard.goldens import folder
from irguard.goldens.format import Damaged, GoldenFile
from irguard.model import CannotStart, EntryId, FileKey, Level, Outcome, Result, Status

Candidates = Mapping[EntryId, Candidate]


def bless(project: Project, matrix: Matrix, selection: Selection, *, write: bool, device: str = "auto") -> Outcome:
    require, whole = project.settings.require, selection.takes_whole_files
    wanted = () if require is Level.NONE else (EMULATOR.name, device)
    cards = dict.fromkeys(run.choose_device(project, matrix, each) for each in wanted)
    lowered = lower(project, matrix.entries)
    admitted = [
        admit(entry, lowered[entry.id], project.recorded(entry.id), matrix.toolchains.get(entry.id.flavor), whole)
        for entry in matrix.entries
    ]
    results = [each for each in admitted if isinstance(each, Result)]
    candidates = _lower_again(
        project, matrix, {each.entry.id: each for each in admitted if isinstance(each, Candidate)}
    )
    for card in cards:
        candidates |= _gather_evidence(project, candidates, card)
    explanations = explain_drift(project, matrix, lowered | {key: c.lowered for key, c in candidates.items()})
    for key, candidate in candidates.items():
        result = candidate.result(require, project.recorded(key).golden)
        results.append(replace(result, notes=(*result.notes, explanations[key])) if key in explanations else result)
    for orphan in map(project.recorded, matrix.orphans):
        is_refused = orphan.damage and not whole
        results.append(orphaned(orphan) if is_refused else Result(orphan.id, Status.OK, change="removed"))
    results.sort(key=lambda result: result.id)
    notes = (*matrix.notes, *(f"device: {card}" for card in cards), *run.unsupported_summary(results))
    outcome = Outcome("bless", tuple(results), notes)
    ending = (
        "refused: nothing was written" if outcome.failed else _record(project, matrix, selection, candidates, write)
    )
    return replace(outcome, notes=(*notes, ending))


def _lower_again(project: Project, matrix: Matrix, candidates: Candidates) -> dict[EntryId, Candidate]:
    """In other processes, with another hash seed; and what is new or changed, through to machine code."""
    entries = [candidate.entry for candidate in candidates.values()]
    # Dynamic LDS can come from an argument, so changed cases count too.
    changed = {key for key, candidate in candidates.items() if not candidate.passed}
    again = lower(project, entries, machine_code=changed, hash_seed=2, title="lowering again")
    inspected = inspect(project, entries, {key: c.lowered.names for key, c in candidates.items()}, matrix.unselected)
    return {key: candidate.lowered_again(again[key], inspected[key]) for key, candidate in candidates.items()}


def _gather_evidence(project: Project, candidates: Candidates, card: Card) -> Candidates:
    """Runs each entry that has not yet passed on this kind of device."""
    short = {
        key: candidate
        for key, candidate in candidates.items()
        if not candidate.findings and card.kind.name not in candidate.passed and card.can_run(key.arch)
    }
    ran = run.run_entries(project, [candidate.entry for candidate in short.values()], card, {})
    return {key: c.ran(run.decide(key, card, ran[key], c.lowered, Inspected())) for key, c in short.items()}


def _record(project: Project, matrix: Matrix, selection: Selection, candidates: Candidates, write: bool) -> str:
    goldens = project.settings.goldens
    selected: dict[FileKey, dict[EntryId, Candidate | None]] = {}
    for entry in (*(entry.id for entry in matrix.entries), *matrix.orphans):
        selected.setdefault(entry.file, {})[entry] = candidates.get(entry)
    try:
        # Files are read again under the lock, since another bless may have written its own entries meanwhile.
        with locked(project.settings.root):
            changed: dict[FileKey, GoldenFile | None] = {}
            for key, entries in selected.items():
                old = folder.read(goldens, key)
                new = merged(old, entries, matrix.toolchains.get(key[1]), selection.takes_whole_files)
                if new != old and not isinstance(new, Damaged):
                    changed[key] = new
            if write:
                folder.write(goldens, changed)
    except OSError as error:
        raise CannotStart(f"the goldens cannot be written: {error}") from error
    if not changed:
        return "the goldens are up to date"
    files = f"{len(changed)} file{'s' * (len(changed) != 1)} in {shown(goldens, project.settings.root)}"
    return (
        f"updated {files}" if write else f"would update {files}\nnext: irguard bless --write {selection.flags}".strip()
    )

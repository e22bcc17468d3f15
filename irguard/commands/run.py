"""`irguard run`: the cases under the numeric gate, on the emulator or on a GPU."""

from dataclasses import replace

from irguard.devices import Card
from irguard.model import Outcome, Result, Status
from irguard.model.coverage import Coverage
from irguard.project.early_results import early_result
from irguard.project.inspection import NOTHING_FOUND, in_threads
from irguard.project.lowering import lower
from irguard.project.matrix import Matrix
from irguard.project.parts import RunPart, WaiverUse, first_notes, judged_together
from irguard.project.project import Project
from irguard.project.readiness import require_runtimes
from irguard.project.running import decide, run_entries, unsupported_summary
from irguard.subjects.results import Ran


def run(project: Project, matrix: Matrix, card: Card) -> Outcome:
    return conclude(project, matrix, each_entry(project, matrix, card))


def each_entry(project: Project, matrix: Matrix, card: Card) -> RunPart:
    runnable = [entry for entry in matrix.entries if card.takes(entry) or entry.broken]
    # A GPU must be shown to run the code that is hashed. The emulator runs under the very hooks that hash it.
    lowered = lower(project, [entry for entry in runnable if card.kind.is_gpu or entry.expected_error is not None])
    require_runtimes(project, card, lowered)
    entries = [entry for entry in runnable if entry.expected_error is None]
    ran = run_entries(project, entries, card, lowered)
    built = {key: it.identities for key, it in ran.items() if isinstance(it, Ran) and it.compiled}
    inspected = in_threads(project, matrix, built)
    results = []
    for entry in matrix.entries:
        if entry.id in ran:
            threads = inspected.get(entry.id, NOTHING_FOUND)
            results.append(decide(entry.id, card, ran[entry.id], lowered.get(entry.id), threads))
        else:
            known_bad = early_result(entry, lowered[entry.id], None, "run") if entry.id in lowered else None
            results.append(known_bad or Result(entry.id, Status.NOT_RUN, device=card.kind.name))
    part = RunPart("run", f" --device {card.kind.name}", tuple(results), project.all_notes(), built, card=str(card))
    if card.kind.sanitizes:
        reached = Coverage.of(it.coverage for it in ran.values() if isinstance(it, Ran))
        part = replace(part, waiver_uses={key: WaiverUse.of(it) for key, it in ran.items()}, coverage=reached)
    return part


def conclude(project: Project, matrix: Matrix, part: RunPart) -> Outcome:
    results = judged_together(project, matrix, part)
    notes = (*first_notes(project, matrix, part), f"device: {part.card}", *unsupported_summary(results))
    return Outcome("run", results, notes, part.coverage)

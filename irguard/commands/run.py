"""`irguard run`: the cases under the numeric gate, on the emulator or on a GPU."""

from pathlib import Path

from irguard.devices import Card
from irguard.model import CannotStart, Outcome, Result, Status
from irguard.model.coverage import Coverage
from irguard.project.early_results import early_result
from irguard.project.inspection import inspect
from irguard.project.lowering import lower
from irguard.project.matrix import Matrix
from irguard.project.project import Project
from irguard.project.readiness import require_runtimes
from irguard.project.running import decide, run_entries, unsupported_summary
from irguard.project.stale_waivers import with_stale_waivers
from irguard.render import coverage
from irguard.subjects.results import Ran


def run(project: Project, matrix: Matrix, card: Card, lcov: Path | None = None) -> Outcome:
    if lcov is not None and card.kind.is_gpu:
        raise CannotStart("only the emulator measures coverage; add --device emulator")
    runnable = [entry for entry in matrix.entries if card.takes(entry) or entry.broken]
    # A GPU must be shown to run the code that is hashed. The emulator runs under the very hooks that hash it.
    lowered = lower(project, [entry for entry in runnable if card.kind.is_gpu or entry.expected_error is not None])
    require_runtimes(project, card, lowered)
    entries = [entry for entry in runnable if entry.expected_error is None]
    ran = run_entries(project, entries, card, lowered)
    built = {key: it.identities for key, it in ran.items() if isinstance(it, Ran) and it.compiled}
    inspected = inspect(project, matrix, built)
    results = []
    for entry in matrix.entries:
        if entry.id in ran:
            results.append(decide(entry.id, card, ran[entry.id], lowered.get(entry.id), inspected[entry.id]))
        else:
            known_bad = early_result(entry, lowered[entry.id], None, "run") if entry.id in lowered else None
            results.append(known_bad or Result(entry.id, Status.NOT_RUN, device=card.kind.name))
    if card.kind.sanitizes:
        rerun = f"irguard run --device {card.kind.name}"
        results = with_stale_waivers(results, project.settings.waivers, matrix, inspected, ran, rerun)
    notes = (*matrix.notes, *project.all_notes(), f"device: {card}", *unsupported_summary(results))
    if lcov is not None:
        reached = Coverage.of(it.coverage for it in ran.values() if isinstance(it, Ran))
        coverage.write(reached, project.settings.root, lcov)
        notes += tuple(coverage.lines(reached, project.settings.root))
    return Outcome("run", tuple(results), notes)

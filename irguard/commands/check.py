"""`irguard check`: lowers every entry and compares it with its golden."""

from dataclasses import replace

from irguard.authoring import budgets
from irguard.commands.diff.explanation import explain_drift
from irguard.goldens import evidence
from irguard.goldens.folder import Recorded
from irguard.goldens.lowered import Lowered
from irguard.model import Entry, Finding, Kind, Level, Outcome, Result, Status
from irguard.project.early_results import bless_command, early_result, orphaned
from irguard.project.inspection import NOTHING_FOUND, Inspected, in_threads
from irguard.project.lowering import lower
from irguard.project.matrix import Matrix
from irguard.project.older_goldens import as_recorded, not_pinned_by, notes_on_older_goldens
from irguard.project.parts import RunPart, first_notes, judged_together
from irguard.project.project import Project


def check(project: Project, matrix: Matrix) -> Outcome:
    return conclude(project, matrix, each_entry(project, matrix))


def each_entry(project: Project, matrix: Matrix) -> RunPart:
    matrix = _as_recorded(project, matrix)
    lowered = lower(project, matrix.entries, reports_drift=True)
    built = {
        e.id: new.identities
        for e in matrix.entries
        if isinstance(new := lowered[e.id], Lowered) and not e.expected_error
    }
    inspected = in_threads(project, matrix, built)
    explanations = explain_drift(project, matrix, lowered)
    results = [orphaned(project.recorded(orphan)) for orphan in matrix.orphans]
    unpinned = {}
    for entry in matrix.entries:
        recorded, new = project.recorded(entry.id), lowered[entry.id]
        result = decide(entry, new, recorded, project.settings.require, inspected.get(entry.id, NOTHING_FOUND))
        if entry.id in explanations:
            result = replace(result, notes=(*result.notes, explanations[entry.id]))
        results.append(result)
        if lacks := not_pinned_by(recorded.golden, new):
            unpinned[entry.id] = lacks
    return RunPart("check", "", tuple(results), project.all_notes(), built, waiver_uses={}, unpinned=unpinned)


def conclude(project: Project, matrix: Matrix, part: RunPart) -> Outcome:
    results = judged_together(project, _as_recorded(project, matrix), part, thorough=False)
    notes = [*first_notes(project, matrix, part)]
    notes += notes_on_older_goldens((project.recorded(entry).golden, lacks) for entry, lacks in part.unpinned.items())
    if any(result.status is Status.DRIFT for result in results):
        notes.append("to review the drift: irguard diff")
    return Outcome("check", results, tuple(notes))


def _as_recorded(project: Project, matrix: Matrix) -> Matrix:
    return replace(matrix, entries=tuple(as_recorded(it, project.recorded(it.id).golden) for it in matrix.entries))


def decide(entry: Entry, new: Lowered | Finding, recorded: Recorded, require: Level, inspected: Inspected) -> Result:
    old = recorded.golden
    if result := early_result(entry, new, recorded, "check"):
        if result.status is Status.EXPECTED_ERROR and (old or recorded.damage):
            return orphaned(recorded, "it is an expected error now, and those have no golden")
        if result.status is Status.NOT_RUN and (old or recorded.damage):
            return orphaned(recorded, f"it has a golden, but is now {result.notes[0]}")
        return result
    assert isinstance(new, Lowered)
    faults = list(inspected.findings)
    if old is not None and old.fingerprint == new.fingerprint:
        faults += map(entry.placed, budgets.violations(entry.suite.budget, old.kernels, new.specializations))
    # An entry that is run to be lowered can fail there. After drift, a failed assertion only follows from that.
    failures, passed, notes = new.failed_assertions, new.evidence_from(old), inspected.notes
    if failures and (old is None or new.changes_from(old)):
        notes += ("the test fails its own assertions, so whatever it would launch after that seems removed",)
    is_unchanged = old is not None and not new.drift_from(old)
    faults += (finding for finding in new.findings if is_unchanged or finding not in failures)
    difference, to_bless = None, entry.id
    if recorded.has_other_toolchain(new.toolchain):
        message = (
            f"recorded with another toolchain: {recorded.toolchain}\nflavor {entry.id.flavor} is now {new.toolchain}"
        )
        difference, to_bless = recorded.finding(Kind.DRIFT, message), entry.id.whole_file
    elif old is None:
        difference = recorded.finding(Kind.MISSING, "no golden records this entry")
    elif changes := new.drift_from(old) or new.narrowed_reach(old):
        difference = recorded.finding(Kind.DRIFT, f"{changes} changed")
    elif require.meets(Level.GPU) and (lack := evidence.shortfall(require, passed, new.has_reference, entry)):
        difference = recorded.finding(lack.kind, f"{lack.message}\nbless it on a GPU node")
    findings = (*faults, *filter(None, [difference]))
    return Result(
        entry.id,
        Status.of(findings),
        findings,
        notes,
        next=f"irguard check {entry.id.flags}" if faults else bless_command(to_bless) if difference else None,
        validated=bool(passed) and new.has_reference and not findings,
        evidence=passed,
    )

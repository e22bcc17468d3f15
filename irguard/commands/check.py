"""`irguard check`: lowers every entry and compares it with its golden."""

from dataclasses import replace

from irguard.authoring import budgets
from irguard.commands.diff.explanation import explain_drift
from irguard.goldens import evidence
from irguard.goldens.folder import Recorded
from irguard.goldens.lowered import Lowered
from irguard.model import Entry, Finding, Kind, Level, Outcome, Result, Status
from irguard.project.early_results import bless_command, early_result, orphaned
from irguard.project.inspection import Inspected, inspect
from irguard.project.lowering import lower
from irguard.project.matrix import Matrix
from irguard.project.older_goldens import as_recorded, notes_on_older_goldens
from irguard.project.project import Project
from irguard.project.stale_waivers import with_stale_waivers


def check(project: Project, matrix: Matrix) -> Outcome:
    matrix = replace(matrix, entries=tuple(as_recorded(it, project.recorded(it.id).golden) for it in matrix.entries))
    lowered = lower(project, matrix.entries, reports_drift=True)
    built = {
        e.id: new.identities
        for e in matrix.entries
        if isinstance(new := lowered[e.id], Lowered) and not e.expected_error
    }
    inspected = inspect(project, matrix, built, thorough=False)
    explanations = explain_drift(project, matrix, lowered)
    results = [orphaned(project.recorded(orphan)) for orphan in matrix.orphans]
    for entry in matrix.entries:
        recorded = project.recorded(entry.id)
        result = decide(entry, lowered[entry.id], recorded, project.settings.require, inspected[entry.id])
        if entry.id in explanations:
            result = replace(result, notes=(*result.notes, explanations[entry.id]))
        results.append(result)
    results = with_stale_waivers(results, project.settings.waivers, matrix, inspected, {}, "irguard check")
    notes = [*matrix.notes, *project.all_notes()]
    notes += notes_on_older_goldens((project.recorded(entry.id).golden, lowered[entry.id]) for entry in matrix.entries)
    if any(result.status is Status.DRIFT for result in results):
        notes.append("to review the drift: irguard diff")
    return Outcome("check", tuple(results), tuple(notes))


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

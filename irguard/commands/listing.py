"""`irguard list`: the matrix, and where each entry is validated."""

from irguard.goldens.folder import Recorded
from irguard.goldens.lowered import Lowered
from irguard.model import Entry, Finding, Kind, Outcome, Result, Status, Toolchain
from irguard.project.early_results import bless_command, early_result, orphaned
from irguard.project.lowering import lower
from irguard.project.matrix import Matrix
from irguard.project.older_goldens import as_recorded
from irguard.project.project import Project


def listing(project: Project, matrix: Matrix, *, recorded_only: bool = False) -> Outcome:
    """Evidence holds only while the code is unchanged, so each entry that has a golden is lowered again."""
    goldens = [(entry, project.recorded(entry.id).golden) for entry in matrix.entries if not entry.expected_error]
    pinned = [as_recorded(entry, golden) for entry, golden in goldens if golden]
    lowered = {} if recorded_only else lower(project, pinned)
    results = [
        decide(entry, lowered.get(entry.id), project.recorded(entry.id), matrix.toolchains.get(entry.id.flavor))
        for entry in matrix.entries
    ]
    results += [orphaned(project.recorded(orphan)) for orphan in matrix.orphans]
    notes = [f"flavor {flavor}: {toolchain}" for flavor, toolchain in matrix.toolchains.items()]
    if recorded_only:
        notes.append("nothing was lowered: this is what the goldens say, and the code may have drifted")
    return Outcome("list", tuple(results), (*notes, *matrix.notes, *project.all_notes()))


def decide(entry: Entry, new: Lowered | Finding | None, recorded: Recorded, toolchain: Toolchain | None) -> Result:
    golden = recorded.golden
    if result := early_result(entry, new, recorded, "check"):
        return result
    if golden is None:
        return Result(entry.id, Status.MISSING, next=bless_command(entry.id))
    toolchain = new.toolchain if isinstance(new, Lowered) else toolchain
    changes = (new.changes_from(golden) or new.narrowed_reach(golden)) if isinstance(new, Lowered) else ""
    if toolchain is not None and recorded.has_other_toolchain(toolchain):
        changes = "the toolchain"
    if changes:
        drift = recorded.finding(Kind.DRIFT, f"{changes} changed")
        return Result(entry.id, Status.DRIFT, (drift,), next=f"irguard check {entry.id.flags}")
    is_validated = bool(golden.passed) and (not isinstance(new, Lowered) or new.has_reference)
    return Result(entry.id, Status.OK, validated=is_validated, evidence=golden.passed)

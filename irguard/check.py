"""`irguard check`: lowers every entry and compares it with its golden."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

from irguard import budgets, evidence, goldens
from irguard.findings import Finding, Kind
from irguard.goldens import Damaged, Golden, GoldenFile
from irguard.lowering import Inspection, expected_error_result, in_suite, lower
from irguard.matrix import Entry, Matrix
from irguard.program import Fingerprint
from irguard.project import Project
from irguard.results import Outcome, Result, Status
from irguard.selection import ANY, EntryId
from irguard.settings import Require
from irguard.tasks import Lowered
from irguard.toolchain.identity import Toolchain

_PART_NAMES = {"device_ir": "device IR", "launcher": "host launcher", "options": "compile options"}


@dataclass(frozen=True)
class Drifted:
    entry: Entry
    old: Golden
    old_toolchain: Toolchain
    new: Lowered
    new_toolchain: Toolchain


def check(project: Project, matrix: Matrix) -> Outcome:
    lowered = lower(project, matrix.entries, reuse_workers=True)
    # Goldens are made in isolation, so only that can contradict one.
    lowered |= lower(project, [entry for entry in matrix.entries if _is_in_doubt(project, entry, lowered[entry.id])])
    names = {
        e.id: new.names for e in matrix.entries if isinstance(new := lowered[e.id], Lowered) and not e.expected_error
    }
    inspection = Inspection(project, matrix.entries, names, matrix.unselected)
    explanations = explain_drift(project, matrix, lowered)
    results = [orphan_result(project, orphan) for orphan in matrix.orphans]
    for entry in matrix.entries:
        result = _result(project, matrix, entry, lowered[entry.id], inspection)
        if entry.id in explanations:
            result = replace(result, notes=(*result.notes, explanations[entry.id]))
        results.append(result)
    hints = ("to review the drift: irguard diff",) * any(result.status is Status.DRIFT for result in results)
    return Outcome("check", tuple(results), (*matrix.notes, *hints))


def _is_in_doubt(project: Project, entry: Entry, new: Lowered | Finding) -> bool:
    old = project.golden(entry.id)
    if old is None or isinstance(new, Finding) or new.isolated:
        return False
    return old.fingerprint != new.fingerprint or (old.evidence is not None and old.evidence.cases != new.cases)


def explain_drift(project: Project, matrix: Matrix, lowered: dict[EntryId, Lowered | Finding]) -> dict[EntryId, str]:
    drifted = []
    for entry in matrix.entries:
        file, new = project.golden_file((entry.id.suite, entry.id.flavor)), lowered[entry.id]
        if isinstance(file, GoldenFile) and isinstance(new, Lowered) and not entry.expected_error:
            old = file.entries.get(entry.id)
            if old is not None and old.fingerprint != new.fingerprint:
                drifted.append(Drifted(entry, old, file.toolchain, new, matrix.toolchains[entry.id.flavor]))
    if not drifted:
        return {}
    from irguard import diff  # slow to import, and most runs have no drift

    return diff.explain(project, drifted)


def changed_parts(old: Fingerprint, new: Fingerprint) -> str:
    changed = [_PART_NAMES[part.name] for part in fields(old) if getattr(old, part.name) != getattr(new, part.name)]
    return " and ".join(changed)


def whole_file(entry: EntryId) -> EntryId:
    return entry._replace(config=ANY, arch=ANY)


def bless_command(entry: EntryId) -> str:
    return f"irguard bless --write {entry.flags}"


def in_golden_file(project: Project, entry: EntryId, kind: Kind, message: str, line: int | None = None) -> Finding:
    return Finding(kind, message, str(goldens.path_of(project.settings.goldens, (entry.suite, entry.flavor))), line)


def damaged_result(project: Project, entry: EntryId, damage: Damaged) -> Result:
    finding = in_golden_file(project, entry, Kind.ERROR, f"this golden file is damaged\n{damage.cause}", damage.line)
    return Result(entry, Status.ERROR, (finding,), next=bless_command(whole_file(entry)))


def orphan_result(project: Project, entry: EntryId, cause: str = "no suite declares this entry any more") -> Result:
    file = project.golden_file((entry.suite, entry.flavor))
    if isinstance(file, Damaged):
        return damaged_result(project, entry, file)
    return Result(
        entry, Status.ORPHAN, (in_golden_file(project, entry, Kind.ORPHAN, cause),), next=bless_command(entry)
    )


def _result(project: Project, matrix: Matrix, entry: Entry, new: Lowered | Finding, inspection: Inspection) -> Result:
    file, old = project.golden_file((entry.id.suite, entry.id.flavor)), project.golden(entry.id)
    rerun = f"irguard check {entry.id.flags}"
    if entry.expected_error is not None:
        result = expected_error_result(entry, new, "irguard check")
        if result.status.is_failure or (old is None and not isinstance(file, Damaged)):
            return result
        return orphan_result(project, entry.id, "it is an expected error now, and those have no golden")
    if isinstance(new, Finding):
        return Result(entry.id, Status.of([new]), (new,), next=rerun)
    if isinstance(file, Damaged):
        return damaged_result(project, entry.id, file)
    faults = list(inspection.findings(entry))
    passed = evidence.still_holding(old, new)
    difference, next_command = _difference(project, entry.id, matrix.toolchains[entry.id.flavor], new, passed)
    if old is not None and old.fingerprint == new.fingerprint:
        faults += [in_suite(entry, finding) for finding in budgets.violations(entry.suite.budget, old.kernels)]
    findings: Sequence[Finding] = [*faults, *difference]
    return Result(
        entry.id,
        Status.of(findings),
        tuple(findings),
        inspection.notes(entry),
        next=rerun if faults else next_command,
        validated=bool(passed) and not findings,
        evidence=passed,
    )


def _difference(
    project: Project, entry: EntryId, toolchain: Toolchain, new: Lowered, passed: tuple[str, ...]
) -> tuple[list[Finding], str | None]:
    """How the entry falls short of its golden, and the command to run about it."""
    file, old = project.golden_file((entry.suite, entry.flavor)), project.golden(entry)
    if isinstance(file, GoldenFile) and file.toolchain != toolchain:
        message = f"recorded with another toolchain: {file.toolchain}\nflavor {entry.flavor} is now {toolchain}"
        return [in_golden_file(project, entry, Kind.DRIFT, message)], bless_command(whole_file(entry))
    if old is None:
        return [in_golden_file(project, entry, Kind.MISSING, "no golden records this entry")], bless_command(entry)
    if old.fingerprint != new.fingerprint:
        message = f"the {changed_parts(old.fingerprint, new.fingerprint)} changed"
        return [in_golden_file(project, entry, Kind.DRIFT, message)], bless_command(entry)
    require = project.settings.require
    if require in (Require.GPU, Require.SILICON) and (lack := evidence.shortfall(require, passed, new)):
        return [in_golden_file(project, entry, lack.kind, f"{lack.message}\nbless it on a GPU node")], bless_command(
            entry
        )
    return [], None

"""`irguard list`: the matrix, with what the goldens say of each entry. Nothing is lowered."""

from irguard.check import bless_command, damaged_result, orphan_result
from irguard.goldens import Damaged
from irguard.matrix import Entry, Matrix
from irguard.project import Project
from irguard.results import Outcome, Result, Status


def listing(project: Project, matrix: Matrix) -> Outcome:
    results = [_result(project, entry) for entry in matrix.entries]
    results += [orphan_result(project, orphan) for orphan in matrix.orphans]
    flavors = [f"flavor {flavor}: {toolchain}" for flavor, toolchain in matrix.toolchains.items()]
    return Outcome("list", tuple(results), (*flavors, *matrix.notes))


def _result(project: Project, entry: Entry) -> Result:
    file, golden = project.golden_file((entry.id.suite, entry.id.flavor)), project.golden(entry.id)
    if entry.expected_error is not None:
        return Result(entry.id, Status.EXPECTED_ERROR, notes=(f"known not to build: {entry.expected_error}",))
    if entry.broken is not None:
        return Result(entry.id, Status.ERROR, (entry.broken,), next=f"irguard check {entry.id.flags}")
    if isinstance(file, Damaged):
        return damaged_result(project, entry.id, file)
    if golden is None:
        return Result(entry.id, Status.MISSING, next=bless_command(entry.id))
    passed = golden.evidence.passed if golden.evidence else ()
    return Result(entry.id, Status.OK, validated=bool(passed), evidence=passed)

"""`irguard list`: the matrix, with what the goldens say of each entry. Nothing is lowered."""

from irguard.commands.matrix import Matrix
from irguard.commands.obstacles import bless_command, orphaned, settled
from irguard.commands.project import Project
from irguard.goldens.folder import Recorded
from irguard.model import Entry, Outcome, Result, Status


def listing(project: Project, matrix: Matrix) -> Outcome:
    results = [decide(entry, project.recorded(entry.id)) for entry in matrix.entries]
    results += [orphaned(project.recorded(orphan)) for orphan in matrix.orphans]
    flavors = [f"flavor {flavor}: {toolchain}" for flavor, toolchain in matrix.toolchains.items()]
    return Outcome("list", tuple(results), (*flavors, *matrix.notes))


def decide(entry: Entry, recorded: Recorded) -> Result:
    if result := settled(entry, None, recorded, "check"):
        return result
    if recorded.golden is None:
        return Result(entry.id, Status.MISSING, next=bless_command(entry.id))
    passed = recorded.golden.evidence.passed if recorded.golden.evidence else ()
    return Result(entry.id, Status.OK, validated=bool(passed), evidence=passed)

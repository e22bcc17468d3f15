"""`irguard show`: what the selected entries are made of. It compares with no golden, and runs nothing."""

from dataclasses import replace

from irguard.goldens.lowered import Lowered
from irguard.isolation.messages import Failure
from irguard.jobs.lower import Compile, Compiled, programs_key
from irguard.model import Entry, Finding, Result, Skip, Status
from irguard.project.early_results import skipped
from irguard.project.lowering import lower
from irguard.project.matrix import Matrix
from irguard.project.project import Project
from irguard.project.workers import WorkRequest
from irguard.render.show import ShownEntry


def gather(project: Project, matrix: Matrix) -> list[ShownEntry]:
    lowered = lower(project, matrix.entries, return_programs=True)
    built = {key: it for key, it in lowered.items() if isinstance(it, Lowered)}
    jobs = [
        WorkRequest(Compile(programs_key(it.toolchain, it.fingerprint, it.further), it.programs), key.flavor)
        for key, it in built.items()
    ]
    compiled = dict(zip(built, project.workers.map(jobs, "making machine code"), strict=True))
    # Line tables say where each reach ends, but would show in the IR and the machine code.
    with_reach = [entry for entry in matrix.entries if entry.id in built and built[entry.id].reach]
    for key, located in lower(project, with_reach, expand=True, lines=True, title="finding lines").items():
        if isinstance(located, Lowered):
            lowered[key] = replace(built[key], reach=located.reach)
    return [_shown(entry, lowered[entry.id], compiled.get(entry.id)) for entry in matrix.entries]


def _shown(entry: Entry, lowered: Lowered | Finding, compiled: Compiled | Failure | None) -> ShownEntry:
    """IR that the back end refuses is shown all the same."""
    if isinstance(lowered, Skip):
        return ShownEntry(skipped(entry.id, lowered))
    if isinstance(lowered, Finding):
        return ShownEntry(_result(entry, (lowered,)))
    assert compiled is not None
    if isinstance(compiled, Failure):
        return ShownEntry(_result(entry, (compiled.finding,)), lowered)
    return ShownEntry(_result(entry, compiled.findings), lowered, compiled.code)


def _result(entry: Entry, findings: tuple[Finding, ...]) -> Result:
    if findings and entry.expected_error is not None:
        return Result(entry.id, Status.EXPECTED_ERROR, notes=(f"known not to build: {entry.expected_error.reason}",))
    rerun = f"irguard show {entry.id.flags}" if findings else None
    return Result(entry.id, Status.of(findings), tuple(map(entry.placed, findings)), next=rerun)

"""Lowers entries in workers, and finds what is wrong with them that needs no golden and no device."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from irguard.findings import Finding, Kind
from irguard.matrix import Entry
from irguard.project import Project
from irguard.results import Result, Status
from irguard.selection import EntryId
from irguard.tasks import Interleave, Interleaved, KernelNames, Lower, Lowered
from irguard.toolchain.messages import Failure, Task
from irguard.toolchain.workers import Job

_THREADS = 2
_FLYDSL_PATCHED = "irguard had to patch FlyDSL's own thread bug (it keeps the kernel being traced in a class global)"


def job_for(entry: Entry, task: Task, *, cacheable: bool = True) -> Job:
    return Job(task, entry.id.flavor, entry.id.arch, entry.suite.module, cacheable=cacheable)


def blamed(failure: Failure) -> Finding:
    """The failure's finding, in the case and at the line where the worker was last heard of."""
    finding, milestone = failure.finding, failure.milestone
    if milestone is None:
        return finding
    file, line = (finding.file, finding.line) if finding.file else (milestone.file, milestone.line)
    kind = Kind.REPLAY if milestone.replaying else finding.kind
    return Finding(kind, finding.message, file, line, milestone.subject or None)


def lower(
    project: Project,
    entries: Sequence[Entry],
    *,
    machine_code: Collection[EntryId] = (),
    return_programs: bool = False,
    lines: bool = False,
    hash_seed: int = 1,
    reuse_workers: bool = False,
    title: str = "lowering",
) -> dict[EntryId, Lowered | Finding]:
    def job(entry: Entry, lines: bool) -> Job:
        # Not building may mean that the back end refuses it.
        through = entry.id in machine_code or entry.expected_error is not None
        reuse = reuse_workers and not through and not lines
        task = Lower(entry.id.suite, entry.id.config, through, return_programs, reuse)
        preload = ("irguard.toolchain.codegen",) * (through or bool(machine_code))
        return replace(
            job_for(entry, task, cacheable=not return_programs),
            lines=lines,
            hash_seed=hash_seed,
            preload=preload,
            reuse_worker=reuse,
        )

    whole = [entry for entry in entries if entry.broken is None]
    outcomes = dict(zip((e.id for e in whole), project.workers.map([job(e, lines) for e in whole], title), strict=True))
    # A compiler's diagnostics name a line only if tracing kept them.
    unplaced = [entry for entry in whole if not lines and _is_compilers_error(outcomes[entry.id])]
    for entry, outcome in zip(unplaced, project.workers.map([job(e, True) for e in unplaced], title), strict=True):
        if _has_failed(outcome):
            outcomes[entry.id] = outcome
    found = {entry: blamed(outcome) if isinstance(outcome, Failure) else outcome for entry, outcome in outcomes.items()}
    return {entry.id: entry.broken or found[entry.id] for entry in entries}


def _has_failed(outcome: Lowered | Failure) -> bool:
    return isinstance(outcome, Failure) or bool(outcome.findings)


def _is_compilers_error(outcome: Lowered | Failure) -> bool:
    if isinstance(outcome, Failure):
        return outcome.finding.message.startswith(("DSLCompileError", "MLIRError"))
    return any(finding.kind is Kind.ERROR and finding.file is None for finding in outcome.findings)


def expected_error_result(entry: Entry, lowered: Lowered | Finding, command: str) -> Result:
    if isinstance(lowered, Finding) or lowered.findings:
        cause = lowered if isinstance(lowered, Finding) else lowered.findings[0]
        note = f"known not to build: {entry.expected_error} ({cause.message.splitlines()[0]})"
        return Result(entry.id, Status.EXPECTED_ERROR, notes=(note,))
    message = f'it builds, but is listed as an expected error ("{entry.expected_error}")\nremove it from that list'
    finding = Finding(Kind.STALE_WAIVER, message, entry.suite.file, entry.suite.line)
    return Result(entry.id, Status.FAILED, (finding,), next=f"{command} {entry.id.flags}")


def name_collisions(
    project: Project, names: Mapping[EntryId, KernelNames], others: Collection[EntryId]
) -> dict[EntryId, list[Finding]]:
    """Among these entries, and between them and what the goldens record of the `others`."""
    users: dict[tuple[str, str, str], dict[tuple[str, ...], list[EntryId]]] = {}
    recorded = {entry: golden.names for entry in others if any(names.values()) and (golden := project.golden(entry))}
    for entry, named in sorted({**recorded, **names}.items()):
        for name, code in named.items():
            users.setdefault((entry.arch, entry.flavor, name), {}).setdefault(code, []).append(entry)
    findings: dict[EntryId, list[Finding]] = {}
    for (_, _, name), by_code in users.items():
        for code, entries in by_code.items():
            rival = next((found[0] for other, found in by_code.items() if other != code), None)
            for entry in entries if rival else ():
                message = (
                    f'kernel name "{name}"\n{rival} gives the same name to different code\n'
                    "profilers and caches that go by name will confuse them; put what differs into the name"
                )
                findings.setdefault(entry, []).append(Finding(Kind.NAME_COLLISION, message))
    return findings


def thread_faults(project: Project, entries: Sequence[Entry]) -> dict[EntryId, Finding | str]:
    """For entries of threaded suites: a finding, or a note that the fault was FlyDSL's."""

    def trace(entries: Sequence[Entry], threads: int, patched: bool = False) -> dict[EntryId, Interleaved | Failure]:
        jobs = [job_for(entry, Interleave(entry.id.suite, entry.id.config, threads, patched)) for entry in entries]
        return dict(zip((entry.id for entry in entries), project.workers.map(jobs, "tracing in threads"), strict=True))

    threaded = [entry for entry in entries if entry.suite.threaded]
    serial, interleaved = trace(threaded, 1), trace(threaded, _THREADS)
    suspects = [e for e in threaded if isinstance(interleaved[e.id], Failure) or interleaved[e.id] != serial[e.id]]
    faults: dict[EntryId, Finding | str] = {}
    for entry, patched in trace(suspects, _THREADS, patched=True).items():
        if isinstance(patched, Failure):
            cause = blamed(patched)
            message = f"tracing in threads fails\n{cause.message}\n{_FLYDSL_PATCHED} to tell that this is not that"
            faults[entry] = replace(cause, kind=Kind.NONDETERMINISTIC, message=message)
        elif patched != serial[entry]:
            message = f"traced in threads, the IR differs from serial\n{_FLYDSL_PATCHED} to tell that this is not that"
            faults[entry] = Finding(Kind.NONDETERMINISTIC, message)
        else:
            faults[entry] = f"threaded IR equals serial only because {_FLYDSL_PATCHED}"
    return faults


class Inspection:
    """The findings from lowering that take more than one entry, or more than one trace, to see."""

    def __init__(
        self,
        project: Project,
        entries: Sequence[Entry],
        names: Mapping[EntryId, KernelNames],
        others: Collection[EntryId],
    ) -> None:
        """`names` has the entries that lowered."""
        self._collisions = name_collisions(project, names, others)
        self._threads = thread_faults(project, [entry for entry in entries if entry.id in names])

    def findings(self, entry: Entry) -> Iterator[Finding]:
        for collision in self._collisions.get(entry.id, ()):
            yield in_suite(entry, collision)
        if isinstance(fault := self._threads.get(entry.id), Finding):
            yield in_suite(entry, fault)

    def notes(self, entry: Entry) -> tuple[str, ...]:
        fault = self._threads.get(entry.id)
        return (fault,) if isinstance(fault, str) else ()


def in_suite(entry: Entry, finding: Finding) -> Finding:
    return finding if finding.file else replace(finding, file=entry.suite.file, line=entry.suite.line)

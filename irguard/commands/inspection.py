"""The findings that take more than one entry, or more than one trace, to see."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from irguard import frontends
from irguard.commands.project import Project
from irguard.commands.workers import blamed, on_entry
from irguard.isolation.messages import Failure
from irguard.jobs.lower import Interleave
from irguard.model import Entry, EntryId, Finding, Fingerprint, KernelNames, Kind

_THREADS = 2
_PATCHED = f"irguard had to patch {' '.join(kind.thread_bug for kind in frontends.KINDS.values()).strip()}"


@dataclass(frozen=True)
class Inspected:
    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()


def inspect(
    project: Project, entries: Sequence[Entry], names: Mapping[EntryId, KernelNames], others: Collection[EntryId]
) -> dict[EntryId, Inspected]:
    """`names` has the entries that lowered. For the `others`, the names in their goldens count."""
    goldens = {entry: project.recorded(entry).golden for entry in others if any(names.values())}
    collisions = name_collisions({**{entry: golden.names for entry, golden in goldens.items() if golden}, **names})
    threads = _trace_in_threads(project, [entry for entry in entries if entry.id in names and entry.suite.threaded])
    inspected = {}
    for entry in entries:
        found = threads.get(entry.id, Inspected())
        findings = tuple(map(entry.placed, (*collisions.get(entry.id, ()), *found.findings)))
        inspected[entry.id] = Inspected(findings, found.notes)
    return inspected


def name_collisions(names: Mapping[EntryId, KernelNames]) -> dict[EntryId, list[Finding]]:
    users: dict[tuple[str, str, str], dict[tuple[str, ...], list[EntryId]]] = {}
    for entry, named in sorted(names.items()):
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


def _trace_in_threads(project: Project, entries: Sequence[Entry]) -> dict[EntryId, Inspected]:
    def trace(entries: Sequence[Entry], threads: int, patched: bool) -> dict[EntryId, frozenset[Fingerprint] | Failure]:
        requests = [on_entry(entry, Interleave(entry.id.suite, entry.id.config, threads, patched)) for entry in entries]
        return dict(zip((e.id for e in entries), project.workers.map(requests, "tracing in threads"), strict=True))

    serial, interleaved = trace(entries, 1, False), trace(entries, _THREADS, False)
    suspects = [e for e in entries if isinstance(interleaved[e.id], Failure) or interleaved[e.id] != serial[e.id]]
    inspected = {}
    for entry, patched in trace(suspects, _THREADS, True).items():
        ruled_out = f"{_PATCHED} to rule that out"
        if isinstance(patched, Failure):
            cause = blamed(patched)
            message = f"tracing in threads fails\n{cause.message}\n{ruled_out}"
            inspected[entry] = Inspected((replace(cause, kind=Kind.NONDETERMINISTIC, message=message),))
        elif patched != serial[entry]:
            message = f"traced in threads, the IR differs from serial\n{ruled_out}"
            inspected[entry] = Inspected((Finding(Kind.NONDETERMINISTIC, message),))
        else:
            inspected[entry] = Inspected(notes=(f"threaded IR equals serial only because {_PATCHED}",))
    return inspected

"""The findings that take more than one entry, or more than one trace, to see."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from irguard import frontends
from irguard.jobs.lower import Interleave
from irguard.model import Entry, EntryId, Finding, Fingerprint, Identities, KernelNames, Kind
from irguard.project import cache_keys
from irguard.project.matrix import Matrix
from irguard.project.project import Project
from irguard.project.workers import on_entry
from irguard.settings.waivers import Waiver, sift

_THREADS = 2
_PATCHED = f"irguard had to patch {' '.join(kind.thread_bug for kind in frontends.KINDS.values()).strip()}"


@dataclass(frozen=True)
class Inspected:
    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    waived: frozenset[Waiver] = frozenset()


def inspect(
    project: Project, matrix: Matrix, built: Mapping[EntryId, Identities], *, thorough: bool = True
) -> dict[EntryId, Inspected]:
    """`built` has the entries that compiled. For those that are not selected, the names in their goldens count."""
    entries = [entry for entry in matrix.entries if entry.id in built]
    shipped = [entry for entry in entries if entry.suite.kind.ships_together]
    names = {entry.id: built[entry.id].names for entry in shipped}
    goldens = {entry: project.recorded(entry).golden for entry in matrix.unselected if any(names.values())}
    collisions = name_collisions({**{entry: golden.names for entry, golden in goldens.items() if golden}, **names})
    keys = cache_keys.clashes(project, shipped, built, thorough)
    threads = _trace_in_threads(project, [entry for entry in entries if entry.suite.threaded])
    inspected, clean = {}, Inspected()
    for entry in matrix.entries:
        found = threads.get(entry.id, clean)
        if entry.id not in collisions and entry.id not in keys and found is clean:
            inspected[entry.id] = clean
            continue
        findings = map(entry.placed, (*collisions.get(entry.id, ()), *keys.get(entry.id, ()), *found.findings))
        left, waived = sift(findings, project.waivers_for(entry))
        notes = sorted(f"waived {waiver}: {waiver.reason}" for waiver in waived)
        inspected[entry.id] = Inspected(tuple(left), (*found.notes, *notes), frozenset(waived))
    return inspected


def name_collisions(names: Mapping[EntryId, KernelNames]) -> dict[EntryId, list[Finding]]:
    findings: dict[EntryId, list[Finding]] = {}
    for entry, name, rival in cache_keys.sharing_a_key(dict(sorted(names.items()))):
        message = (
            f'kernel name "{name}"\n{rival} gives the same name to different code\n'
            "profilers and caches that go by name will confuse them; put what differs into the name"
        )
        findings.setdefault(entry, []).append(Finding(Kind.NAME_COLLISION, message))
    return findings


def _trace_in_threads(project: Project, entries: Sequence[Entry]) -> dict[EntryId, Inspected]:
    def trace(entries: Sequence[Entry], threads: int, patched: bool) -> dict[EntryId, frozenset[Fingerprint] | Finding]:
        requests = {e.id: on_entry(e, Interleave(e.id.suite, e.id.config, threads, patched)) for e in entries}
        return project.workers.by_entry(requests, "tracing in threads")

    serial, interleaved = trace(entries, 1, False), trace(entries, _THREADS, False)
    suspects = [e for e in entries if isinstance(interleaved[e.id], Finding) or interleaved[e.id] != serial[e.id]]
    inspected = {}
    for entry, patched in trace(suspects, _THREADS, True).items():
        ruled_out = f"{_PATCHED} to rule that out"
        if isinstance(patched, Finding):
            message = f"tracing in threads fails\n{patched.message}\n{ruled_out}"
            inspected[entry] = Inspected((replace(patched, kind=Kind.NONDETERMINISTIC, message=message),))
        elif patched != serial[entry]:
            message = f"traced in threads, the IR differs from serial\n{ruled_out}"
            inspected[entry] = Inspected((Finding(Kind.NONDETERMINISTIC, message),))
        else:
            inspected[entry] = Inspected(notes=(f"threaded IR equals serial only because {_PATCHED}",))
    return inspected

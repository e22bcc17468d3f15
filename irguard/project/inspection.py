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


NOTHING_FOUND = Inspected()


def inspect(project: Project, matrix: Matrix, built: Mapping[EntryId, Identities]) -> dict[EntryId, Inspected]:
    """`built` has the entries that compiled."""
    both = between_entries(project, matrix, built, thorough=True), in_threads(project, matrix, built)
    inspected = {}
    for entry in matrix.entries:
        clashes, threads = (each.get(entry.id, NOTHING_FOUND) for each in both)
        findings, notes = (*clashes.findings, *threads.findings), (*threads.notes, *clashes.notes)
        inspected[entry.id] = Inspected(findings, notes, clashes.waived)
    return inspected


def between_entries(
    project: Project, matrix: Matrix, built: Mapping[EntryId, Identities], thorough: bool
) -> dict[EntryId, Inspected]:
    """The entries whose names or cache keys clash. For those not selected, the names in their goldens count."""
    shipped = [entry for entry in matrix.entries if entry.id in built and entry.suite.kind.ships_together]
    names = {entry.id: built[entry.id].names for entry in shipped}
    goldens = {entry: project.recorded(entry).golden for entry in matrix.unselected if any(names.values())}
    collisions = name_collisions({**{entry: golden.names for entry, golden in goldens.items() if golden}, **names})
    keys = cache_keys.clashes(project, shipped, built, thorough)
    inspected = {}
    for entry in shipped:
        if findings := (*collisions.get(entry.id, ()), *keys.get(entry.id, ())):
            left, waived = sift(map(entry.placed, findings), project.waivers_for(entry))
            notes = sorted(f"waived {waiver}: {waiver.reason}" for waiver in waived)
            inspected[entry.id] = Inspected(tuple(left), tuple(notes), frozenset(waived))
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


def in_threads(project: Project, matrix: Matrix, built: Mapping[EntryId, Identities]) -> dict[EntryId, Inspected]:
    """The entries whose IR changes when threads trace at once."""

    def trace(entries: Sequence[Entry], threads: int, patched: bool) -> dict[EntryId, frozenset[Fingerprint] | Finding]:
        requests = {e.id: on_entry(e, Interleave(e.id.suite, e.id.config, threads, patched)) for e in entries}
        return project.workers.by_entry(requests, "tracing in threads")

    entries = [entry for entry in matrix.entries if entry.suite.threaded and entry.id in built]
    serial, interleaved = trace(entries, 1, False), trace(entries, _THREADS, False)
    suspects = [e for e in entries if isinstance(interleaved[e.id], Finding) or interleaved[e.id] != serial[e.id]]
    inspected = {}
    for suspect, patched in zip(suspects, trace(suspects, _THREADS, True).values(), strict=True):
        entry = suspect.id
        ruled_out = f"{_PATCHED} to rule that out"
        if isinstance(patched, Finding):
            message = f"tracing in threads fails\n{patched.message}\n{ruled_out}"
            finding = replace(patched, kind=Kind.NONDETERMINISTIC, message=message)
            inspected[entry] = Inspected((suspect.placed(finding),))
        elif patched != serial[entry]:
            message = f"traced in threads, the IR differs from serial\n{ruled_out}"
            inspected[entry] = Inspected((suspect.placed(Finding(Kind.NONDETERMINISTIC, message)),))
        else:
            inspected[entry] = Inspected(notes=(f"threaded IR equals serial only because {_PATCHED}",))
    return inspected

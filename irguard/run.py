"""`irguard run`: the cases under the numeric gate, on the emulator or on a GPU."""

import collections
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from irguard.errors import CannotStart
from irguard.findings import Finding, Kind
from irguard.lowering import Inspection, blamed, expected_error_result, job_for, lower
from irguard.matrix import Entry, Matrix
from irguard.project import Project
from irguard.results import Outcome, Result, Status
from irguard.selection import EntryId
from irguard.tasks import FindCard, KernelNames, Lowered, Ran, Run
from irguard.toolchain.messages import Failure
from irguard.toolchain.workers import Job

DEVICE_CHOICES = ("auto", "emulator", "rocm", "cuda")
# Each worker holds a context on the card.
_WORKERS_PER_GPU = 8


@dataclass(frozen=True)
class Place:
    """A device that is present."""

    device: str
    card: str = "CPU"
    arch: str | None = None
    """If it runs one architecture only."""

    def __str__(self) -> str:
        return f"{self.device} ({self.card}{f', {self.arch}' if self.arch else ''})"

    def can_run(self, entry: EntryId) -> bool:
        return self.arch in (None, entry.arch)


EMULATOR = Place("emulator")


def choose_device(project: Project, matrix: Matrix, wanted: str) -> Place:
    """`auto` is the GPU if there is one."""
    if wanted == "emulator":
        return EMULATOR
    usable = list(matrix.toolchains)
    flavors = [flavor for flavor in usable if any(entry.id.flavor == flavor for entry in matrix.entries)] or usable
    (card,) = project.workers.map([Job(FindCard(), flavor) for flavor in flavors[:1]], "looking for a GPU") or [()]
    if isinstance(card, Failure):
        raise CannotStart(f"the GPU cannot be used: {card.finding.message}\nto do without it: --device emulator")
    if not card and wanted == "auto":
        return EMULATOR
    if not card or wanted not in ("auto", card[0]):
        found = f"torch sees {card[1]}, a {card[0]} device" if card else "torch sees no GPU"
        raise CannotStart(f"there is no {wanted} device: {found}")
    return Place(card[0], card[1], card[2] if card[0] == "rocm" else None)


def run(project: Project, matrix: Matrix, place: Place) -> Outcome:
    runnable = [entry for entry in matrix.entries if place.can_run(entry.id) or entry.broken]
    known_bad = [entry for entry in runnable if entry.expected_error is not None]
    entries = [entry for entry in runnable if entry.expected_error is None]
    # A GPU must be shown to run the code that is hashed. The emulator runs under the very hooks that hash it.
    lowered = lower(project, known_bad if place is EMULATOR else runnable)
    results, names = run_entries(project, entries, place, lowered)
    inspection = Inspection(project, entries, names, matrix.unselected)
    for entry in entries:
        result = results[entry.id]
        findings = (*result.findings, *inspection.findings(entry))
        notes = (*result.notes, *inspection.notes(entry))
        results[entry.id] = _result(entry.id, place, findings, notes, result.validated)
    results |= {entry.id: expected_error_result(entry, lowered[entry.id], "irguard run") for entry in known_bad}
    ordered = [
        results.get(entry.id) or Result(entry.id, Status.NOT_RUN, device=place.device) for entry in matrix.entries
    ]
    return Outcome("run", tuple(ordered), (*matrix.notes, f"device: {place}", *unsupported_summary(ordered)))


def run_entries(
    project: Project, entries: Sequence[Entry], place: Place, lowered: Mapping[EntryId, Lowered | Finding]
) -> tuple[dict[EntryId, Result], dict[EntryId, KernelNames]]:
    """Where an entry is in `lowered`, what runs must have its hashes."""
    results, names = {}, {}
    for entry in entries:
        if isinstance(obstacle := entry.broken or lowered.get(entry.id), Finding):
            results[entry.id] = _result(entry.id, place, (obstacle,))
    entries = [entry for entry in entries if entry.id not in results]
    gpu = None if place is EMULATOR else place.device
    jobs = [job_for(entry, Run(entry.id.suite, entry.id.config, place.device), cacheable=not gpu) for entry in entries]
    preload = ("irguard.worker.running", "irguard.devices.detect" if gpu else "irguard.emulator")
    jobs = [replace(job, lines=True, gpu=gpu, preload=preload, timeout=project.settings.run_timeout) for job in jobs]
    outcomes = project.workers.map(jobs, f"running on {place}", at_once=_WORKERS_PER_GPU if gpu else None)
    for entry, ran in zip(entries, outcomes, strict=True):
        if isinstance(ran, Failure):
            results[entry.id] = _result(entry.id, place, (blamed(ran),))
            continue
        findings = ran.findings or tuple(_other_code(ran, lowered.get(entry.id), place))
        results[entry.id] = _result(entry.id, place, findings, ran.notes, ran.validated)
        if ran.compiled:
            names[entry.id] = ran.names
    return results, names


def _other_code(ran: Ran, lowered: Lowered | Finding | None, place: Place) -> Iterator[Finding]:
    if isinstance(lowered, Lowered) and ran.fingerprint != lowered.fingerprint:
        yield Finding(
            Kind.NONDETERMINISTIC,
            f"the code that ran on {place} does not have the entry's hashes\n"
            "the wrapper chose other code there than it does with no GPU, from the data or from the machine",
        )


def _result(
    entry: EntryId, place: Place, findings: tuple[Finding, ...], notes: tuple[str, ...] = (), validated: bool = False
) -> Result:
    rerun = f"irguard run {entry.flags} --device {place.device}" if findings else None
    return Result(entry, Status.of(findings), findings, notes, rerun, place.device, validated and not findings)


def unsupported_summary(results: Sequence[Result]) -> Iterator[str]:
    held_up = collections.Counter(
        instruction
        for result in results
        for instruction in {f.message.splitlines()[0] for f in result.findings if f.kind is Kind.UNSUPPORTED}
    )
    for instruction, count in sorted(held_up.items(), key=lambda item: (-item[1], item[0])):
        yield f"unsupported: {instruction} holds up {count} {'entry' if count == 1 else 'entries'}"

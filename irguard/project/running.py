"""Runs entries on a device, and decides each result from what came back."""

import collections
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from irguard import devices
from irguard.devices import Card
from irguard.goldens.lowered import Lowered
from irguard.isolation.messages import Failure
from irguard.jobs.machine import FindCard
from irguard.jobs.subject import Run
from irguard.model import CannotStart, Entry, EntryId, Finding, Kind, Result, Skip, Status
from irguard.project import unchecked
from irguard.project.early_results import skipped
from irguard.project.inspection import Inspected
from irguard.project.matrix import Matrix
from irguard.project.project import Project
from irguard.project.workers import WorkRequest, first_problem, on_entry
from irguard.subjects.results import Ran

# Each worker holds a context on the card.
_WORKERS_PER_GPU = 8


def choose_device(project: Project, matrix: Matrix, wanted: str) -> Card:
    """`auto` is the GPU if there is one."""
    kind = devices.KINDS.get(wanted)
    if kind is not None and not kind.is_gpu:
        return Card(kind)
    usable = list(matrix.toolchains)
    flavors = [flavor for flavor in usable if any(entry.id.flavor == flavor for entry in matrix.entries)] or usable
    card = project.workers.map([WorkRequest(FindCard(), flavors[0])], "looking for a GPU")[0] if flavors else None
    if isinstance(card, Failure):
        raise CannotStart(f"the GPU cannot be used: {card.finding.message}\nto do without it: --device emulator")
    if kind is not None and (card is None or card.kind != kind):
        found = f"torch sees {card.name}, a {card.kind.name} device" if card else "torch sees no GPU"
        raise CannotStart(f"there is no {wanted} device: {found}")
    return card or Card(devices.EMULATOR)


def run_entries(
    project: Project, entries: Sequence[Entry], card: Card, lowered: Mapping[EntryId, Lowered | Finding]
) -> dict[EntryId, Ran | Finding]:
    """An entry that is broken, or that failed to lower, is not tried."""
    failed = {e.id: cause for e in entries if isinstance(cause := e.broken or lowered.get(e.id), Finding)}
    requests = {}
    for entry in entries:
        if entry.id not in failed:
            kind = card.kind.on(entry.id.arch)
            job = Run(entry.id.suite, entry.id.config, kind, project.waivers_for(entry))
            requests[entry.id] = on_entry(entry, job, lines=True, device=kind, problem=first_problem)
    at_once = _WORKERS_PER_GPU if card.kind.is_gpu else None
    ran = project.workers.by_entry(requests, f"running on {card}", at_once=at_once)
    return {e.id: failed.get(e.id) or unchecked.judged(ran[e.id], project.waivers_for(e)) for e in entries}


def decide(
    entry: EntryId, card: Card, ran: Ran | Finding, lowered: Lowered | Finding | None, inspected: Inspected
) -> Result:
    """If the entry was `lowered` beforehand, what ran must have the same hashes."""
    if isinstance(ran, Skip):
        return replace(skipped(entry, ran), device=card.kind.name)
    findings, notes = ((ran,), ()) if isinstance(ran, Finding) else (ran.findings, ran.notes)
    programs = [it.identities.programs for it in (ran, lowered) if isinstance(it, Ran | Lowered)]
    if len(set(programs)) > 1 and not findings:
        message = (
            f"the code that ran on {card} does not have the entry's hashes\n"
            "the wrapper chose other code there than it does with no GPU, from the data or from the machine\n"
            "if this card is not the one that lowering assumes, `irguard doctor` gives the setting that names it"
        )
        findings = (Finding(Kind.NONDETERMINISTIC, message),)
    findings += inspected.findings
    rerun = f"irguard run {entry.flags} --device {card.kind.name}"
    next = unchecked.next_command(findings[0], rerun) if findings else None
    has_reference = not isinstance(lowered, Lowered) or lowered.has_reference
    validated = isinstance(ran, Ran) and ran.validated and has_reference and not findings
    return Result(entry, Status.of(findings), findings, (*notes, *inspected.notes), next, card.kind.name, validated)


def unsupported_summary(results: Sequence[Result]) -> Iterator[str]:
    held_up = collections.Counter(
        instruction
        for result in results
        for instruction in {f.headline for f in result.findings if f.kind is Kind.UNSUPPORTED}
    )
    for instruction, count in sorted(held_up.items(), key=lambda item: (-item[1], item[0])):
        yield f"unsupported: {instruction} holds up {count} {'entry' if count == 1 else 'entries'}"

"""Runs one side of each entry on the emulator."""

from collections.abc import Mapping, Sequence

from irguard.devices import EMULATOR
from irguard.drift.verdicts import Side
from irguard.isolation.messages import Failure
from irguard.jobs.subject import Observe
from irguard.model import Entry, EntryId
from irguard.project.project import Project
from irguard.project.workers import blamed, on_entry


def observe(project: Project, entries: Mapping[EntryId, Entry], sides: Sequence[Side]) -> None:
    jobs = [Observe(side.id.suite, side.id.config, project.waivers_for(entries[side.id])) for side in sides]
    requests = [
        on_entry(entries[side.id], job, lines=True, device=EMULATOR) for side, job in zip(sides, jobs, strict=True)
    ]
    for side, seen in zip(sides, project.workers.map(requests, "running for results"), strict=True):
        side.seen = blamed(seen) if isinstance(seen, Failure) else seen

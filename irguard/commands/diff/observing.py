"""Runs one side of each entry on the emulator."""

from collections.abc import Mapping, Sequence

from irguard.devices import EMULATOR
from irguard.drift.verdicts import Side
from irguard.jobs.subject import Observe
from irguard.model import Entry, EntryId
from irguard.project.project import Project
from irguard.project.workers import on_entry


def observe(project: Project, entries: Mapping[EntryId, Entry], sides: Sequence[Side]) -> None:
    requests = {}
    for side in sides:
        entry = entries[side.id]
        job = Observe(entry.id.suite, entry.id.config, project.waivers_for(entry), side.runs_as_if_large)
        requests[entry.id] = on_entry(entry, job, lines=True, device=EMULATOR)
    seen = project.workers.by_entry(requests, "running for results")
    for side in sides:
        side.seen = seen[side.id]

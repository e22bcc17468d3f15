"""What `bench` and `tune` share: the gate on the card before any timing, and jobs that have the card to themselves."""

import argparse
from collections.abc import Mapping, Sequence

from irguard.devices import Card
from irguard.goldens.lowered import Lowered
from irguard.isolation.messages import Failure, Job, T
from irguard.model import Entry, EntryId, Finding, Result
from irguard.model.timings import FEWEST_ROUNDS
from irguard.project import running
from irguard.project.inspection import Inspected
from irguard.project.project import Project
from irguard.project.workers import blamed, on_entry

ROUNDS = 30
_MOST_ROUNDS = 2000


def add_rounds_argument(parser: argparse.ArgumentParser) -> None:
    def rounds(text: str) -> int:
        if not text.isdecimal() or not FEWEST_ROUNDS <= int(text) <= _MOST_ROUNDS:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from {FEWEST_ROUNDS} to {_MOST_ROUNDS:,}")
        return int(text)

    parser.add_argument("--rounds", type=rounds, default=ROUNDS, metavar="N", help=f"of each pair (default: {ROUNDS})")


def gated(
    project: Project, entries: Sequence[Entry], card: Card, lowered: Mapping[EntryId, Lowered | Finding]
) -> dict[EntryId, Result]:
    ran = running.run_entries(project, entries, card, lowered)
    return {key: running.decide(key, card, found, lowered[key], Inspected()) for key, found in ran.items()}


def alone(project: Project, card: Card, jobs: Sequence[tuple[Entry, Job[T]]], title: str) -> list[T | Finding]:
    """One at a time, each in a worker that has imported its entry's module."""
    requests = [on_entry(entry, job, device=card.kind.on(entry.id.arch)) for entry, job in jobs]
    return [blamed(it) if isinstance(it, Failure) else it for it in project.workers.map(requests, title, at_once=1)]

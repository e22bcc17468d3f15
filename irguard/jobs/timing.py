"""The jobs that time code on a card, and the one that says what a tuner may try. No time is ever cached."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from irguard.devices import DeviceKind
from irguard.isolation.messages import Job
from irguard.model import Fingerprint
from irguard.model.sweeps import SweepPlan
from irguard.model.timings import Rounds, TimedCase
from irguard.subjects import SubjectSource


@dataclass(frozen=True)
class TimedChange:
    cases: tuple[TimedCase, ...]
    refusals: tuple[str, ...]
    """Why other cases that were to be timed were not."""
    is_marked: bool
    old_programs: frozenset[Fingerprint]
    new_programs: frozenset[Fingerprint]


@dataclass(frozen=True)
class TimeChange(Job[TimedChange]):
    """Times an entry of the tree that the worker is in against the same entry of another."""

    handler = "irguard.jobs.worker.timing:time_change"

    suite: str
    config: str
    device: DeviceKind
    root: Path
    old: SubjectSource
    rounds: int


@dataclass(frozen=True)
class PlanSweep(Job[SweepPlan | None]):
    """Gives None if the suite has no space."""

    handler = "irguard.jobs.worker.timing:plan_sweep"

    suite: str


Trial = tuple[str, str]
"""A config and one of its cases."""


@dataclass(frozen=True)
class Screen(Job[Mapping[Trial, float]]):
    """A quick time for each, in seconds. It only picks those worth a paired timing."""

    handler = "irguard.jobs.worker.timing:screen"

    suite: str
    device: DeviceKind
    trials: tuple[Trial, ...]


@dataclass(frozen=True)
class TimePairs(Job[Mapping[tuple[Trial, Trial], Rounds]]):
    handler = "irguard.jobs.worker.timing:time_pairs"

    suite: str
    device: DeviceKind
    pairs: tuple[tuple[Trial, Trial], ...]
    """Old and new."""
    rounds: int

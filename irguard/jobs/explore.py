"""Look for the sizes, indices and data that break one entry."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from irguard.isolation.messages import Job
from irguard.model import Finding, Fingerprint
from irguard.model.reach import Reach
from irguard.settings.waivers import Waiver


@dataclass(frozen=True)
class Explored:
    findings: tuple[Finding, ...]
    validated: bool = False
    tried: tuple[str, ...] = ()
    reach: Mapping[str, Reach] = field(default_factory=dict)
    other_programs: Mapping[Fingerprint, tuple[str, str]] = field(default_factory=dict)
    """Those that the entry's own cases do not call: each one's name, and the first trial that did."""


@dataclass(frozen=True)
class Explore(Job[Explored]):
    handler = "irguard.jobs.worker.exploring:explore"

    suite: str
    config: str
    seconds: float
    seed: int
    waivers: tuple[Waiver, ...] = ()

"""Run one entry's cases on the emulator, with no reference, and keep what they wrote."""

from dataclasses import dataclass

from irguard.isolation.messages import Job
from irguard.model.seen import Seen
from irguard.settings.waivers import Waiver


@dataclass(frozen=True)
class Observe(Job[Seen]):
    handler = "irguard.jobs.worker.observing:observe"
    cacheable = True

    suite: str
    config: str
    waivers: tuple[Waiver, ...]

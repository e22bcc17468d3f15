"""Where a worker keeps things. No result depends on what is in them."""

from dataclasses import dataclass
from pathlib import Path

from irguard.isolation.messages import Job
from irguard.store import DiskStore


@dataclass(frozen=True)
class Folders(Job[None]):
    """The first job of every tree of workers. It makes itself `current` there."""

    store: DiskStore
    scratch: Path
    """Lasts for one run."""
    traces: Path
    """Lasts for one run and one hash seed, so that a second lowering shares nothing with the first."""

    def run(self) -> None:
        global current
        current = self


current: Folders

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


@dataclass(frozen=True)
class KeepByContent(Job[None]):
    """Comes before each job, unless the run has no cache."""

    store: DiskStore

    def run(self) -> None:
        global by_content
        by_content = self.store


current: Folders
by_content: DiskStore | None = None
"""It outlasts the run. A key must say all that its value depends on, other than irguard and the toolchain."""

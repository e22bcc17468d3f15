"""Import the project's modules, and say which suites they declare."""

from collections.abc import Mapping
from dataclasses import dataclass

from irguard.isolation.messages import Job
from irguard.model import Declaration, Finding, Toolchain


@dataclass(frozen=True)
class Discovery:
    toolchain: Toolchain
    suites: tuple[Declaration, ...]
    imported: frozenset[str]
    failures: Mapping[str, Finding]
    foreign: frozenset[str]
    """The failures that are for want of a compiler that the flavor does not pin."""


@dataclass(frozen=True)
class Discover(Job[Discovery]):
    handler = "irguard.jobs.worker.discovery:discover"
    cacheable = True

    modules: tuple[str, ...]
    skip: tuple[str, ...] = ()

    def keeps(self, result: Discovery) -> bool:
        """Modules often refuse an architecture. But a missing native library is mended where the cache cannot see."""
        return not any(cause.message.startswith(("ImportError", "OSError")) for cause in result.failures.values())

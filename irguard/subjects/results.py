"""What a subject sends back to the parent process."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from irguard.model import Declaration, Finding, Fingerprint, Identities, Kind, Toolchain
from irguard.model.coverage import Coverage
from irguard.model.reach import Reach
from irguard.settings.waivers import Waiver


@dataclass(frozen=True)
class Discovery:
    toolchain: Toolchain
    suites: tuple[Declaration, ...]
    imported: frozenset[str]
    failures: Mapping[str, Finding]
    foreign: frozenset[str]
    """The failures that are for want of a compiler that the flavor does not pin."""


@dataclass(frozen=True)
class Ran:
    identities: Identities
    findings: tuple[Finding, ...]
    notes: tuple[str, ...]
    validated: bool
    waived: frozenset[Waiver] = frozenset()
    reached: frozenset[Waiver] = frozenset()
    """The waivers whose files have code that ran, whether or not they waived anything."""
    coverage: Coverage = field(default_factory=Coverage)
    """Empty except on the emulator."""

    @property
    def compiled(self) -> bool:
        return all(finding.kind is not Kind.ERROR for finding in self.findings)


@dataclass(frozen=True)
class Explored:
    findings: tuple[Finding, ...]
    validated: bool = False
    tried: tuple[str, ...] = ()
    reach: Mapping[str, Reach] = field(default_factory=dict)
    other_programs: Mapping[Fingerprint, tuple[str, str]] = field(default_factory=dict)
    """Those that the entry's own cases do not call: each one's name, and the first trial that did."""
    coverage: Coverage = field(default_factory=Coverage)

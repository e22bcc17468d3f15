"""The jobs that compile: from an entry to IR, and from IR to machine code."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from irguard.isolation.messages import Job
from irguard.model import (
    Finding,
    Fingerprint,
    Identities,
    LaunchHashes,
    MachineCode,
    Program,
    Resources,
    Toolchain,
)
from irguard.model.reach import Reach


@dataclass(frozen=True)
class Lowered:
    fingerprint: Fingerprint
    launches: LaunchHashes
    cases: str
    """What a golden of format 1 has in place of `launches`."""
    has_reference: bool
    identities: Identities
    toolchain: Toolchain
    """The compilers that made its programs, and no others that the flavor may have."""
    specializations: Mapping[str, str] = field(default_factory=dict)
    """What each kernel was compiled for, under its name in `kernels`, if other arguments would give other code."""
    kernels: Mapping[str, Resources] = field(default_factory=dict)
    """Empty unless machine code was made."""
    findings: tuple[Finding, ...] = ()
    """The back end's objections."""
    programs: tuple[Program, ...] = ()
    listing: str = ""
    """Its launches, for a reviewer. Like `programs`, it is filled only on request."""
    reach: Mapping[str, Reach] = field(default_factory=dict)
    """Of each tensor, if the job `expands` or the code is specialised. Its cause has a line if the job had lines."""


@dataclass(frozen=True)
class Lower(Job[Lowered]):
    """Also leaves the programs in the store. With `expand`, it works out each grid and leaves the listing too."""

    handler = "irguard.jobs.worker.lowering:lower"

    suite: str
    config: str
    machine_code: bool = False
    return_programs: bool = False
    expand: bool = False

    @property
    def expands(self) -> bool:
        return self.expand or self.machine_code or self.return_programs

    @property
    def cacheable(self) -> bool:
        return not self.return_programs

    def keeps(self, result: Lowered) -> bool:
        return not result.findings


@dataclass(frozen=True)
class Locate(Job[Mapping[Fingerprint, Mapping[str, Sequence[str | None]]]]):
    """Finds the Python line behind each line of IR, by program and function."""

    handler = "irguard.jobs.worker.lowering:locate"
    cacheable = True

    suite: str
    config: str


@dataclass(frozen=True)
class Interleave(Job[frozenset[Fingerprint]]):
    """Traces in threads that take turns at every operation, and gives each distinct program's fingerprint."""

    handler = "irguard.jobs.worker.lowering:interleave"
    cacheable = True

    suite: str
    config: str
    threads: int
    patch_compiler: bool = False


@dataclass(frozen=True)
class Compiled:
    code: dict[Program, MachineCode]
    findings: tuple[Finding, ...]
    """Why the other programs have no code."""


@dataclass(frozen=True)
class Compile(Job[Compiled]):
    """Takes programs, old or new, through the back end."""

    handler = "irguard.jobs.worker.lowering:compile_programs"
    cacheable = True

    fingerprint: Fingerprint
    """Stands for the programs in the result cache's key."""
    programs: tuple[Program, ...] = field(repr=False)

    def keeps(self, result: Compiled) -> bool:
        return not result.findings


@dataclass(frozen=True)
class LowerTogether(Job[Mapping[tuple[str, str], frozenset[Fingerprint]]]):
    """Lowers several entries in one process, as production would, and gives the programs that each called."""

    handler = "irguard.jobs.worker.lowering:lower_together"
    cacheable = True

    entries: tuple[tuple[str, str], ...]
    """Suite and config."""


def listing_key(toolchain: Toolchain, fingerprint: Fingerprint, launches: LaunchHashes | str) -> str:
    """Where the store keeps an entry's listing. For a golden of format 1, `launches` is its digest of cases."""
    return f"listing {programs_key(toolchain, fingerprint)} {launches}"


def programs_key(toolchain: Toolchain, fingerprint: Fingerprint) -> str:
    """Where the store keeps a tuple of `Program`s, in pinned order. The number changes when that class does."""
    return f"programs 3 {toolchain} {fingerprint.device_ir} {fingerprint.launcher} {fingerprint.options}"

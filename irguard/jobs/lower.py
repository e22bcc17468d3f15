"""The jobs that compile: from an entry to IR, and from IR to machine code."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from irguard.goldens.format import Golden
from irguard.isolation.messages import Job
from irguard.model import Finding, Fingerprint, Frame, Identities, MachineCode, Program, Resources, Toolchain
from irguard.model.launch_hashes import LaunchHashes, OldDigest
from irguard.model.launch_log import LaunchLog
from irguard.model.reach import Reach, narrowed


@dataclass(frozen=True)
class Lowered:
    fingerprint: Fingerprint
    launches: LaunchHashes
    has_reference: bool
    identities: Identities
    toolchain: Toolchain
    """The compilers that made its programs, and no others that the flavor may have."""
    specializations: Mapping[str, str] = field(default_factory=dict)
    """What each kernel was compiled for, under its name in `kernels`, if other arguments would give other code."""
    kernels: Mapping[str, Resources] = field(default_factory=dict)
    """Empty unless machine code was made."""
    findings: tuple[Finding, ...] = ()
    """The back end's errors, and the kernels that need more LDS than the card has."""
    programs: tuple[Program, ...] = ()
    log: LaunchLog | None = None
    """Like `programs`, it is filled only on request."""
    reach: Mapping[str, Reach] = field(default_factory=dict)
    """Of each tensor, if the job `expands` or the code is specialised. Its cause has a line if the job had lines."""
    old_digests: tuple[OldDigest, ...] = ()
    """What older formats would record of these launches: one for each of the job's `old_hashers`."""

    def launch_changes(self, golden: Golden) -> list[str]:
        old = golden.launches
        if isinstance(old, LaunchHashes):
            return self.launches.changes_from(old)
        # An old digest covers the code too, so it tells of the launches only while the code is the same.
        return [old.change] if old and old not in self.old_digests and golden.fingerprint == self.fingerprint else []

    def changes_from(self, golden: Golden) -> str:
        """What has drifted, such as `the device IR and a run-time scalar or grid`. Empty if nothing has."""
        if golden.fingerprint == self.fingerprint and golden.launches == self.launches:
            return ""
        code = self.fingerprint.changes_from(golden.fingerprint)
        return " and ".join(([f"the {code}"] if code else []) + self.launch_changes(golden))

    def narrowed_reach(self, golden: Golden) -> str:
        """Drift that no hash shows: a compiler that specialises gives large tensors other code than the cases have."""
        names = ", ".join(f"`{name}`" for name in narrowed(golden.reach, self.reach)) if self.specializations else ""
        return names and f"the reach of {names} narrowed, as the code for large tensors"

    def evidence_from(self, golden: Golden | None) -> tuple[str, ...]:
        """The devices on which this same code has passed with these same launches."""
        return golden.passed if golden is not None and not self.changes_from(golden) else ()


@dataclass(frozen=True)
class Lower(Job[Lowered]):
    """Also leaves the programs in the store. With `expand`, it works out each grid and leaves the launch log too."""

    handler = "irguard.jobs.worker.lowering:lower"

    suite: str
    config: str
    machine_code: bool = False
    return_programs: bool = False
    expand: bool = False
    old_hashers: tuple[str, ...] = ()
    """The `OldDigest.hasher` of each older golden that the result will be compared with."""

    @property
    def expands(self) -> bool:
        return self.expand or self.machine_code or self.return_programs

    @property
    def cacheable(self) -> bool:
        return not self.return_programs

    def keeps(self, result: Lowered) -> bool:
        return not result.findings


@dataclass(frozen=True)
class Locate(Job[Mapping[Fingerprint, Mapping[str, Sequence[Frame | None]]]]):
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


def programs_key(toolchain: Toolchain, fingerprint: Fingerprint) -> str:
    """Where the store keeps a tuple of `Program`s, in pinned order. The number changes when that class does."""
    return f"programs 3 {toolchain} {fingerprint.device_ir} {fingerprint.launcher} {fingerprint.options}"

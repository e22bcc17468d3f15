"""The jobs that compile: from an entry to IR, and from IR to machine code."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from irguard.goldens.lowered import Lowered
from irguard.isolation.messages import Job
from irguard.model import Finding, Fingerprint, Frame, FurtherHashes, MachineCode, Program, Skip, Toolchain


@dataclass(frozen=True)
class Lower(Job[Lowered | Skip]):
    """Also leaves the programs in the store. With `expand`, it works out each grid and leaves the launch log too."""

    handler = "irguard.jobs.worker.lowering:lower"

    suite: str
    config: str
    machine_code: bool = False
    return_programs: bool = False
    expand: bool = False
    old_hashers: tuple[str, ...] = ()
    """The `OldDigest.hasher` of each older golden that the result will be compared with."""
    further: bool = True
    """Whether to work out the `FurtherHashes`, which takes a round for each autotune config."""

    @property
    def expands(self) -> bool:
        return self.expand or self.machine_code or self.return_programs

    @property
    def cacheable(self) -> bool:
        return not self.return_programs

    def keeps(self, result: Lowered | Skip) -> bool:
        return isinstance(result, Skip) or not result.findings


@dataclass(frozen=True)
class Locate(Job[Mapping[Fingerprint, Mapping[str, Sequence[Frame | None]]]]):
    """Finds the Python line behind each line of IR, by program and function."""

    handler = "irguard.jobs.worker.lowering:locate"
    cacheable = True

    suite: str
    config: str
    further: bool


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

    key: str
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


def programs_key(toolchain: Toolchain, fingerprint: Fingerprint, further: FurtherHashes | None) -> str:
    """Where the store keeps an entry's `programs` and `large_programs`. The number changes when `Program` does."""
    return f"programs 4 {toolchain} {fingerprint} {further}"

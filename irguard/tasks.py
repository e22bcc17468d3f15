"""The tasks that the parent gives its workers, and what comes back. `irguard.worker` carries them out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from irguard.findings import Finding
from irguard.program import Fingerprint, Program
from irguard.resources import Resources
from irguard.toolchain.identity import Toolchain

KernelNames = Mapping[str, tuple[str, ...]]
"""Digests of the code behind each explicit `name=`."""


@dataclass(frozen=True)
class TableAccount:
    path: str
    fates: Mapping[str, int]
    """How many rows were built, duplicate, filtered and failed."""
    failures: tuple[tuple[int, str], ...]
    """Each failed row's line and cause."""


@dataclass(frozen=True)
class Declaration:
    """A suite, as far as the parent needs to know it."""

    name: str
    module: str
    file: str
    line: int
    builds: tuple[tuple[str, str], ...]
    """Config id and architecture."""
    budget: Mapping[str, int]
    threaded: bool
    expected_errors: Mapping[str, str]
    table: TableAccount | None


@dataclass(frozen=True)
class Discovery:
    toolchain: Toolchain
    suites: tuple[Declaration, ...]
    imported: frozenset[str]
    failures: Mapping[str, Finding]

    @property
    def is_clean(self) -> bool:
        return not self.failures


@dataclass(frozen=True)
class Discover:
    modules: tuple[str, ...]
    search_packages: bool
    skip: tuple[str, ...] = ()

    def run(self) -> Discovery:
        from irguard.worker.discovery import discover

        return discover(self)


@dataclass(frozen=True)
class Lowered:
    fingerprint: Fingerprint
    cases: str
    """The digest that evidence depends on."""
    has_reference: bool
    names: KernelNames
    kernels: Mapping[str, Resources] = field(default_factory=dict)
    """Empty unless machine code was made."""
    findings: tuple[Finding, ...] = ()
    """The back end's objections."""
    programs: tuple[Program, ...] = ()
    isolated: bool = True
    """No other entry had been in its worker."""
    worker_is_reusable: bool = False

    @property
    def is_clean(self) -> bool:
        return not self.findings


@dataclass(frozen=True)
class Lower:
    """Also leaves the programs in the store, under `programs_key` of their fingerprint."""

    suite: str
    config: str
    machine_code: bool = False
    return_programs: bool = False
    reuse_worker: bool = False

    def run(self) -> Lowered:
        from irguard.worker.lowering import lower

        return lower(self)


def programs_key(toolchain: Toolchain, fingerprint: Fingerprint) -> str:
    """Where the store keeps a tuple of `Program`s, in pinned order. The number changes when that class does."""
    return f"programs 1 {toolchain} {fingerprint.device_ir} {fingerprint.launcher} {fingerprint.options}"


@dataclass(frozen=True)
class Ran:
    fingerprint: Fingerprint
    names: KernelNames
    findings: tuple[Finding, ...]
    notes: tuple[str, ...]
    validated: bool
    compiled: bool
    """No case ended in an error."""

    @property
    def is_clean(self) -> bool:
        return not self.findings


@dataclass(frozen=True)
class Run:
    suite: str
    config: str
    device: str

    def run(self) -> Ran:
        from irguard.worker.running import run

        return run(self)


@dataclass(frozen=True)
class Interleaved:
    programs: frozenset[Fingerprint]
    """One for each distinct program that the threads made."""
    is_clean: bool = True


@dataclass(frozen=True)
class Interleave:
    """Trace an entry in several threads that take turns at every operation, or with `threads=1` serially."""

    suite: str
    config: str
    threads: int
    patch_flydsl: bool = False

    def run(self) -> Interleaved:
        from irguard.worker.interleaving import interleave

        return interleave(self)


@dataclass(frozen=True)
class FindCard:
    def run(self) -> Any:
        from irguard.devices.detect import find_card

        card = find_card()
        return () if card is None else (card.device, card.name, card.arch)

"""What an entry's cases wrote on the emulator, for comparing old code with new."""

from collections.abc import Mapping
from dataclasses import dataclass

from irguard.findings import Finding, Kind


@dataclass(frozen=True)
class Contents:
    """A tensor's elements. The bytes themselves are in the store, under `key`."""

    key: str
    dtype: str
    shape: tuple[int, ...]


@dataclass(frozen=True)
class CallInputs:
    """What one call of a test's wrapper started from."""

    names: frozenset[str]
    """Of its kernels, and of the functions that led to them."""
    tensors: Mapping[str, str]
    """A digest of each."""
    scalars: Mapping[str, str]
    follows: frozenset[int] = frozenset()
    """The earlier calls whose memory it used without being given it, as a backward does its forward's."""


@dataclass(frozen=True)
class CallSeen:
    inputs: CallInputs | None
    """None if they are not known."""
    results: Mapping[str, Contents]


@dataclass(frozen=True)
class CaseSeen:
    inputs: str | None
    """A digest of all that the case started from. A test is seeded, so that is its code, or None if skipped."""
    results: Mapping[str, Contents]
    """Empty if it was sampled, or did not finish. A test has `calls` instead."""
    findings: tuple[Finding, ...]
    waived: frozenset[tuple[Kind, str]] = frozenset()
    """The kind and the site of each waiver that was needed."""
    calls: tuple[CallSeen, ...] = ()


Seen = Mapping[str, CaseSeen]

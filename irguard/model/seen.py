"""What an entry's cases wrote on the emulator, for comparing old code with new."""

from collections.abc import Mapping
from dataclasses import dataclass

from irguard.findings import Finding


@dataclass(frozen=True)
class Contents:
    """A tensor's elements. The bytes themselves are in the store, under `key`."""

    key: str
    dtype: str
    shape: tuple[int, ...]


@dataclass(frozen=True)
class CaseSeen:
    inputs: str
    """A digest of all that the case started from."""
    results: Mapping[str, Contents]
    """Empty if it was sampled, or did not finish."""
    findings: tuple[Finding, ...]


Seen = Mapping[str, CaseSeen]

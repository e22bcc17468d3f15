"""What an entry's code goes by, which must not clash with another entry's."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from irguard.model.program import Fingerprint, KernelNames


@dataclass(frozen=True)
class Identities:
    names: KernelNames = field(default_factory=dict)
    programs: frozenset[Fingerprint] = frozenset()
    """One for each program."""
    cache_keys: Mapping[str, Fingerprint] = field(default_factory=dict)
    """The key under which the compiler's own cache would keep each program."""

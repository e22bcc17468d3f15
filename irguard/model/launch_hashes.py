"""What a golden records of an entry's launches."""

from dataclasses import dataclass
from typing import ClassVar

_ASPECT_NAMES = {
    "kernels": "the choice of kernel",
    "scalars": "a run-time scalar or grid",
    "tensors": "the tensors passed",
    "operations": "a torch operation or stream",
}


@dataclass(frozen=True)
class LaunchHashes:
    """What an entry's wrappers do with its code. There is a hash for each aspect, so that drift can say which moved."""

    kernels: str
    scalars: str
    tensors: str
    operations: str

    def changes_from(self, old: "LaunchHashes") -> list[str]:
        return [name for part, name in _ASPECT_NAMES.items() if getattr(old, part) != getattr(self, part)]


@dataclass(frozen=True)
class OldDigest:
    """What a golden of an older format has in place of `LaunchHashes`. Each migration has a subclass."""

    value: str
    """Empty if the golden records nothing of its launches."""
    key: ClassVar[str]
    """Its name in the golden file."""
    hasher: ClassVar[str]
    """The `module:class` that computes it in a worker. It is a name, so that the parent need not import torch."""
    change: ClassVar[str]
    """What has changed if it differs."""

    def __bool__(self) -> bool:
        return bool(self.value)

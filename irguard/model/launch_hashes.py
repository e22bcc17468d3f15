"""The hashes of an entry's launches."""

from dataclasses import dataclass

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

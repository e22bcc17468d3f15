"""The protocol that the numeric gate drives."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import torch

from irguard.devices.tape import Call, Tape
from irguard.findings import Finding
from irguard.memory import Region
from irguard.targets import Target


@dataclass(frozen=True)
class Card:
    """A GPU that is present."""

    device: str
    name: str
    arch: str


class Device(ABC):
    """Runs the launches of one case. A launch that cannot finish raises `LaunchError`."""

    name: str
    """`emulator`, `cuda` or `rocm`."""
    torch_device: str
    """Where its memory really is."""

    def __init__(self, target: Target, sampled: bool = False) -> None:
        self.target = target
        self.sampled = sampled

    @property
    def computes_results(self) -> bool:
        """Whether every workgroup runs, so that buffers are worth filling and comparing."""
        return True

    @abstractmethod
    def allocate(self, size: int) -> torch.Tensor:
        """`size` bytes with a storage of their own, aligned to 256."""

    @abstractmethod
    def launch(self, call: Call) -> None:
        """Queue a launcher's kernels on their streams."""

    @abstractmethod
    def synchronize(self) -> list[Finding]:
        """Finish everything queued, and return what was found since the last call."""

    @abstractmethod
    def replay(self, tape: Tape) -> list[Finding]:
        """Play the tape to its end, as a graph would: the same scalars, the same addresses."""

    # Silicon orders torch's operations by itself and keeps no shadow memory, so it needs none of these.

    def flush(self, stream: int | None = None) -> None:  # noqa: B027
        """Torch is about to use what this stream, or with None any stream, has queued."""

    def describe(self, region: Region) -> None:  # noqa: B027
        """Say what the memory that was just allocated holds."""

    def mark(self, address: int, size: int, *, initialized: bool) -> None:  # noqa: B027
        """The host wrote data to these bytes, or poison."""

"""The protocol that the numeric gate drives."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import torch

from irguard.card.recording import Sink
from irguard.card.tape import Tape
from irguard.devices import DeviceKind
from irguard.model import Finding, Region, Target, Unsupported
from irguard.model.coverage import Coverage


class Device(Sink, ABC):
    """Runs the launches of one case. A launch that cannot finish raises `LaunchError`."""

    kind: DeviceKind

    def __init__(self, target: Target, sampled: bool = False) -> None:
        self.target = target
        self.sampled = sampled

    @abstractmethod
    def allocate(self, size: int) -> torch.Tensor:
        """`size` bytes with a storage of their own, aligned to 256."""

    @abstractmethod
    def synchronize(self) -> list[Finding]:
        """Finish everything queued, and return what was found since the last call."""

    @abstractmethod
    def replay(self, tape: Tape) -> list[Finding]:
        """Play the tape to its end, as a graph would: the same scalars, the same addresses."""

    def time(self, tapes: Sequence[Tape]) -> list[float]:
        """Play the tapes back to back, each as a new graph, and give the seconds that each took."""
        raise Unsupported(f"timing on the {self.kind.name} device")

    def take_coverage(self) -> Coverage:
        return Coverage()

    def describe(self, region: Region) -> None:
        """Say what the memory that was just allocated holds. Only the sanitizers need to know."""

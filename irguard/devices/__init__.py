"""The devices, and what each can do. This module imports no torch, so that the parent can read it."""

from dataclasses import dataclass

from irguard.model import Entry, Level
from irguard.model.targets import EMULATED, NVIDIA_TARGETS


@dataclass(frozen=True)
class DeviceKind:
    name: str
    implementation: str
    """Its subclass of `base.Device`."""
    evidence: Level
    """What a pass on it proves."""
    is_gpu: bool = True
    """Workers share it, its results are never cached, and a process that has touched it cannot fork."""
    sanitizes: bool = False
    survives_faults: bool = False
    """A process can go on after a launch has faulted or hung."""
    native: bool = False
    """It runs the compiler's own code object, and so only the card's own architecture."""

    def on(self, arch: str) -> "DeviceKind":
        """What this kind of device is for code of that architecture."""
        return NATIVE_CUDA if self == CUDA and arch in NVIDIA_TARGETS else self


EMULATOR = DeviceKind(
    "emulator", "irguard.devices.emulator:Emulator", Level.RUN, is_gpu=False, sanitizes=True, survives_faults=True
)
CUDA = DeviceKind("cuda", "irguard.devices.cuda.device:Cuda", Level.GPU)
NATIVE_CUDA = DeviceKind("cuda", "irguard.devices.native:NativeCuda", Level.SILICON, native=True)
ROCM = DeviceKind("rocm", "irguard.devices.native:Rocm", Level.SILICON, native=True)
KINDS = {kind.name: kind for kind in (EMULATOR, CUDA, ROCM)}
"""In the order in which goldens list them."""


@dataclass(frozen=True)
class Card:
    """A device that is present."""

    kind: DeviceKind
    name: str = "CPU"
    arch: str | None = None

    def __str__(self) -> str:
        return f"{self.kind.name} ({self.name}{f', {self.arch}' if self.kind.native else ''})"

    def takes(self, entry: Entry) -> bool:
        return self.can_run(entry.id.arch)

    def can_run(self, arch: str) -> bool:
        return arch == self.arch if self.kind.on(arch).native else arch in EMULATED

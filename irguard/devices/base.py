"""What every device does."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace

import torch

from irguard.card.sink import Sink
from irguard.card.tape import Tape
from irguard.devices import DeviceKind
from irguard.devices.autotune_notes import with_tuning
from irguard.devices.options import DeviceOptions, TooLarge
from irguard.devices.run_log import RunLog
from irguard.model import Finding, LaunchError, Region, Target, Unsupported
from irguard.settings.waivers import sift


class Device(Sink, ABC):
    """Runs launches, and writes what it finds in its log. A launch that cannot finish also raises `LaunchError`."""

    kind: DeviceKind

    def __init__(self, target: Target, options: DeviceOptions | None = None) -> None:
        self.target = target
        self.options = options or DeviceOptions()
        self.log = RunLog()
        self.fault: LaunchError | None = None

    def report(self, findings: Iterable[Finding]) -> None:
        """Log those that no waiver covers."""
        kept, used = sift(findings, self.options.waivers)
        self.log.waived |= used
        if new := [finding for finding in map(with_tuning, kept) if self.log.add(finding)]:
            self.options.on_findings(new)

    def open_log(self) -> None:
        self.log, self.fault = RunLog(), None

    def note_compiled_graph(self) -> None:
        self.log.compiled_graphs += 1

    def report_fault(self, error: LaunchError) -> None:
        if error is not self.fault:
            self.fault = error
            self.report([*error.earlier, replace(error.finding, fatal=True)])

    def has_logged(self, error: Exception) -> bool:
        is_a_finding = isinstance(error, LaunchError) and any(error.finding is it for it in self.log.findings)
        return error is self.fault or is_a_finding or isinstance(error, TooLarge)

    def note_lack(self, what: str) -> None:
        self.log.needs_hip = self.log.needs_hip or what

    def variable(self, name: str, data: bytes) -> torch.Tensor:
        tensor = self.allocate(len(data := data or bytes(1))).copy_(
            torch.frombuffer(bytearray(data), dtype=torch.uint8)
        )
        start = tensor.data_ptr()
        self.describe(Region(name, f"{len(data)} bytes", start, len(data), start, start + len(data)))
        return tensor

    @abstractmethod
    def allocate(self, size: int) -> torch.Tensor:
        """`size` bytes with a storage of their own, aligned to 256."""

    def synchronize(self) -> None:
        """Finish everything queued."""

    def settle(self) -> None:
        """Finish what is queued. What goes wrong shows in the log only."""
        try:
            self.synchronize()
        except LaunchError as error:
            self.report_fault(error)

    @abstractmethod
    def replay(self, tape: Tape) -> None:
        """Play the tape to its end, as a graph would: the same scalars, the same addresses."""

    def time(self, tapes: Sequence[Tape]) -> list[float]:
        """Play the tapes back to back, each as a new graph, and give the seconds that each took."""
        raise Unsupported(f"timing on the {self.kind.name} device")

    def describe(self, region: Region) -> None:
        """Say what the memory that was just allocated holds. Only the sanitizers need to know."""

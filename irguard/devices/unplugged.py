"""The device of lowering: it has memory, and runs nothing."""

import torch

from irguard.devices import virtual
from irguard.devices.base import Device
from irguard.devices.tape import Call, Tape
from irguard.findings import Finding


class Unplugged(Device):
    name = "none"
    torch_device = "cpu"

    @property
    def computes_results(self) -> bool:
        return False

    def allocate(self, size: int) -> torch.Tensor:
        return virtual.lazy_bytes(size)

    def launch(self, call: Call) -> None:
        pass

    def synchronize(self) -> list[Finding]:
        return []

    def replay(self, tape: Tape) -> list[Finding]:
        return []

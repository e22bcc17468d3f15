"""The device of lowering: it has memory, and runs nothing."""

from collections.abc import Callable
from typing import Any

import torch

from irguard.card import placement, virtual
from irguard.card.recording import Recorder
from irguard.card.tape import Tape
from irguard.card.virtual_cuda import Stream
from irguard.devices.base import Device
from irguard.frontends.session import Session, capturing
from irguard.model import target_for


class NullDevice(Device):
    torch_device = "cpu"
    computes_results = False

    def allocate(self, size: int) -> torch.Tensor:
        return placement.lazy_bytes(size)

    def replay(self, tape: Tape) -> None:
        pass


def record(arch: str, wrapper: Callable[[], Any]) -> Tape:
    """The tape of a wrapper, in this process, with no GPU and with nothing run."""
    device = NullDevice(target_for(arch))
    with capturing(Session(arch), Stream), virtual.virtual_gpu(device.target, owns_every_tensor=True):
        return Recorder(device).call(wrapper)[0]

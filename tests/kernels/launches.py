"""Calling a host wrapper with no GPU, to see what it launches or why it refuses."""

import torch

from irguard.devices.null_device import record


def launches(call, arch="gfx950"):
    return [launch for step in record(arch, call).calls for launch in step.launches]


def refusal(call, arch="gfx950"):
    """The message of the ValueError that `call` raises, having launched nothing."""
    messages = []

    def attempt():
        try:
            call()
        except ValueError as error:
            messages.append(str(error))

    assert launches(attempt, arch) == []
    assert messages, "the call was accepted"
    return messages[0]


def shifted(tensor, elements=1):
    """A contiguous tensor like `tensor` that starts a little past an aligned address."""
    return torch.zeros(tensor.numel() + elements, dtype=tensor.dtype)[elements:].view(tensor.shape)

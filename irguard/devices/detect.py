"""Which GPU is present, and the device that drives it."""

import torch

from irguard.devices.base import Card, Device

_OLDEST_NVIDIA = (8, 0)


def find_card() -> Card | None:
    """Torch's current GPU. This starts its driver, after which the process must not fork."""
    if not torch.cuda.is_available():
        return None
    properties = torch.cuda.get_device_properties(torch.cuda.current_device())
    if torch.version.hip:
        return Card("rocm", properties.name, properties.gcnArchName.partition(":")[0])
    arch = f"sm_{properties.major}{properties.minor}"
    if (properties.major, properties.minor) < _OLDEST_NVIDIA:
        raise RuntimeError(
            f"the {properties.name} is {arch}; the cuda device needs sm_80 or later, so use --device emulator"
        )
    return Card("cuda", properties.name, arch)


def device_class(name: str) -> type[Device]:
    from irguard.devices.cuda.device import Cuda
    from irguard.devices.rocm import Rocm

    classes: dict[str, type[Device]] = {"cuda": Cuda, "rocm": Rocm}
    return classes[name]

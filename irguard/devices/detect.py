"""Which GPU is present."""

import torch

from irguard.devices import CUDA, ROCM, Card

_OLDEST_NVIDIA = (8, 0)


def find_card(job: object = None) -> Card | None:
    """Torch's current GPU. This starts its driver, after which the process must not fork."""
    if not torch.cuda.is_available():
        return None
    properties = torch.cuda.get_device_properties(torch.cuda.current_device())
    if torch.version.hip:
        return Card(ROCM, properties.name, properties.gcnArchName.partition(":")[0])
    arch = f"sm_{properties.major}{properties.minor}"
    if (properties.major, properties.minor) < _OLDEST_NVIDIA:
        raise RuntimeError(
            f"the {properties.name} is {arch}; the cuda device needs sm_80 or later, so use --device emulator"
        )
    return Card(CUDA, properties.name, arch)

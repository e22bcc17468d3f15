"""Says what this machine has."""

import platform

import numpy
import torch

from irguard import frontends
from irguard.devices import CUDA, ROCM, Card
from irguard.jobs.machine import Examine, Examined, FindLacks
from irguard.model.targets import AssumedCard
from irguard.subjects.compiled import toolchain_in_use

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


def examine(job: Examine) -> Examined:
    toolchain = toolchain_in_use()
    releases = f"Python {platform.python_version()}, torch {torch.__version__}, NumPy {numpy.__version__}"
    properties = None
    if card := find_card():
        found = torch.cuda.get_device_properties(torch.cuda.current_device())
        properties = AssumedCard(found.name, found.multi_processor_count, round(found.total_memory / 2**30))
    names = tuple(compiler.name for compiler in toolchain.compilers)
    return Examined(f"{toolchain if names else 'no compiler loaded'}; {releases}", names, card, properties)


def find_lacks(job: FindLacks) -> list[str]:
    return frontends.named(job.frontend).native.lacks(job.arch)

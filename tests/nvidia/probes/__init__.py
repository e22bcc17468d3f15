"""Small Triton kernels whose results on a real NVIDIA card are kept, and which the emulator must reproduce.

Nothing here knows of irguard. `record.py` runs them on the card.
"""

from . import arithmetic, device_library, gluon, inline_ptx, memory, products, random_kernels, tensor_maps  # noqa: F401
from .registry import PROBES

__all__ = ["PROBES"]

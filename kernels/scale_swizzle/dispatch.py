"""Which variant serves a tensor of scales, and on how many workgroups."""

import torch

from ..common.checks import arch_of
from .spec import STAGED_TILES, Spec


def select_spec(scales: torch.Tensor) -> Spec:
    rows_are_dwords = scales.shape[1] % 4 == 0 and scales.data_ptr() % 4 == 0
    return Spec(arch_of(scales), load_bytes=4 if rows_are_dwords else 1)


def select_workgroups(device: torch.device, tiles: int, experts: int) -> int:
    """One for each compute unit, unless there cannot be that many items."""
    compute_units: int = torch.cuda.get_device_properties(device).multi_processor_count
    return min(compute_units, experts + tiles // STAGED_TILES)

"""What one add_rmsnorm kernel is compiled for, and the rules that make it legal."""

from dataclasses import dataclass
from typing import NamedTuple

import torch

from ..common.checks import DTYPE_NAMES, WAVE_SIZES, check_arch

ARCHS = ("gfx942", "gfx950", "sm_90")
MAX_WIDTH = 16384
MAX_THREADS = 1024
MAX_ELEMENTS_PER_THREAD = 32
"""More would spill, since every element stays in a register until its row's sum is known."""
ACCESS_BYTES = 16


class Tile(NamedTuple):
    rows: int
    """How many a workgroup takes."""
    warps: int


def check_tile(arch: str, max_width: int, tile: Tile) -> None:
    """Raises ValueError unless the tile can serve rows of up to `max_width` on this architecture."""
    check_arch("add_rmsnorm", arch, ARCHS)
    for name, size in (("max_width", max_width), *tile._asdict().items()):
        if size < 1 or size & (size - 1):
            raise ValueError(f"{name} is {size}; it must be a power of two")
    if max_width > MAX_WIDTH:
        raise ValueError(f"max_width is {max_width}; the widest row is {MAX_WIDTH}")
    threads, elements = tile.warps * WAVE_SIZES[arch], tile.rows * max_width
    if threads > MAX_THREADS:
        raise ValueError(f"{tile} has {threads} threads on {arch}; a workgroup holds {MAX_THREADS}")
    # Spare threads would load copies of the residual while its owners overwrite it.
    if not threads <= elements <= threads * MAX_ELEMENTS_PER_THREAD:
        raise ValueError(
            f"{tile} shares {elements} elements among {threads} threads; each takes 1 to {MAX_ELEMENTS_PER_THREAD}"
        )


@dataclass(frozen=True)
class Spec:
    """An illegal spec cannot be made. The number of rows, their width and their strides are run-time arguments."""

    arch: str
    max_width: int
    tile: Tile
    dtype: torch.dtype = torch.bfloat16
    vectorized: bool = True
    """Every row of every tensor starts on 16 bytes, and is a multiple of 16 bytes long."""

    def __post_init__(self) -> None:
        check_tile(self.arch, self.max_width, self.tile)
        if self.dtype not in (torch.bfloat16, torch.float16):
            raise ValueError(f"the tensors are {self.dtype}; they must be bfloat16 or float16")

    @property
    def largest_batch(self) -> int:
        """Rows are counted in 32 bits, and so are the threads of a launch on AMD."""
        workgroups = (2**32 - 1) // (self.tile.warps * WAVE_SIZES[self.arch])
        return min(workgroups * self.tile.rows, 2**31 - self.tile.rows)

    @property
    def name(self) -> str:
        tile = "r{}_w{}".format(*self.tile)
        return f"add_rmsnorm_{DTYPE_NAMES[self.dtype]}_n{self.max_width}_{tile}{'' if self.vectorized else '_ragged'}"

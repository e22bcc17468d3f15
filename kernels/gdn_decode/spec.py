"""What one GDN decode kernel is compiled for, and the rules that make it legal."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import torch

from ..common.checks import DTYPE_NAMES, WAVE_SIZES, check_arch

ARCHS = ("gfx942", "gfx950")
ACCESS_BYTES = 16
MAX_THREADS = 1024
LOADS_IN_FLIGHT = 8


class Tile(NamedTuple):
    warps: int
    warp_threads_k: int
    blocks_per_v_dim: int


@dataclass(frozen=True)
class Spec:
    """An illegal spec cannot be made. Batch, pool size and head counts are run-time arguments."""

    arch: str
    tile: Tile
    dtype: torch.dtype = torch.bfloat16
    state_dtype: torch.dtype = torch.bfloat16
    head_k_dim: int = 128
    head_v_dim: int = 128
    normalize_qk: bool = True
    wave_size: int = 64

    def __post_init__(self) -> None:
        check_arch("gdn_decode", self.arch, ARCHS)
        if self.wave_size != WAVE_SIZES[self.arch]:
            raise ValueError(f"the wave size is {self.wave_size}; {self.arch} has waves of {WAVE_SIZES[self.arch]}")
        if self.dtype not in (torch.bfloat16, torch.float16):
            raise ValueError(f"the inputs are {self.dtype}; they must be bfloat16 or float16")
        if self.state_dtype not in (self.dtype, torch.float32):
            raise ValueError(f"the state is {self.state_dtype}; it must be {self.dtype}, like the inputs, or float32")
        self._check_tiling()

    def _check_tiling(self) -> None:
        tile = self.tile
        if min(*tile, self.head_k_dim, self.head_v_dim) < 1:
            raise ValueError(f"{tile} with DK={self.head_k_dim}, DV={self.head_v_dim}: every size must be positive")
        if self.threads > MAX_THREADS:
            raise ValueError(f"{tile} has {self.threads} threads; a workgroup holds {MAX_THREADS}")
        for whole, size, part, divisor in (
            ("the wave size", self.wave_size, "warp_threads_k", tile.warp_threads_k),
            ("DK", self.head_k_dim, "the columns of one access", self.columns_per_access),
            ("DV", self.head_v_dim, "blocks_per_v_dim", tile.blocks_per_v_dim),
            ("the rows of a block", self.rows_per_block, "the rows of one pass", self.rows_per_pass),
        ):
            if size % divisor:
                raise ValueError(f"{tile} does not tile exactly: {part} ({divisor}) must divide {whole} ({size})")

    @property
    def threads(self) -> int:
        return self.tile.warps * self.wave_size

    @property
    def lane_columns(self) -> int:
        """State elements that one lane moves in one access."""
        return ACCESS_BYTES // self.state_dtype.itemsize

    @property
    def columns_per_access(self) -> int:
        return self.tile.warp_threads_k * self.lane_columns

    @property
    def rows_per_pass(self) -> int:
        return self.threads // self.tile.warp_threads_k

    @property
    def rows_per_block(self) -> int:
        return self.head_v_dim // self.tile.blocks_per_v_dim

    @property
    def passes_in_flight(self) -> int:
        """How many of its rows a lane holds in registers at once."""
        loads_per_row = self.head_k_dim // self.columns_per_access
        return math.gcd(self.rows_per_block // self.rows_per_pass, max(1, LOADS_IN_FLIGHT // loads_per_row))

    @property
    def name(self) -> str:
        dtypes = f"{DTYPE_NAMES[self.dtype]}_state_{DTYPE_NAMES[self.state_dtype]}"
        tile = "w{}_k{}_v{}".format(*self.tile)
        return f"gdn_decode_{dtypes}_d{self.head_k_dim}x{self.head_v_dim}_{tile}{'' if self.normalize_qk else '_raw'}"

"""What one rank's kernel is compiled for."""

import enum
from dataclasses import dataclass

import torch

from ..common.checks import DTYPE_NAMES, WAVE_SIZES, check_arch

ARCHS = ("gfx950", "gfx1250")
RANKS = 4
THREADS = 256
LANES_PER_ROW = 8
PIECE = 8
"""Elements in one 16-byte load."""
STEP_K = LANES_PER_ROW * PIECE
BLOCK_ROWS = THREADS // LANES_PER_ROW
MAX_BLOCKS = 256
"""Workgroups wait for those of other ranks, so all of every rank's must fit on the GPU at once."""


class Phase(enum.IntEnum):
    """How far a workgroup has come."""

    STARTED = 1
    PUBLISHED = 2
    SUMMED = 3


@dataclass(frozen=True)
class Spec:
    arch: str
    rank: int
    dtype: torch.dtype = torch.bfloat16

    def __post_init__(self) -> None:
        check_arch("rank_step", self.arch, ARCHS)
        if not 0 <= self.rank < RANKS:
            raise ValueError(f"the rank is {self.rank}; it must be from 0 to {RANKS - 1}")
        if self.dtype != torch.bfloat16:
            raise ValueError(f"the inputs are {self.dtype}; they must be bfloat16")

    @property
    def wave_size(self) -> int:
        return WAVE_SIZES[self.arch]

    @property
    def name(self) -> str:
        return f"rank_step_{DTYPE_NAMES[self.dtype]}_rank{self.rank}"


def blocks_for(rows: int) -> int:
    if rows % BLOCK_ROWS or not 0 < rows <= MAX_BLOCKS * BLOCK_ROWS:
        raise ValueError(f"there are {rows} rows; it takes a multiple of {BLOCK_ROWS}, up to {MAX_BLOCKS * BLOCK_ROWS}")
    return rows // BLOCK_ROWS

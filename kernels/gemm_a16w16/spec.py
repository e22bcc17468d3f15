"""What one GEMM kernel is compiled for, and which problems it can run."""

from dataclasses import dataclass
from typing import NamedTuple

import torch

from ..common.checks import DTYPE_NAMES, check_arch

ARCHS = ("gfx942", "gfx950")
LDS_BYTES = {"gfx942": 64 << 10, "gfx950": 160 << 10}
WAVE_SIZE = 64
MAX_THREADS = 1024
FRAGMENT = 16
"""Rows and columns of one MFMA."""
STEP_K = 32
"""How much of K a wave takes from LDS at once."""
PIECE = 8
"""Elements in 16 bytes, the unit of every load of A and B."""
OUT_ALIGNMENT = 4
DESCRIPTOR_BYTES = 1 << 32
MAX_SPLIT_TILES = 1024
"""Tiles of C that one array of semaphores serves."""


class UnsupportedShapeError(ValueError):
    """The arguments are a sound GEMM, but not one that this kernel can run."""


class Tile(NamedTuple):
    tile_m: int
    tile_n: int
    tile_k: int
    waves_m: int
    waves_n: int
    split_k: int = 1


class Problem(NamedTuple):
    """Sizes, and row strides in elements."""

    m: int
    n: int
    k: int
    a_stride: int
    b_stride: int
    out_stride: int


@dataclass(frozen=True)
class Spec:
    """An illegal spec cannot be made. M, N, K and the strides are run-time arguments."""

    arch: str
    tile: Tile
    dtype: torch.dtype = torch.bfloat16
    out_dtype: torch.dtype = torch.bfloat16
    bias: bool = False
    strided_out: bool = False

    def __post_init__(self) -> None:
        check_arch("gemm_a16w16", self.arch, ARCHS)
        if self.dtype not in (torch.bfloat16, torch.float16):
            raise ValueError(f"a and b are {self.dtype}; they must be bfloat16 or float16")
        if self.out_dtype not in (self.dtype, torch.float32):
            raise ValueError(f"out is {self.out_dtype}; it must be {self.dtype}, like a and b, or float32")
        self._check_tiling()

    def _check_tiling(self) -> None:
        tile = self.tile
        if min(tile) < 1 or tile.tile_k not in (32, 64, 128):
            raise ValueError(f"{tile}: every size must be positive, and tile_k one of 32, 64 and 128")
        if self.threads > MAX_THREADS:
            raise ValueError(f"{tile} has {self.threads} threads; a workgroup holds {MAX_THREADS}")
        for axis, size, waves in (("tile_m", tile.tile_m, tile.waves_m), ("tile_n", tile.tile_n, tile.waves_n)):
            for what, divisor in (("its waves' fragments", waves * FRAGMENT), ("one load", self.rows_per_load)):
                if size % divisor:
                    raise ValueError(f"{tile} does not tile exactly: the {divisor} rows of {what} must divide {axis}")
        if self.lds_bytes > LDS_BYTES[self.arch]:
            raise ValueError(f"{tile} needs {self.lds_bytes} bytes of LDS; {self.arch} has {LDS_BYTES[self.arch]}")

    @property
    def threads(self) -> int:
        return self.tile.waves_m * self.tile.waves_n * WAVE_SIZE

    @property
    def pieces_per_row(self) -> int:
        return self.tile.tile_k // PIECE

    @property
    def rows_per_load(self) -> int:
        return self.threads // self.pieces_per_row

    @property
    def lds_bytes(self) -> int:
        """Two stages of A and B, and for split-K the word that tells a workgroup whether it came first."""
        tile = self.tile
        return 2 * (tile.tile_m + tile.tile_n) * tile.tile_k * self.dtype.itemsize + 4 * (tile.split_k > 1)

    @property
    def name(self) -> str:
        dtypes = f"{DTYPE_NAMES[self.dtype]}_{DTYPE_NAMES[self.out_dtype]}"
        tile = "t{}x{}x{}_w{}x{}_s{}".format(*self.tile)
        return f"gemm_{dtypes}_{tile}{'_bias' * self.bias}{'_strided' * self.strided_out}"

    def tiles(self, m: int, n: int) -> int:
        return -(-m // self.tile.tile_m) * (n // self.tile.tile_n)

    @property
    def max_tiles(self) -> int:
        # A dispatch packet counts the work-items along x in 32 bits.
        return MAX_SPLIT_TILES if self.tile.split_k > 1 else (2**32 - 1) // self.threads

    def largest_m(self, n: int, k: int) -> int:
        """The most rows of a contiguous A that `check` accepts."""
        by_span = (DESCRIPTOR_BYTES - 1) // (k * self.dtype.itemsize)
        return min(by_span, self.max_tiles // (n // self.tile.tile_n) * self.tile.tile_m)

    def check(self, problem: Problem) -> None:
        m, n, k, a_stride, b_stride, out_stride = problem
        tile = self.tile
        for axis, size, divisor in (("N", n, tile.tile_n), ("K", k, tile.tile_k * tile.split_k)):
            if size == 0 or size % divisor:
                raise UnsupportedShapeError(f"{axis} is {size}; {tile} needs a positive multiple of {divisor}")
        for name, rows, stride in (("a", m, a_stride), ("b", n, b_stride)):
            if stride % PIECE:
                raise UnsupportedShapeError(f"{name} has a row stride of {stride}; it must be a multiple of {PIECE}")
            span = ((rows - 1) * stride + k) * self.dtype.itemsize
            if span >= DESCRIPTOR_BYTES:
                raise UnsupportedShapeError(f"{name} spans {span:,} bytes; a buffer descriptor reaches under 4 GiB")
        if not n <= out_stride < 2**31:
            raise UnsupportedShapeError(f"out has a row stride of {out_stride}; it must be N or more, and below 2^31")
        if out_stride * self.out_dtype.itemsize % OUT_ALIGNMENT:
            raise UnsupportedShapeError(f"out has a row stride of {out_stride}; its rows must be 4-byte aligned")
        if self.tiles(m, n) > self.max_tiles:
            raise UnsupportedShapeError(f"out has {self.tiles(m, n)} tiles; {tile} runs at most {self.max_tiles}")

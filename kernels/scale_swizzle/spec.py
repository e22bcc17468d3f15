"""The swizzled layout, and what one swizzle kernel is compiled for.

The layout is that of Transformer Engine's row-wise swizzle (transformer_engine/common/swizzle/swizzle.cu). A matrix of
scales is padded with zeros to whole tiles of 128 rows by 4 columns, and the tiles are stored in row-major order. A tile
is 32 lines of 16 bytes, and line i holds rows i, i + 32, i + 64 and i + 96. The experts follow one another.
"""

from dataclasses import dataclass

from ..common.checks import WAVE_SIZES, check_arch

ARCHS = ("gfx942", "gfx950", "gfx1201")
TILE_ROWS = 128
TILE_COLUMNS = 4
TILE_BYTES = TILE_ROWS * TILE_COLUMNS
LINES = 32
LINE_BYTES = TILE_BYTES // LINES
STAGING_BYTES = 64 << 10
"""All the LDS that gfx942 and gfx1201 give a workgroup."""
STAGED_TILES = STAGING_BYTES // TILE_BYTES
THREADS = 256


@dataclass(frozen=True)
class Spec:
    arch: str
    load_bytes: int
    """4 where every row of scales starts on a dword, and otherwise 1."""

    def __post_init__(self) -> None:
        check_arch("scale_swizzle", self.arch, ARCHS)
        if self.load_bytes not in (1, 4):
            raise ValueError(f"load_bytes is {self.load_bytes}; scales are loaded 1 or 4 bytes at a time")

    @property
    def wave_size(self) -> int:
        return WAVE_SIZES[self.arch]

    @property
    def name(self) -> str:
        return f"scale_swizzle_b{8 * self.load_bytes}"


def swizzled_bytes(rows: int, columns: int, experts: int) -> int:
    """The most output that `rows` rows can need, however they fall to the experts."""
    occupied = min(rows, experts)
    row_blocks = occupied + (rows - occupied) // TILE_ROWS
    return row_blocks * -(-columns // TILE_COLUMNS) * TILE_BYTES

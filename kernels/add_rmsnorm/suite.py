"""What irguard pins and checks of add_rmsnorm: every row of the tuned table, vectorized and not."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch

import irguard
from irguard import Case, Input, Output, Size, State

from ..common.checks import DTYPES
from . import host
from .dispatch import TABLE, Band, band_of, bands
from .reference import add_rmsnorm_reference
from .spec import ARCHS, MAX_WIDTH, Tile, check_tile

BUDGET = {"spills": 0, "scratch": 0, "lds": 4096, "vgprs": 128}
# A new measurement is no new config, so those columns are left out.
ROWS = irguard.table(
    TABLE,
    config=lambda row: {"arch": row["arch"], "dtype": row["dtype"], "band": band_of(row)},
    id=lambda config: f"{config['dtype']}-n{config['band'].max_width}",
)


@dataclass(frozen=True)
class Normalizer:
    """With no tile, its cases go through the table, as callers do."""

    dtype: torch.dtype = torch.bfloat16
    tile: Tile | None = None

    def case(self, name: str, rows: int, width: int, margin: int = 0, eps: float = 1e-6, **options: Any) -> Case:
        """With a margin, each matrix is the middle columns of a wider one, and each has a stride of its own."""

        def inset(by: int) -> Callable[[torch.Tensor], torch.Tensor] | None:
            return (lambda parent: parent[:, by : by + width]) if margin else None

        arguments = {
            "x": Input((rows, width + 2 * margin), self.dtype, view=inset(margin)),
            "residual": State((rows, width + 3 * margin), self.dtype, view=inset(2 * margin)),
            "weight": Input((width,), self.dtype),
            "out": Output((rows, width + 4 * margin), self.dtype, view=inset(margin)),
            "eps": eps,
        }
        launch = functools.partial(host.add_rmsnorm, tile=self.tile)
        return Case(name, arguments, launch, add_rmsnorm_reference, **options)

    def production(self, name: str, rows: int, width: int, timed: bool = False) -> Case:
        return self.case(name, rows, width, sampled=True, chunks={"x": 0, "residual": 0, "out": 0}, timed=timed)

    def cases(self, arch: str, band: Band, batch: int | None = None, width: int = 0) -> Iterator[Case]:
        widest = band.max_width
        narrowest = 1 + max((b.max_width for b in bands(arch, self.dtype) if b.max_width < widest), default=0)
        rows = band.tile.rows + 1  # the second workgroup has only one
        yield self.case("full-width", rows if batch is None else batch, width or widest, steps=2)
        yield self.case("strided", rows, narrowest + 7, margin=8, eps=0.5)
        yield self.case("ragged", rows, widest - 1, margin=1)
        yield self.case("narrowest", rows, narrowest)
        yield self.production("batch", 2**25 // widest, widest, timed=True)


def sizes_of(max_width: int) -> dict[str, Size]:
    return {"batch": Size(0, 2**31 - 1), "width": Size(1, max_width)}


@irguard.suite(archs=ARCHS, configs=ROWS, budget=BUDGET, sizes=lambda band: sizes_of(band.max_width))
def add_rmsnorm(arch: str, dtype: str, band: Any, batch: int | None = None, width: int = 0) -> Iterator[Case]:
    norm = Normalizer(DTYPES[dtype])
    yield from norm.cases(arch, band, batch, width)
    if band.max_width == MAX_WIDTH and dtype == "bf16":
        yield norm.production("past-2^31", 2**31 // MAX_WIDTH + 8, MAX_WIDTH)


@irguard.space(add_rmsnorm, TABLE, tiles={"rows": (1, 2, 4, 8), "warps": (1, 2, 4, 8, 16, 32)})
def rmsnorm_tiles(arch: str, dtype: str, max_width: int, rows: int, warps: int) -> Iterator[Case]:
    tile = Tile(rows, warps)
    check_tile(arch, max_width, tile)
    return Normalizer(DTYPES[dtype], tile).cases(arch, Band(max_width, tile))

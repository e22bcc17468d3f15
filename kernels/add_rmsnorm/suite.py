"""What irguard pins and checks of add_rmsnorm: every row of the tuned table, vectorized and not."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch

import irguard
from irguard import Case, Input, Output, Size, State

from ..common.checks import DTYPES
from . import host
from .dispatch import TABLE, band_of, bands
from .reference import add_rmsnorm_reference
from .spec import ARCHS, MAX_WIDTH

BUDGET = {"spills": 0, "scratch": 0, "lds": 4096, "vgprs": 128}
# A new measurement is no new config, so those columns are left out.
ROWS = irguard.table(
    TABLE,
    config=lambda row: {"arch": row["arch"], "dtype": row["dtype"], "band": band_of(row)},
    id=lambda config: f"{config['dtype']}-n{config['band'].max_width}",
)


@dataclass(frozen=True)
class Normalizer:
    """Makes cases that go through the table, as callers do."""

    dtype: torch.dtype = torch.bfloat16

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
        return Case(name, arguments, host.add_rmsnorm, add_rmsnorm_reference, **options)

    def production(self, name: str, rows: int, width: int) -> Case:
        return self.case(name, rows, width, sampled=True, chunks={"x": 0, "residual": 0, "out": 0})


def sizes_of(max_width: int) -> dict[str, Size]:
    return {"batch": Size(0, 2**31 - 1), "width": Size(1, max_width)}


@irguard.suite(archs=ARCHS, configs=ROWS, budget=BUDGET, sizes=lambda band: sizes_of(band.max_width))
def add_rmsnorm(arch: str, dtype: str, band: Any, batch: int | None = None, width: int = 0) -> Iterator[Case]:
    norm = Normalizer(DTYPES[dtype])
    narrowest = 1 + max((b.max_width for b in bands(arch, norm.dtype) if b.max_width < band.max_width), default=0)
    rows = band.tile.rows + 1  # the second workgroup has only one
    yield norm.case("full-width", rows if batch is None else batch, width or band.max_width, steps=2)
    yield norm.case("strided", rows, narrowest + 7, margin=8, eps=0.5)
    yield norm.case("ragged", rows, band.max_width - 1, margin=1)
    yield norm.case("narrowest", rows, narrowest)
    yield norm.production("batch", 2**25 // band.max_width, band.max_width)
    if band.max_width == MAX_WIDTH and dtype == "bf16":
        yield norm.production("past-2^31", 2**31 // MAX_WIDTH + 8, MAX_WIDTH)

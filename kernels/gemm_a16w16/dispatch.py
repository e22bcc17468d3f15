"""Which tile serves a GEMM, from tuned.csv.

A row with no `card` was chosen by rule of thumb, and has not been measured.
"""

import csv
import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import torch

from ..common.checks import DTYPES, arch_of
from .host import check_operands, gemm_a16w16, plan
from .spec import Tile, UnsupportedShapeError

TABLE = Path(__file__).with_name("tuned.csv")


class Layer(NamedTuple):
    """Everything that a row is tuned for, but M."""

    arch: str
    dtype: torch.dtype
    out_dtype: torch.dtype
    bias: bool
    n: int
    k: int


def tile_of(row: Mapping[str, Any]) -> Tile:
    return Tile(*(int(row[field]) for field in Tile._fields))


@functools.cache
def tuned_tiles(table: Path = TABLE) -> dict[Layer, dict[int, Tile]]:
    """Each layer's tiles, by M."""
    layers: dict[Layer, dict[int, Tile]] = {}
    with table.open(encoding="utf-8-sig", newline="") as file:
        for row in csv.DictReader(file):
            dtypes = DTYPES[row["dtype"]], DTYPES[row["out_dtype"]]
            layer = Layer(row["arch"], *dtypes, row["bias"].lower() == "true", int(row["n"]), int(row["k"]))
            layers.setdefault(layer, {})[int(row["m"])] = tile_of(row)
    return layers


def select_tile(
    a: torch.Tensor, b: torch.Tensor, out: torch.Tensor, bias: torch.Tensor | None = None, table: Path = TABLE
) -> Tile | None:
    """The first tile that can run these tensors: that of the exact M, then each larger; past them all, the largest."""
    (m, k), n = a.shape, b.shape[0]
    tiles = tuned_tiles(table).get(Layer(arch_of(a), a.dtype, out.dtype, bias is not None, n, k), {})
    tuned_ms = sorted(tiles)
    for tuned_m in [tuned_m for tuned_m in tuned_ms if tuned_m >= m] or tuned_ms[-1:]:
        try:
            plan(a, b, out, bias, tiles[tuned_m])
        except UnsupportedShapeError:
            continue
        return tiles[tuned_m]
    return None


def tuned_gemm(a: torch.Tensor, b: torch.Tensor, out: torch.Tensor, bias: torch.Tensor | None = None) -> None:
    """Writes a @ b.T + bias to `out`, with the table's tile, or with torch if no row can run it."""
    check_operands(a, b, out, bias)
    if tile := select_tile(a, b, out, bias):
        gemm_a16w16(a, b, out, bias, tile=tile)
    else:
        wide_bias = None if bias is None else bias.to(out.dtype)
        out.copy_(torch.nn.functional.linear(a.to(out.dtype), b.to(out.dtype), wide_bias))

"""Which tile serves a width, from tuned.csv.

A row whose `card` and `microseconds` are empty was chosen by rule of thumb, and has not been measured.
"""

import csv
import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import torch

from ..common.checks import DTYPES
from .spec import Tile

TABLE = Path(__file__).with_name("tuned.csv")


class Band(NamedTuple):
    """It serves the widths up to `max_width` that no narrower band does."""

    max_width: int
    tile: Tile


def band_of(row: Mapping[str, Any]) -> Band:
    return Band(int(row["max_width"]), Tile(*(int(row[field]) for field in Tile._fields)))


@functools.cache
def bands(arch: str, dtype: torch.dtype, table: Path = TABLE) -> list[Band]:
    """In rising order."""
    with table.open(encoding="utf-8-sig", newline="") as file:
        return sorted(
            band_of(row) for row in csv.DictReader(file) if (row["arch"], DTYPES[row["dtype"]]) == (arch, dtype)
        )


def select_band(arch: str, dtype: torch.dtype, width: int, table: Path = TABLE) -> Band:
    for band in bands(arch, dtype, table):
        if width <= band.max_width:
            return band
    raise ValueError(f"{table.name} has no band for rows of {width} in {dtype} on {arch}")

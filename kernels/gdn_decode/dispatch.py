"""Which tile serves a batch size."""

import functools
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from .spec import Tile

TABLE = Path(__file__).with_name("tiles.yaml")


def tile_of(row: Mapping[str, Any]) -> Tile:
    return Tile(*(row[field] for field in Tile._fields))


@functools.cache
def _bands(table: Path) -> list[tuple[float, Tile]]:
    rows = yaml.safe_load(table.read_bytes())
    return sorted((math.inf if row["max_batch"] is None else row["max_batch"], tile_of(row)) for row in rows)


def select_tile(batch: int, table: Path = TABLE) -> Tile:
    for max_batch, tile in _bands(table):
        if batch <= max_batch:
            return tile
    raise ValueError(f"{table} has no band for a batch of {batch}; its last band must have max_batch: null")

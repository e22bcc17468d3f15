"""Which tile serves a batch size."""

import functools
import math
from pathlib import Path

import yaml

from .spec import Tile

TABLE = Path(__file__).with_name("tiles.yaml")


@functools.cache
def bands(table: Path = TABLE) -> list[tuple[float, Tile]]:
    """Each band's largest batch and its tile, in rising order."""
    return sorted(
        (math.inf if row["max_batch"] is None else row["max_batch"], Tile(*(row[field] for field in Tile._fields)))
        for row in yaml.safe_load(table.read_bytes())
    )


def select_tile(batch: int, table: Path = TABLE) -> Tile:
    for max_batch, tile in bands(table):
        if batch <= max_batch:
            return tile
    raise ValueError(f"{table} has no band for a batch of {batch}; its last band must have max_batch: null")

"""A space of tiles as the parent process knows it, and what a sweep of it found."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from irguard.findings import Finding
from irguard.model.timings import Ratio

Cells = Mapping[str, Any]
Bound = int | None
"""The largest size that a band serves. None has no end, and is the only band of a table that has none."""


def spelled(cells: Cells) -> str:
    return ",".join(f"{name}={value}" for name, value in cells.items())


@dataclass(frozen=True)
class LegalTile:
    cells: Cells
    timed: Mapping[Bound, str]
    """The bands for which it is legal, each with the name of the case to time."""


@dataclass(frozen=True)
class TableShape:
    """The rows of a table that differ only in their band, so that one build of a tile serves them all."""

    cells: Cells
    lines: tuple[int, ...]
    present: Mapping[Bound, tuple[str, Cells]]
    """For each band in rising order, the config and the row that serve it now."""
    legal: Mapping[str, LegalTile]
    """By config id."""
    illegal: Mapping[str, str]
    """What the validator said of each other config."""


@dataclass(frozen=True)
class SweepPlan:
    name: str
    """Stands for the suite in a candidate's id."""
    table: str
    contents: bytes
    """Of the table, when the plan was made."""
    has_arch_column: bool
    band: str | None
    shapes: tuple[TableShape, ...]


@dataclass(frozen=True)
class TunedBand:
    bound: Bound
    was: Cells
    tile: Cells
    seconds: float
    gain: Ratio | None
    """Against the tile that it replaces, if that one could be timed."""


@dataclass(frozen=True)
class TunedShape:
    shape: TableShape
    bands: tuple[TunedBand, ...]
    rejected: Mapping[str, Finding]

    @property
    def is_whole(self) -> bool:
        return len(self.bands) == len(self.shape.present)


@dataclass(frozen=True)
class Sweep:
    title: str
    plan: SweepPlan
    card: str
    """As the table names it."""
    shapes: tuple[TunedShape, ...]
    notes: tuple[str, ...] = ()

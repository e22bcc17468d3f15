"""How a kernel author says which tiles `irguard tune` may try."""

import inspect
import itertools
import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from irguard.authoring.case import Case
from irguard.authoring.records import Record, parse_records
from irguard.authoring.suites import Suite, SuiteFunction
from irguard.model.sweeps import Bound, Cells, LegalTile, SweepPlan, TableShape, spelled

_MOST_TILES = 10_000


@dataclass(frozen=True)
class Space:
    """To a worker it is a suite, whose configs are each shape of the table with each tile."""

    function: SuiteFunction
    suite: str
    table: Path
    tiles: Mapping[str, Sequence[Any]]
    band: str | None
    bounds: tuple[Bound, ...]

    @property
    def name(self) -> str:
        return f"{self.suite}-tiles"

    def plan(self, arch: str) -> SweepPlan:
        contents = self.table.read_bytes()  # only once, since another tune may write it at any time
        records, shapes = self._records(contents), []
        for shape, rows in self._shapes(records, arch):
            legal, illegal = {}, {}
            for config, tile in self._configs(shape, rows).items():
                try:
                    by_band = self._cases_by_band(arch, shape, rows, tile)
                except ValueError as error:
                    illegal[config] = str(error)
                else:
                    legal[config] = LegalTile(tile, {bound: self._timed(cases) for bound, cases in by_band.items()})
            present = {bound: (_id(shape, self._tile_of(row)), row.cells) for bound, row in self._serving(rows).items()}
            shapes.append(TableShape(shape, tuple(row.line for row in rows), present, legal, illegal))
        has_arch_column = any("arch" in record.cells for record in records)
        return SweepPlan(self.name, str(self.table.absolute()), contents, has_arch_column, self.band, tuple(shapes))

    def cases(self, config_id: str, arch: str) -> list[Case]:
        """Those of every band. One that several bands give is run once."""
        for shape, rows in self._shapes(self._records(self.table.read_bytes()), arch):
            if (tile := self._configs(shape, rows).get(config_id)) is not None:
                by_name: dict[str, Case] = {}
                for case in itertools.chain(*self._cases_by_band(arch, shape, rows, tile).values()):
                    if _sizes(by_name.setdefault(case.name, case)) != _sizes(case):
                        raise ValueError(
                            f"two cases of different sizes are named {case.name}; name them by {self.band}"
                        )
                return list(by_name.values())
        raise LookupError(f"{self.table} no longer has the shape of {config_id}")

    def _records(self, contents: bytes) -> list[Record]:
        records = parse_records(contents, self.table.suffix)
        for record in records:
            missing = [name for name in (*self.tiles, *filter(None, [self.band])) if name not in record.cells]
            if record.fault or missing:
                raise ValueError(f"{self.table}:{record.line}: {record.fault or f'the row has no {missing[0]}'}")
        return records

    def _shapes(self, records: Sequence[Record], arch: str) -> Iterator[tuple[Cells, list[Record]]]:
        """A shape is the other columns that the function takes."""
        columns = inspect.signature(self.function).parameters.keys() - {"arch", self.band, *self.tiles}
        shapes: dict[str, tuple[Cells, list[Record]]] = {}
        for record in records:
            if record.cells.get("arch", arch) == arch:
                shape = {name: value for name, value in record.cells.items() if name in columns}
                shapes.setdefault(spelled(shape), (shape, []))[1].append(record)
        yield from shapes.values()

    def _serving(self, rows: Sequence[Record]) -> dict[Bound, Record]:
        """The row that serves each band: the first that is large enough, or else the last."""
        by_bound: dict[Bound, Record] = {}
        for row in rows:
            bound = row.cells[self.band] if self.band else None
            if (first := by_bound.setdefault(None if bound == "" else bound, row)) is not row:
                raise LookupError(
                    f"{self.table}: lines {first.line} and {row.line} are one shape to {self.function.__name__}; "
                    "it must take each column that tells rows apart"
                )
        ends = sorted(by_bound, key=_size)
        return {
            bound: by_bound[next((end for end in ends if _size(end) >= _size(bound)), ends[-1])]
            for bound in sorted({*ends, *self.bounds}, key=_size)
        }

    def _tile_of(self, row: Record) -> Cells:
        return {name: row.cells[name] for name in self.tiles}

    def _configs(self, shape: Cells, rows: Sequence[Record]) -> dict[str, Cells]:
        """The table's own tiles are tried even if they lie outside the space."""
        tiles = [dict(zip(self.tiles, values, strict=True)) for values in itertools.product(*self.tiles.values())]
        return {_id(shape, tile): tile for tile in (*map(self._tile_of, rows), *tiles)}

    def _cases_by_band(self, arch: str, shape: Cells, rows: Sequence[Record], tile: Cells) -> dict[Bound, list[Case]]:
        """Raises the validator's ValueError if the tile is legal for no band."""
        given = {**shape, **tile} | ({"arch": arch} if "arch" in inspect.signature(self.function).parameters else {})
        by_band, refusals = {}, []
        for bound in self._serving(rows):
            try:
                made = self.function(**given, **({self.band: bound} if self.band else {}))
                by_band[bound] = list(made) if isinstance(made, Iterable) else [made]
            except ValueError as error:
                refusals.append(error)
        if not by_band:
            raise refusals[0]
        return by_band

    def _timed(self, cases: Sequence[Case]) -> str:
        names = [case.name for case in cases if isinstance(case, Case) and case.timed]
        if len(names) != 1:
            raise TypeError(f"{self.function.__name__} gave {len(names)} cases with timed=True; it must give one")
        return names[0]


def _id(shape: Cells, tile: Cells) -> str:
    return spelled({**shape, **tile})


def _size(bound: Bound) -> float:
    return math.inf if bound is None else bound


def _sizes(case: Case) -> list[tuple[int, ...]]:
    return [spec.shape for spec in case.tensors.values()]


declared: list[Space] = []


def space(
    suite: Suite,
    table: str | os.PathLike[str],
    *,
    tiles: Mapping[str, Iterable[Any]],
    bands: Mapping[str, Iterable[Bound]] | None = None,
) -> Callable[[SuiteFunction], SuiteFunction]:
    """Declare a function of a row of `table` as the search space of a suite, in that suite's module.

    `tiles` gives the values to try in each column. The function raises ValueError for an illegal tile, and otherwise
    gives cases, one of them with `timed=True`. `bands` names the column that holds the largest run-time size which a
    row serves, with the sizes to measure.
    """
    if not isinstance(suite, Suite):
        raise TypeError(f"space() was given {suite!r}; its first argument is the suite that reads the table")
    values = {name: tuple(each) for name, each in tiles.items()}
    if not values or not 0 < (count := math.prod(map(len, values.values()))) <= _MOST_TILES:
        raise ValueError(f"tiles= gives {count if values else 0:,} tiles; a space has from 1 to {_MOST_TILES:,}")
    if len(bands or {}) > 1:
        raise ValueError(f"bands= names {', '.join(bands or {})}; a table has at most one column of bands")
    band, bounds = next(iter((bands or {}).items()), (None, ()))

    def declare(function: SuiteFunction) -> SuiteFunction:
        declared.append(Space(function, suite.name, Path(table), values, band, tuple(bounds)))
        return function

    return declare

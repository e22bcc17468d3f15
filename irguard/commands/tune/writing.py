"""Puts the winners of sweeps into their tables' files."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from irguard.authoring.records import parse_records
from irguard.commands.tune import rules, tables
from irguard.files import locked, uninterrupted, write_all_atomically
from irguard.model import CannotStart
from irguard.model.sweeps import Cells, SweepPlan, TableShape, TunedBand, TunedShape


@dataclass(frozen=True)
class Winners:
    arch: str
    plan: SweepPlan
    card: str
    shapes: Sequence[TunedShape]


def refuse_unwritable(planned: Sequence[tuple[str, SweepPlan]], output: Path | None) -> None:
    """Tries a write before the sweep, so that a long sweep is not wasted. Each plan comes with its architecture."""
    by_table = _by_table([Winners(arch, plan, "a", list(map(_all_changed, plan.shapes))) for arch, plan in planned])
    if output and len(by_table) > 1:
        raise CannotStart(
            f"--output is one file, but the selection has {len(by_table)} tables; choose one with --suite"
        )
    for table, sweeps in by_table.items():
        if output and output.exists() and output.samefile(table):
            raise CannotStart(f"--output {output} is the table itself; only --write changes that")
        lines = [line for sweep in sweeps for shape in sweep.plan.shapes for line in shape.lines]
        if len(set(lines)) < len(lines):
            cause = "has rows that two sweeps would write" if sweeps[0].plan.has_arch_column else "has no arch column"
            raise CannotStart(f"{table} {cause}, so it takes one sweep; choose it with --suite and --arch")
        with _refusing(table):
            _with_winners(sweeps[0].plan.contents, sweeps)


def write(sweeps: Sequence[Winners], output: Path | None) -> list[Path]:
    """Each table is read again under its lock, so what others have written to it since the sweep began stays."""
    by_table, contents = _by_table(sweeps), {}
    with contextlib.ExitStack() as locks:
        for folder in sorted({table.parent for table in by_table}):
            with _refusing(folder):
                locks.enter_context(locked(folder))
        for table, ours in by_table.items():
            with _refusing(table):
                present = ours[0].plan.contents if output else table.read_bytes()
                contents[output.absolute() if output else table] = _with_winners(present, ours)
        with _refusing(", ".join(map(str, contents))), uninterrupted():
            write_all_atomically(contents)
    return list(contents)


def _by_table(sweeps: Sequence[Winners]) -> dict[Path, list[Winners]]:
    by_table: dict[Path, list[Winners]] = {}
    for sweep in sweeps:
        by_table.setdefault(Path(sweep.plan.table).resolve(), []).append(sweep)
    return by_table


@contextlib.contextmanager
def _refusing(place: Path | str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise CannotStart(f"{place} cannot be written, and no table was changed: {error}") from error


def _with_winners(present: bytes, sweeps: Sequence[Winners]) -> bytes:
    replacements: dict[tuple[int, ...], Sequence[Cells]] = {}
    for sweep in sweeps:
        plan, suffix = sweep.plan, Path(sweep.plan.table).suffix
        shapes = [{**shape.cells, "arch": sweep.arch} for shape in plan.shapes]
        if (moved := tables.moved(plan.contents, present, suffix, shapes)) is None:
            raise ValueError("rows that were being tuned have changed; run tune again, and it resumes")
        replacements |= {(moved[line],): rows for line, rows in _rows_by_line(sweep, suffix).items()}
    return tables.rewritten(present, suffix, replacements)


def _rows_by_line(sweep: Winners, suffix: str) -> Mapping[int, list[Cells]]:
    """For each swept row, the changes of each band that it served and that keeps a row."""
    band, cells = sweep.plan.band, {row.line: row.cells for row in parse_records(sweep.plan.contents, suffix)}
    by_line: dict[int, list[Cells]] = {line: [] for tuned in sweep.shapes for line in tuned.shape.lines}
    for tuned in sweep.shapes:
        for old, changes in rules.rows_of(tuned, band, sweep.card):
            (line,) = (line for line in tuned.shape.lines if not band or cells[line][band] == old[band])
            by_line[line].append(changes)
    return by_line


def _all_changed(shape: TableShape) -> TunedShape:
    """The most that a sweep can change: each band gets a tile of its own."""
    names = {name for tile in shape.legal.values() for name in tile.cells}
    tiles = (dict.fromkeys(names, -1 - index) for index in range(len(shape.present)))
    bands = (TunedBand(bound, {}, tile, 1.25e-6, None) for bound, tile in zip(shape.present, tiles, strict=True))
    return TunedShape(shape, tuple(bands), {})

"""Coverage for the terminal, and as JSON and LCOV."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from irguard.files import shown, write_all_atomically
from irguard.model import CannotStart
from irguard.model.coverage import Coverage
from irguard.render.text import printable


@dataclass(frozen=True)
class FileCoverage:
    path: str
    hits: dict[int, bool]
    branches: dict[tuple[int, int], bool]

    @property
    def reached(self) -> list[int]:
        return [line for line, is_hit in self.hits.items() if is_hit]

    @property
    def missed(self) -> list[int]:
        return [line for line, is_hit in self.hits.items() if not is_hit]

    @property
    def one_way(self) -> list[int]:
        return sorted({line for (line, _), is_hit in self.branches.items() if not is_hit} - {*self.missed})

    @property
    def gaps(self) -> str:
        gaps = [f"no lane reached {_ranges(self.missed, [*self.hits])}"] if self.missed else []
        gaps += [f"a branch went only one way at {', '.join(map(str, self.one_way))}"] if self.one_way else []
        return "; ".join(gaps)


def totals(coverage: Coverage) -> str:
    reached, ways = sum(coverage.lines.values()), sum(coverage.branches.values())
    return f"{reached} of {len(coverage.lines)} kernel lines, {ways} of {len(coverage.branches)} branches"


def lines(coverage: Coverage, root: Path) -> Iterator[str]:
    yield f"coverage: {totals(coverage)}"
    yield from (printable(f"  {shown(file.path, root)}: {file.gaps}") for file in by_file(coverage) if file.gaps)


def as_data(coverage: Coverage, root: Path) -> list[dict[str, Any]]:
    return [
        {"file": shown(file.path, root), "reached": file.reached, "missed": file.missed, "one_way": file.one_way}
        for file in by_file(coverage)
    ]


def as_lcov(coverage: Coverage, root: Path) -> str:
    records = []
    for file in by_file(coverage):
        hits, branches = file.hits, file.branches
        records.append(f"SF:{printable(shown(file.path, root))}")
        for (line, way), is_hit in branches.items():
            records.append(f"BRDA:{line},0,{way},{int(is_hit) if hits[line] else '-'}")
        records += [f"BRF:{len(branches)}", f"BRH:{sum(branches.values())}"]
        records += [f"DA:{line},{int(is_hit)}" for line, is_hit in hits.items()]
        records += [f"LF:{len(hits)}", f"LH:{sum(hits.values())}", "end_of_record"]
    return "".join(f"{record}\n" for record in records)


def write(coverage: Coverage, root: Path, path: Path) -> None:
    try:
        write_all_atomically({path: as_lcov(coverage, root).encode()})
    except (OSError, ValueError) as error:
        raise CannotStart(f"cannot write the coverage to {path}: {error}") from error


def by_file(coverage: Coverage) -> Iterator[FileCoverage]:
    for file, frames in itertools.groupby(sorted(coverage.lines), key=lambda frame: frame.file):
        branches = {
            (at.line, way): is_hit for (at, way), is_hit in sorted(coverage.branches.items()) if at.file == file
        }
        yield FileCoverage(file, {frame.line: coverage.lines[frame] for frame in frames}, branches)


def _ranges(missed: Sequence[int], compiled: Sequence[int]) -> str:
    """Lines with no code do not break a range."""
    runs = [[*run] for is_missed, run in itertools.groupby(compiled, key=set(missed).__contains__) if is_missed]
    return ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)

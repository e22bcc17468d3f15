"""Coverage for the terminal, and as LCOV."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

from irguard.files import shown, write_all_atomically
from irguard.model import CannotStart
from irguard.model.coverage import Coverage
from irguard.render.text import printable


def lines(coverage: Coverage, root: Path) -> Iterator[str]:
    reached, ways = sum(coverage.lines.values()), sum(coverage.branches.values())
    yield f"coverage: {reached} of {len(coverage.lines)} kernel lines, {ways} of {len(coverage.branches)} branches"
    for file, hits, branches in _by_file(coverage):
        missed = [line for line, is_hit in hits.items() if not is_hit]
        one_way = sorted({line for (line, _), is_hit in branches.items() if not is_hit and line not in missed})
        gaps = [f"no lane reached {_ranges(missed, [*hits])}"] if missed else []
        gaps += [f"a branch went only one way at {', '.join(map(str, one_way))}"] if one_way else []
        if gaps:
            yield printable(f"  {shown(file, root)}: {'; '.join(gaps)}")


def as_lcov(coverage: Coverage, root: Path) -> str:
    records = []
    for file, hits, branches in _by_file(coverage):
        records.append(f"SF:{printable(shown(file, root))}")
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


def _by_file(coverage: Coverage) -> Iterator[tuple[str, dict[int, bool], dict[tuple[int, int], bool]]]:
    for file, frames in itertools.groupby(sorted(coverage.lines), key=lambda frame: frame.file):
        branches = {
            (at.line, way): is_hit for (at, way), is_hit in sorted(coverage.branches.items()) if at.file == file
        }
        yield file, {frame.line: coverage.lines[frame] for frame in frames}, branches


def _ranges(missed: Sequence[int], compiled: Sequence[int]) -> str:
    """Lines with no code do not break a range."""
    runs = [[*run] for is_missed, run in itertools.groupby(compiled, key=set(missed).__contains__) if is_missed]
    return ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)

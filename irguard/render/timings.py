"""Paired timings as text, as JSON and as the rows of a chart."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from irguard.model import Outcome
from irguard.model.timings import Timing, Timings
from irguard.render import results
from irguard.render.text import printable

HEADINGS = ("entry", "case", "old", "new", "change [95% interval]", "floor", "", "host old", "host new")
_AXIS_ENDS = (0.02, 0.05, 0.1, 0.2, 0.5, 1.0)


def microseconds(seconds: float) -> str:
    return f"{seconds * 1e6:,.{2 if seconds < 1e-4 else 1}f} us"


def cells(timing: Timing) -> tuple[str, ...]:
    case, rounds = timing.case, timing.case.rounds
    return (
        timing.entry,
        case.name,
        *map(microseconds, (rounds.old_seconds, rounds.new_seconds)),
        str(rounds.ratio),
        f"{rounds.floor:.1%}",
        f"{rounds.pace.value} (retargeted)" if timing.retargeted else rounds.pace.value,
        *(f"{seconds * 1e6:,.0f} us" for seconds in (case.old_host_seconds, case.new_host_seconds)),
    )


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    rows = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def table(timings: Timings) -> list[str]:
    return aligned([HEADINGS, *map(cells, timings.timed)]) if timings.timed else []


def as_text(outcome: Outcome, timings: Timings, root: Path) -> str:
    is_idle = not timings.timed and not timings.untimed
    summary = "No machine code or launch has changed, so nothing was timed." if is_idle else timings.summary
    rest = results.as_text(replace(outcome, notes=(*outcome.notes, summary)), root)
    return "\n\n".join(filter(None, ["\n".join(table(timings)), rest]))


def as_json(outcome: Outcome, timings: Timings, root: Path) -> str:
    return results.as_json(outcome, root, timings=as_data(timings))


def as_data(timings: Timings) -> dict[str, Any]:
    def case(timing: Timing) -> dict[str, Any]:
        rounds = timing.case.rounds
        return {
            "id": timing.entry,
            "case": timing.case.name,
            "verdict": rounds.pace.value,
            "retargeted": timing.retargeted,
            "ratio": asdict(rounds.ratio),
            "floor": rounds.floor,
            "seconds": {"old": rounds.old_seconds, "new": rounds.new_seconds},
            "host_seconds": {"old": timing.case.old_host_seconds, "new": timing.case.new_host_seconds},
            "rounds": asdict(rounds),
        }

    return {
        "card": timings.card,
        "geometric_mean": {"native": timings.mean(retargeted=False), "retargeted": timings.mean(retargeted=True)},
        "cases": list(map(case, timings.timed)),
        "untimed": dict(timings.untimed),
    }


@dataclass(frozen=True)
class IntervalChart:
    """One axis for every interval, from `-end` to `end`."""

    end: float

    @classmethod
    def of(cls, timings: Timings) -> "IntervalChart":
        rounds = [timing.case.rounds for timing in timings.timed]
        widest = max((max(each.ratio.high - 1, 1 - each.ratio.low, each.floor) for each in rounds), default=0)
        return cls(next((end for end in _AXIS_ENDS if end >= widest), _AXIS_ENDS[-1]))

    def x(self, ratio: float) -> float:
        """In percent of the width."""
        return round(50 + 50 * max(-1, min(1, (ratio - 1) / self.end)), 2)

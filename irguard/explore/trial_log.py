"""What a search tried, in lines for the report."""

import collections
from collections.abc import Iterator

from irguard.authoring.sizes import spelled
from irguard.explore.sizes import Point
from irguard.explore.tried import Depth, Tried
from irguard.model import Fingerprint
from irguard.model.grouping import group_by_key

_SHOWN_COLUMNS = 160
_UNJUDGED = (Depth.UNCHANGED, Depth.INVALID, Depth.SKIPPED)


class TrialLog:
    def __init__(self) -> None:
        self.unfinished: list[str] = []
        """The families of stages that the clock cut short."""
        self.remarks: list[str] = []
        """What could not be tried, each with the cause."""
        self.programs: dict[Fingerprint, tuple[str, str]] = {}
        """Each program's name, and the first trial that called it."""
        self._sizes: list[tuple[Point, Tried]] = []
        self._variations: list[tuple[str, str, Tried]] = []

    @property
    def lack_of_verdicts(self) -> str | None:
        """Why no trial has shown anything, if none has."""
        trials = [*(tried for _, tried in self._sizes), *(tried for _, _, tried in self._variations)]
        if any(tried.findings or tried.depth not in _UNJUDGED for tried in trials):
            return None
        return _outcome(trials[0]) if trials else "it has no such trial"

    def has(self, point: Point) -> bool:
        return any(point == known for known, _ in self._sizes)

    def add_sizes(self, point: Point, tried: Tried) -> None:
        self._sizes.append((point, tried))
        self._add_programs(spelled(point), tried)

    def add_variation(self, family: str, title: str, tried: Tried) -> None:
        self._variations.append((family, title, tried))
        self._add_programs(title, tried)

    def _add_programs(self, title: str, tried: Tried) -> None:
        for fingerprint, name in tried.programs.items():
            self.programs.setdefault(fingerprint, (name, title))

    def counts(self) -> str:
        """Such as `30 trials ran (sizes 21, layouts 9), 4 were refused`."""
        trials = [*(("sizes", tried) for _, tried in self._sizes), *((it, tried) for it, _, tried in self._variations)]
        idle = {Depth.REFUSED: "refused", **dict.fromkeys((Depth.EMPTY, *_UNJUDGED), "not judged")}
        ran = collections.Counter(family for family, tried in trials if tried.findings or tried.depth not in idle)
        others = collections.Counter(idle[it.depth] for _, it in trials if it.depth in idle and not it.findings)
        families = f" ({', '.join(f'{family} {count}' for family, count in ran.items())})" if ran else ""
        whole = f"{ran.total()} trial{'' if ran.total() == 1 else 's'}{families}"
        return ", ".join([whole, *(f"{count} more {how}" for how, count in others.items())])

    def lines(self, option_for_time: str) -> Iterator[str]:
        yield from self._size_lines()
        outcomes = group_by_key(((family, _outcome(tried)), title) for family, title, tried in self._variations)
        for (family, outcome), titles in sorted(outcomes.items(), key=lambda pair: pair[0][0]):
            yield f"{family}, {outcome}: {', '.join(dict.fromkeys(titles))}"
        yield from dict.fromkeys(self.remarks)
        if self.unfinished:
            yield f"the time ran out before the end of: {', '.join(self.unfinished)}; {option_for_time} gives more"

    def _size_lines(self) -> Iterator[str]:
        groups: dict[tuple[str, str], list[tuple[Point, Tried]]] = collections.defaultdict(list)
        for point, tried in sorted(self._sizes, key=lambda pair: (len(pair[0]), *pair[0].items())):
            groups[" and ".join(point), "failed" if tried.findings else tried.depth.value].append((point, tried))
        for (names, outcome), trials in groups.items():
            values = " ".join(dict.fromkeys("x".join(map(str, point.values())) for point, _ in trials))
            cause = "" if outcome == "failed" else next((tried.cause for _, tried in trials if tried.cause), "")
            yield _with_cause(f"{names}, {outcome}: {values}", cause)


def _outcome(tried: Tried) -> str:
    return "failed" if tried.findings else _with_cause(tried.depth.value, tried.cause)


def _with_cause(text: str, cause: str) -> str:
    return f"{text} ({cause[:_SHOWN_COLUMNS]})" if cause else text

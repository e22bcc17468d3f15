"""What a search tried, in lines for the report."""

import collections
from collections.abc import Iterator

from irguard.authoring.sizes import spelled
from irguard.explore.sizes import Point
from irguard.explore.trials import Depth, Tried, Variation
from irguard.model import Fingerprint

_SHOWN_COLUMNS = 160


class TrialLog:
    def __init__(self) -> None:
        self.unfinished: list[str] = []
        """The stages that the clock cut short."""
        self.unanswered: list[str] = []
        """The sizes that were looked for in vain, and so not tried, each with the cause."""
        self.programs: dict[Fingerprint, tuple[str, str]] = {}
        """Each program's name, and the first trial that called it."""
        self._sizes: list[tuple[Point, Tried]] = []
        self._variations: dict[str, list[tuple[str, Variation, Tried]]] = {"indices": [], "data": [], "orders": []}

    def has(self, point: Point) -> bool:
        return any(point == known for known, _ in self._sizes)

    def add_sizes(self, point: Point, tried: Tried) -> None:
        self._sizes.append((point, tried))
        self._add_programs(spelled(point), tried)

    def add_variation(self, stage: str, title: str, variation: Variation, tried: Tried) -> None:
        self._variations[stage].append((title, variation, tried))
        self._add_programs(title, tried)

    def _add_programs(self, title: str, tried: Tried) -> None:
        for fingerprint, name in tried.programs.items():
            self.programs.setdefault(fingerprint, (name, title))

    def lines(self, has_sizes: bool) -> Iterator[str]:
        yield from self._size_lines() if has_sizes else ["sizes: the suite declares none"]
        for stage, trials in self._variations.items():
            outcomes = collections.defaultdict(list)
            for title, variation, tried in trials:
                is_loose = tried.depth is Depth.COMPARED and not variation.is_exact and not tried.findings
                outcomes["finite where the reference is" if is_loose else _outcome(tried)].append((title, variation))
            for outcome, titled in outcomes.items():
                titles = dict.fromkeys(variation.title.partition(", from")[0] for _, variation in titled)
                yield f"{stage}, {outcome}: {', '.join(titles)}"
        yield from self.unanswered
        if self.unfinished:
            yield f"the time ran out before the end of: {', '.join(self.unfinished)}; --seconds gives more"

    def _size_lines(self) -> Iterator[str]:
        groups: dict[tuple[str, str], list[tuple[Point, Tried]]] = collections.defaultdict(list)
        for point, tried in sorted(self._sizes, key=lambda pair: (len(pair[0]), *pair[0].items())):
            groups[" and ".join(point), "failed" if tried.findings else tried.depth.value].append((point, tried))
        for (names, outcome), trials in groups.items():
            values = " ".join("x".join(map(str, point.values())) for point, _ in trials)
            cause = "" if outcome == "failed" else next((tried.cause for _, tried in trials if tried.cause), "")
            yield _with_cause(f"{names}, {outcome}: {values}", cause)


def _outcome(tried: Tried) -> str:
    return "failed" if tried.findings else _with_cause(tried.depth.value, tried.cause)


def _with_cause(text: str, cause: str) -> str:
    return f"{text} ({cause[:_SHOWN_COLUMNS]})" if cause else text

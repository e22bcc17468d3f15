"""What every search shares, from a suite or from a test: whose turn it is, the clock, and the findings."""

import collections
import math
import re
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from irguard.explore.trial_log import TrialLog
from irguard.explore.tried import Tried
from irguard.model import Finding, Fingerprint, Kind
from irguard.model.coverage import Coverage
from irguard.model.grouping import group_by_key
from irguard.settings.search import SearchSettings
from irguard.settings.waivers import Waiver, sift

Stage = Iterator[object]
"""Each step runs one trial, and what it takes to shrink and confirm that trial's findings."""

OF_SCALE = (Kind.OFFSET_OVERFLOW, Kind.ILLEGAL_LAUNCH)
_LEAST_SECONDS_FOR_A_TRIAL = 20
_SHARES = {"sizes": 4.0, "the ends of the ranges": 3.0, "parameter sets": 1.5, "layouts": 1.5, "scale": 2.5}
"""Of the time. Any other family of stages has 1."""
_SECONDS_TO_START, _SECONDS_TO_COMPILE = 0.15, 1.0
_SHARE_CHARGED_FOR_NEW_LINES = 0.25
_MOST_OTHER_TRIGGERS = 12
_ALSO = "also found with: "


@dataclass(eq=False)
class _Waiting:
    stage: Stage
    spent: float


class Search:
    """The stage that has spent the least goes next. Costs are estimated, so every machine takes the same order."""

    def __init__(self, settings: SearchSettings, on_finding: Callable[[Finding], object] = lambda it: None) -> None:
        self.settings = settings
        self.log = TrialLog()
        self.waived: set[Waiver] = set()
        self.coverage = Coverage()
        self.trial_seconds = max(settings.seconds / 2, _LEAST_SECONDS_FOR_A_TRIAL)
        """On the clock."""
        self._on_finding = on_finding
        self._found: dict[object, tuple[Finding, list[str]]] = {}
        self._settled: set[object] = set()
        self._families: dict[str, list[_Waiting]] = {}
        self._spent: dict[str, float] = collections.defaultdict(float)
        self._afterwards: list[Callable[[], object]] = []
        self._cost = 0.0
        self._compiled: set[Fingerprint] = set()
        self._deadline = math.inf

    @property
    def findings(self) -> list[Finding]:
        """Those that take a huge tensor come last."""
        found = (_with_others(finding, triggers) for finding, triggers in self._found.values())
        return sorted(found, key=lambda finding: finding.kind in OF_SCALE)

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    @property
    def has_begun(self) -> bool:
        return self._deadline < math.inf

    @property
    def can_shrink(self) -> bool:
        return self.seconds_left > -self.trial_seconds

    def add(self, family: str, stage: Stage, delay: float = 0) -> None:
        """`delay` is in estimated seconds, which the others of its family spend first."""
        others = self._families.setdefault(family, [])
        others.append(_Waiting(stage, min((each.spent for each in others), default=0) + delay))

    def run(self) -> None:
        self._deadline = time.monotonic() + self.settings.seconds
        self._take_turns()
        self._deadline = max(self._deadline, time.monotonic())
        for work in self._afterwards:
            work()

    def afterwards(self, work: Callable[[], object]) -> None:
        """For shrinking that takes many trials. It must still report if it finds no time left."""
        self._afterwards.append(work)

    def _take_turns(self) -> None:
        while families := [family for family, stages in self._families.items() if stages]:
            if self.seconds_left < 0:
                self.log.unfinished = families
                return
            family = min(families, key=lambda each: self._spent[each] / _SHARES.get(each, 1))
            waiting, before = min(self._families[family], key=lambda each: each.spent), self._cost
            try:
                next(waiting.stage)
            except StopIteration:
                self._families[family].remove(waiting)
            waiting.spent += self._cost - before
            self._spent[family] += self._cost - before

    def charge(self, tried: Tried) -> bool:
        """To the stage whose turn it is. True if the trial reached new lines of a kernel, which makes it cheaper."""
        lines, self.coverage = self.coverage.lines, Coverage.of([self.coverage, tried.coverage])
        is_new = any(is_hit and not lines.get(line) for line, is_hit in tried.coverage.lines.items())
        cost = _SECONDS_TO_START + tried.seconds + _SECONDS_TO_COMPILE * len(tried.programs.keys() - self._compiled)
        self._compiled.update(tried.programs)
        self._cost += cost * (_SHARE_CHARGED_FOR_NEW_LINES if is_new else 1)
        return is_new

    def unwaived(self, findings: Iterable[Finding]) -> list[Finding]:
        kept, used = sift((replace(finding, trial="any") for finding in findings), self.settings.waivers)
        self.waived |= used
        return kept

    def new_among(self, findings: Iterable[Finding]) -> list[Finding]:
        """Those that are neither reported nor waived."""
        return [finding for finding in self.unwaived(findings) if defect_of(finding) not in self._settled]

    def settle(self, findings: Iterable[Finding]) -> None:
        """From now on these are not reported."""
        self._settled.update(map(defect_of, findings))

    def report(self, findings: Iterable[Finding], trial: str, trigger: str, advice: str = "") -> None:
        """Each defect once. `trigger` is such as `first fails at n = 129`, and `advice` follows it."""
        for finding in findings:
            defect = defect_of(finding)
            if defect in self._found:
                self._found[defect][1].append(trigger)
            elif self.new_among([finding]):
                message = "\n".join(filter(None, (finding.message, trigger, advice)))
                self._found[defect] = replace(finding, message=message, trial=trial), [trigger]
                self._settled.add(defect)
                self._on_finding(self._found[defect][0])


def defect_of(finding: Finding) -> object:
    """Unlike a log's `site`, it is the same for every trial and call stack.

    A wrong result has no line of its own, so the first word of its message tells it from another.
    """
    return (
        finding.kind,
        finding.file,
        finding.line,
        finding.access if finding.stack else finding.message.partition(" ")[0],
    )


def is_like(finding: Finding, kind: Kind) -> bool:
    """An offset that wraps is out of bounds too, if it lands in another tensor."""
    return finding.kind is kind or (kind, finding.kind) == (Kind.OFFSET_OVERFLOW, Kind.OUT_OF_BOUNDS)


def recurring(first: Tried, second: Tried) -> list[Finding]:
    """The findings that a second run confirms."""
    return [finding for finding in first.findings if defect_of(finding) in map(defect_of, second.findings)]


def _with_others(finding: Finding, triggers: list[str]) -> Finding:
    """Each other size is named once."""
    causes = (
        re.sub(r"^(first \w+ at|found at|found with) ", "", trigger).partition("; the ")[0] for trigger in triggers
    )
    shown = [first for first, *_ in group_by_key((re.sub(r" = [\d,]+", "", it), it) for it in causes).values()][1:]
    more = [f"{len(shown) - _MOST_OTHER_TRIGGERS} more"] if shown[_MOST_OTHER_TRIGGERS:] else []
    others = "; ".join([*shown[:_MOST_OTHER_TRIGGERS], *more])
    return replace(finding, message=f"{finding.message}\n{_ALSO}{others}") if others else finding

"""Paired timings, and what may be concluded from them."""

import functools
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

FEWEST_ROUNDS = 20
LOWEST_FLOOR = 0.005
"""A control that happens to be quiet does not show that a smaller difference would come back tomorrow."""
RETARGETED = "times of retargeted IR say nothing of AMD's cards"


class Pace(str, Enum):
    SLOWER = "slower"
    FASTER = "faster"
    UNCHANGED = "unchanged"


@dataclass(frozen=True)
class Ratio:
    """The geometric mean of one side's time over the other's, with its 95% interval."""

    mean: float
    low: float
    high: float

    @classmethod
    def of(cls, times: Sequence[float], baseline: Sequence[float]) -> "Ratio":
        logs = [math.log(time / base) for time, base in zip(times, baseline, strict=True)]
        mean = statistics.fmean(logs)
        margin = _student_t(len(logs) - 1) * statistics.stdev(logs) / math.sqrt(len(logs))
        return cls(math.exp(mean), math.exp(mean - margin), math.exp(mean + margin))

    def __str__(self) -> str:
        return f"{_change(self.mean)} [{_change(self.low)}, {_change(self.high)}]"


def _change(ratio: float) -> str:
    return f"{ratio - 1:+.1%}".replace("-0.0%", "+0.0%")


def _student_t(freedom: int) -> float:
    """Its 97.5th percentile, by Fisher's expansion, which gives three decimals from `FEWEST_ROUNDS` on."""
    z = statistics.NormalDist().inv_cdf(0.975)
    return z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)


@dataclass(frozen=True)
class Rounds:
    """The seconds that one call took in each round."""

    old: tuple[float, ...]
    new: tuple[float, ...]
    control: tuple[float, ...]
    """The old side again, timed as the new one is."""

    @functools.cached_property
    def ratio(self) -> Ratio:
        return Ratio.of(self.new, self.old)

    @functools.cached_property
    def floor(self) -> float:
        """How far from equal the same code could seem to be in this run."""
        control = Ratio.of(self.control, self.old)
        return max(control.high - 1, 1 - control.low, LOWEST_FLOOR)

    @property
    def pace(self) -> Pace:
        if self.ratio.low > 1 + self.floor:
            return Pace.SLOWER
        return Pace.FASTER if self.ratio.high < 1 - self.floor else Pace.UNCHANGED

    @property
    def old_seconds(self) -> float:
        return statistics.geometric_mean(self.old)

    @property
    def new_seconds(self) -> float:
        return statistics.geometric_mean(self.new)


@dataclass(frozen=True)
class TimedCase:
    name: str
    rounds: Rounds
    old_host_seconds: float
    new_host_seconds: float


@dataclass(frozen=True)
class Timing:
    entry: str
    case: TimedCase
    retargeted: bool
    """The code was compiled for another card than the one that it ran on."""


@dataclass(frozen=True)
class Timings:
    card: str
    timed: tuple[Timing, ...]
    """Those that got slower come first."""
    untimed: tuple[tuple[str, str], ...] = ()
    """Each changed entry that got no time, and why."""

    def mean(self, *, retargeted: bool) -> float | None:
        """The geometric mean of the ratios. Native and retargeted times are never averaged together."""
        ratios = [timing.case.rounds.ratio.mean for timing in self.timed if timing.retargeted == retargeted]
        return statistics.geometric_mean(ratios) if ratios else None

    @property
    def summary(self) -> str:
        sentences = []
        for retargeted, where, caveat in ((False, "On", ""), (True, "Retargeted to", f"; {RETARGETED}")):
            if mean := self.mean(retargeted=retargeted):
                paces = [timing.case.rounds.pace for timing in self.timed if timing.retargeted == retargeted]
                counts = ", ".join(f"{paces.count(pace)} {pace.value}" for pace in Pace)
                sentences.append(f"{where} {self.card}: {counts}; geometric mean {_change(mean)}{caveat}.")
        return " ".join(sentences) or "Nothing was timed."

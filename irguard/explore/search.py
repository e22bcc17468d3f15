"""The search itself: the order of the trials, the clock, and shrinking."""

import contextlib
import functools
import itertools
import random
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from irguard import forks
from irguard.authoring.sizes import spelled
from irguard.card.recording import unobserved
from irguard.explore import contents, large, orders
from irguard.explore.sized_entry import SizedEntry
from irguard.explore.sizes import Point, at_random, largest, last_where, limits_of, nearest, tiles_of
from irguard.explore.trial_log import TrialLog
from irguard.explore.trials import Depth, Trial, Tried, Variation
from irguard.model import Finding, Kind

T = TypeVar("T")
Step = Callable[[], None]

_LEAST_SECONDS_FOR_A_TRIAL = 20
_SECOND_ALLOWANCE = 8
"""A trial that may never end runs again with this many times its allowance, before that is a finding."""
_PATIENCE = 3
"""Running out of time is a finding. So until one has, a trial gets this many times its timeout and its allowance."""
_RANDOM_POINTS = 8
_LARGEST_RANDOM_SIZE = 4096
_NOT_SHRUNK = (Kind.UNSUPPORTED, Kind.UNVALIDATED)


class Search:
    def __init__(
        self,
        entry: SizedEntry,
        passed: Sequence[Trial],
        seconds: float,
        seed: int,
        on_trial: Callable[[str], None],
        on_finding: Callable[[Finding], None],
    ) -> None:
        """`passed` are the default cases, after their first step."""
        self.findings: list[Finding] = []
        self.log = TrialLog()
        self._entry = entry
        self._passed = passed
        self._seed = seed
        self._on_trial = on_trial
        self._on_finding = on_finding
        self._trial_timeout = trial_seconds(seconds)
        self._has_timed_out = False
        if entry.sizes:
            large.prepare()
        self._deadline = time.monotonic() + seconds
        self._shrink_deadline = self._deadline + max(2 * seconds, self._trial_timeout)
        self._tried: dict[tuple[tuple[str, int], ...], Tried] = {}
        self._sites: set[object] = set()

    def run(self) -> None:
        """The stages take turns, so that a short search has some of each."""
        stages = {
            "the ends of the ranges": self._range_ends(),
            "indices": self._indices(),
            "data": self._data(),
            "orders": self._orders(),
            "tile sizes": self._sizes(self._around_tiles()),
            "limits": self._sizes(self._around_limits()),
            "random sizes": self._sizes(self._random_points()),
        }
        turns = ["the ends of the ranges"] * 3 + [*stages][1:]
        while stages:
            for title in (title for title in turns if title in stages):
                if time.monotonic() > self._deadline:
                    self.log.unfinished = [*stages]
                    return
                if (step := next(stages[title], None)) is None:
                    del stages[title]
                else:
                    step()

    def _range_ends(self) -> Iterator[Step]:
        sizes = self._entry.sizes
        for name, size in sizes.items():
            yield from self._sizes([{name: size.first}])
            yield from self._sizes(self._largest_point(name, {}))
        smallest = {name: size.first or nearest(size, size.multiple_of) for name, size in sizes.items()}
        yield from self._sizes({name: value} for name, value in smallest.items())
        if len(sizes) > 1:
            yield from self._sizes([smallest])
            yield from self._sizes(self._all_large())
            for name in sizes:
                yield from self._sizes(self._largest_point(name, smallest))

    def _largest_point(self, name: str, others: Point) -> Iterator[Point]:
        size = self._entry.sizes[name]
        find = functools.partial(largest, size, lambda value: self._entry.is_taken({**others, name: value}))
        top = self._ask(f"the largest {name} that the wrapper takes", find, size.last)
        yield {**others, name: top}
        if not others and top < size.last:
            yield {name: top + size.multiple_of}  # for the report, which then says why the search stopped there

    def _all_large(self) -> Iterator[Point]:
        sizes = self._entry.sizes

        def at(value: int) -> Point:
            return {name: nearest(size, value) for name, size in sizes.items()}

        beyond = max(size.last for size in sizes.values()) + 1
        find = functools.partial(last_where, lambda each: self._entry.is_taken(at(each)), 0, beyond, 1)
        if value := self._ask("the largest value of all the sizes together", find, 0):
            yield at(value)

    def _around_tiles(self) -> Iterator[Point]:
        launches = [launch for trial in self._passed for call in trial.tape.calls for launch in call.launches]
        return self._around(tiles_of(launches, self._entry.target))

    def _around(self, limits: Sequence[int]) -> Iterator[Point]:
        for limit, (name, size) in itertools.product(limits, self._entry.sizes.items()):
            yield from ({name: value} for value in size.around(limit) if size.low <= limit <= size.high)

    def _around_limits(self) -> Iterator[Point]:
        for name, size in self._entry.sizes.items():
            sought = f"the {name} at which a tensor outgrows 32 bits"
            for last in self._ask(sought, functools.partial(self._crossings, name), list[int]()):
                yield from ({name: value} for value in (last, last + size.multiple_of))
        yield from self._around(limits_of(self._entry.target))

    def _crossings(self, name: str) -> list[int]:
        """The last values at which every tensor is under 2^31 or 2^32 bytes, or elements."""
        size = self._entry.sizes[name]

        def last_under(limit: int, in_bytes: bool) -> int:
            return largest(size, lambda value: self._entry.largest_tensor({name: value}, in_bytes) < limit)

        lasts = {last_under(limit, in_bytes) for limit in (1 << 31, 1 << 32) for in_bytes in (True, False)}
        return sorted(lasts - {size.first, size.last})

    def _random_points(self) -> Iterator[Point]:
        generator = random.Random(self._seed)
        for number in range(_RANDOM_POINTS if self._entry.sizes else 0):
            yield at_random(self._entry.sizes, generator, _LARGEST_RANDOM_SIZE if number % 4 < 3 else 1 << 62)

    def _indices(self) -> Iterator[Step]:
        for trial in self._passed:
            for variation in contents.index_patterns(trial.case, self._seed):
                yield functools.partial(self._vary, "indices", trial, variation)

    def _data(self) -> Iterator[Step]:
        whole = [(trial, trial.loaded) for trial in self._passed if trial.loaded and not trial.case.sampled]
        for variations in (contents.unneeded_data, contents.extreme_data):
            for trial, loaded in whole:
                self._on_trial(trial.case.name)
                with unobserved():
                    found = list(variations(loaded))
                yield from (functools.partial(self._vary, "data", trial, variation) for variation in found)

    def _orders(self) -> Iterator[Step]:
        for trial in self._passed:
            for variation in orders.start_orders(trial, self._seed):
                yield functools.partial(self._vary, "orders", trial, variation)

    def _vary(self, stage: str, default: Trial, variation: Variation) -> None:
        case, entry = default.case, self._entry
        tried = self._to_its_end(case.name, lambda allowance: Trial(case, entry.waivers, allowance, variation).run(1))
        self.log.add_variation(stage, f"case {case.name} with {variation.title}", variation, tried)
        self._report(tried.findings, f"found with {variation.title}\n{variation.advice}".rstrip())

    def _sizes(self, points: Iterable[Point]) -> Iterator[Step]:
        return (functools.partial(self._try, point) for point in points if not self.log.has(point))

    def _try(self, point: Point) -> None:
        tried = self._at(point)
        if not self.log.has(point):
            self.log.add_sizes(point, tried)
        if new := [finding for finding in tried.findings if _site(finding) not in self._sites]:
            kind = min(new, key=lambda finding: finding.kind is not Kind.OFFSET_OVERFLOW).kind
            smallest, trigger = self._shrink(point, kind) if kind not in _NOT_SHRUNK else (point, "")
            example = ", ".join(f'"{name}": {value:_}' for name, value in smallest.items())
            advice = f"to keep it as a case, add to the suite: examples=[{{{example}}}]"
            cause_first = sorted(self._at(smallest).findings, key=lambda finding: finding.kind is not kind)
            self._report(cause_first, f"{trigger or f'found at {spelled(point)}'}\n{advice}")
            # A larger size mostly shows the same defect at more lines.
            self._sites.update(_site(it) for each in self._tried.values() for it in each.findings if _is_like(it, kind))
            # One failure can hide another, of this trial or of a smaller size that shrinking tried.
            for other, its in list(self._tried.items()):
                if any(_site(finding) not in self._sites for finding in its.findings):
                    self._try(dict(other))

    def _shrink(self, point: Point, kind: Kind) -> tuple[Point, str]:
        """The smallest sizes with a finding of this kind, and a sentence that says so."""

        def fails(candidate: Point) -> bool:
            if time.monotonic() > self._shrink_deadline:
                raise forks.TimedOut
            tried = self._at(candidate)
            if tried.depth is Depth.SKIPPED and all(each.kind is Kind.UNVALIDATED for each in tried.findings):
                raise forks.TimedOut
            if is_failing := any(finding.kind is kind for finding in tried.findings):
                failing.append(candidate)
            else:
                below.append(tried)
            return is_failing

        failing, below = [point], list[Tried]()
        with contextlib.suppress(forks.TimedOut):
            for name in point:
                if rest := {other: value for other, value in failing[-1].items() if other != name}:
                    fails(rest)
            for name, value in failing[-1].items():
                size, others = self._entry.sizes[name], failing[-1]
                if value > size.first and not fails({**others, name: size.first}):
                    last_where(lambda each: not fails({**others, name: each}), size.first, value, size.multiple_of)  # noqa: B023
            if below and below[-1].depth is Depth.PARTLY:
                return failing[-1], f"found at {spelled(failing[-1])}; the size below it was not run to its end"
            verb = "wraps" if kind is Kind.OFFSET_OVERFLOW else "fails"
            return failing[-1], f"first {verb} at {spelled(failing[-1])}"
        return failing[-1], f"found at {spelled(failing[-1])}; the search for a smaller size did not finish"

    def _at(self, point: Point) -> Tried:
        if (key := tuple(point.items())) not in self._tried:
            attempt = functools.partial(self._entry.attempt, point)
            self._tried[key] = self._to_its_end(spelled(point), attempt)
            if self._tried[key].needs_sampling:
                self._tried[key] = self._to_its_end(spelled(point), functools.partial(attempt, sampled=True))
        return self._tried[key]

    def _to_its_end(self, title: str, trial: Callable[[float], Tried]) -> Tried:
        """`trial` takes an allowance. One that is stopped, and may never have ended, has a finding."""
        allowance = self._entry.allowance
        tried = self._in_fork(title, lambda: trial(allowance))
        if tried.open_ended and not tried.findings and _site(tried.open_ended) not in self._sites:
            tried = self._in_fork(title, lambda: trial(_SECOND_ALLOWANCE * allowance))
        if not tried.open_ended or tried.findings:
            return tried
        advice = "make sure that it ends; if it is only long, have the wrapper refuse this, or declare smaller sizes"
        finding = replace(tried.open_ended, message=f"{tried.open_ended.message}\n{advice}")
        return replace(tried, findings=(finding,), needs_sampling=False)

    def _in_fork(self, title: str, trial: Callable[[], Tried]) -> Tried:
        self._on_trial(title)
        timeout = self._trial_timeout
        if not self._has_timed_out:
            timeout = _PATIENCE * (timeout + self._entry.allowance)
        try:
            return forks.run(trial, timeout)
        except forks.TimedOut:
            self._has_timed_out = True
            cause = f"the trial did not end within {timeout:.0f} s"
            advice = "look for a loop in the wrapper or the suite; if it is only slow, give more --seconds"
            return Tried(Depth.SKIPPED, (Finding(Kind.UNVALIDATED, f"{cause}\n{advice}"),), cause)
        except forks.Crashed as error:
            return Tried(Depth.SKIPPED, (Finding(Kind.ERROR, str(error)),), str(error))

    def _ask(self, sought: str, work: Callable[[], T], default: T) -> T:
        """Work that calls the user's code, and so runs in a fork. If that crashes or times out, give `default`."""
        self._on_trial("")
        try:
            return forks.run(work, self._trial_timeout)
        except (forks.TimedOut, forks.Crashed) as error:
            self.log.unanswered.append(f"not found: {sought} ({str(error) or 'looking took too long'})")
            return default

    def _report(self, findings: Sequence[Finding], trigger: str) -> None:
        for finding in findings:
            if _site(finding) not in self._sites:
                self._sites.add(_site(finding))
                self.findings.append(replace(finding, message=f"{finding.message}\n{trigger}"))
                self._on_finding(self.findings[-1])


def trial_seconds(seconds: float) -> float:
    return max(seconds / 2, _LEAST_SECONDS_FOR_A_TRIAL)


def _is_like(finding: Finding, kind: Kind) -> bool:
    """An offset that wraps is out of bounds too, if it lands in another tensor."""
    return finding.kind is kind or (kind, finding.kind) == (Kind.OFFSET_OVERFLOW, Kind.OUT_OF_BOUNDS)


def _site(finding: Finding) -> object:
    """A wrong result has no line of its own, so its tensor tells it from another."""
    return finding.kind, finding.file, finding.line, "" if finding.stack else finding.message.partition(" ")[0]

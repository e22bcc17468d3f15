"""The stages of a search from a suite's cases."""

import functools
import itertools
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from irguard import forks
from irguard.authoring.sizes import spelled
from irguard.card.recording import unobserved
from irguard.explore import contents, large, orders
from irguard.explore.calls.probes import probes_of
from irguard.explore.calls.stages import add_probes
from irguard.explore.case_calls import CaseCall
from irguard.explore.search import Search, Stage, is_like, recurring
from irguard.explore.shrinking import shrink
from irguard.explore.sized_entry import SizedEntry
from irguard.explore.sizes import Point, at_random, largest, last_where, limits_of, nearest, tiles_of
from irguard.explore.trials import Trial, Variation
from irguard.explore.tried import Depth, Tried
from irguard.frontends import session
from irguard.model import Finding, Kind

T = TypeVar("T")

_SECOND_ALLOWANCE = 8
"""A trial that may never end runs again with this many times its allowance, before that is a finding."""
_PATIENCE = 3
"""Running out of time is a finding. So until one has, a trial gets this many times its timeout and its allowance."""
_RANDOM_POINTS = 8
_LARGEST_RANDOM_SIZE = 4096
_POINTS_FOR_EACH_CONFIG = 3
_NOT_SHRUNK = (Kind.UNSUPPORTED, Kind.UNVALIDATED)


class SuiteSearch:
    def __init__(
        self, search: Search, entry: SizedEntry, passed: Sequence[Trial], on_trial: Callable[[str], None]
    ) -> None:
        """`passed` are the default cases, after their first step."""
        self._search, self._log, self._seed = search, search.log, search.settings.seed
        self._entry = entry
        self._passed = passed
        self._on_trial = on_trial
        self._has_timed_out = False
        if entry.sizes:
            large.prepare()
        self._tried: dict[tuple[tuple[str, int], ...], Tried] = {}
        self._sampled: set[tuple[tuple[str, int], ...]] = set()

    def run(self) -> None:
        stages = {
            "the ends of the ranges": self._range_ends(),
            "indices": self._indices(),
            "data": self._data(),
            "orders": self._orders(),
            "tile sizes": self._sizes(self._around_tiles()),
            "limits": self._sizes(self._around_limits()),
            "random sizes": self._sizes(self._random_points()),
            "autotune configs": self._configs(session.current().tuning.most_configs),
        }
        for family, stage in stages.items():
            self._search.add(family, stage)
        for trial in self._passed:
            if not trial.case.sampled:
                self._search.add("calls", self._probes(CaseCall(trial, self._entry)))
        self._search.run()

    def _range_ends(self) -> Stage:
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

    def _indices(self) -> Stage:
        for trial in self._passed:
            for variation in contents.index_patterns(trial.case, self._seed):
                yield self._vary("indices", trial, variation)

    def _data(self) -> Stage:
        whole = [(trial, trial.loaded) for trial in self._passed if trial.loaded and not trial.case.sampled]
        for variations in (contents.unneeded_data, contents.extreme_data):
            for trial, loaded in whole:
                self._on_trial(trial.case.name)
                with unobserved():
                    found = list(variations(loaded))
                yield from (self._vary("data", trial, variation) for variation in found)

    def _orders(self) -> Stage:
        for trial in self._passed:
            if not trial.case.sampled and orders.may_depend_on_order(trial.tape.calls, self._entry.target):
                yield from (self._vary("orders", trial, variation) for variation in orders.start_orders(self._seed))

    def _configs(self, count: int) -> Stage:
        """The entry's own cases have taken each. Here each meets some sizes that are no multiple of its tile."""
        points = [*itertools.islice(self._around_tiles(), 2, None, 3)][:_POINTS_FOR_EACH_CONFIG]
        for point, round in itertools.product(points, range(1, count)):
            title = f"autotune config {round + 1} at {spelled(point)}"

            def attempt(allowance: float, point: Point = point, round: int = round) -> Tried:
                session.current().tuning.stay_in(round)
                return self._entry.attempt(point, allowance)

            yield self._examine("autotune configs", title, attempt, _advice_for(point))

    def _probes(self, call: CaseCall) -> Stage:
        if (seen := self._ask(f"the wrapper of case {call.name}", call.look, None)) is not None:
            add_probes(
                self._search,
                probes_of(seen, lambda sizes: self._search.settings.holds(sizes, self._entry.target)),
                lambda probe: self._in_fork(call.name, functools.partial(call.run, probe, seen)),
                lambda probe: (f"case {call.name} with {probe.title}", ""),
                says_what_to_paste=False,
            )
        yield None

    def _vary(self, family: str, default: Trial, variation: Variation) -> Tried:
        def attempt(allowance: float) -> Tried:
            return Trial(default.case, self._entry.waivers, allowance, variation).run(1)

        return self._examine(family, variation.title, attempt, variation.advice)

    def _examine(self, family: str, title: str, attempt: Callable[[float], Tried], advice: str) -> Tried:
        tried = self._to_its_end(title, attempt)
        self._search.charge(tried)
        self._log.add_variation(family, title.partition(", from")[0], tried)
        self._search.report(self._confirmed(title, tried, attempt), title, f"found with {title}", advice)
        return tried

    def _confirmed(self, title: str, tried: Tried, attempt: Callable[[float], Tried]) -> list[Finding]:
        if all(finding.kind in _NOT_SHRUNK for finding in self._search.new_among(tried.findings)):
            return list(tried.findings)
        return recurring(tried, self._to_its_end(title, attempt))

    def _sizes(self, points: Iterable[Point]) -> Stage:
        return (self._try(point) for point in points if not self._log.has(point))

    def _try(self, point: Point) -> Tried:
        search, tried = self._search, self._at(point)
        if not self._log.has(point):
            self._log.add_sizes(point, tried)
            search.charge(tried)
        if new := search.new_among(tried.findings):
            kind = min(new, key=lambda finding: finding.kind is not Kind.OFFSET_OVERFLOW).kind
            smallest, trigger = point, f"found at {spelled(point)}"
            if kind not in _NOT_SHRUNK:
                smallest, trigger = shrink(search, point, self._entry.sizes, self._at, kind)
            found = self._confirmed(spelled(smallest), self._at(smallest), functools.partial(self._attempt, smallest))
            cause_first = sorted(search.new_among(found), key=lambda finding: finding.kind is not kind)
            search.report(cause_first, spelled(smallest), trigger, _advice_for(smallest))
            # A larger size mostly shows the same defect at more lines.
            search.settle(it for each in self._tried.values() for it in each.findings if is_like(it, kind))
            # One failure can hide another, of this trial or of a smaller size that shrinking tried.
            for other, its in list(self._tried.items()):
                if search.new_among(its.findings):
                    self._try(dict(other))
        return tried

    def _at(self, point: Point) -> Tried:
        if (key := tuple(point.items())) not in self._tried:
            attempt = functools.partial(self._entry.attempt, point)
            self._tried[key] = self._to_its_end(spelled(point), attempt)
            if self._tried[key].needs_sampling:
                self._sampled.add(key)
                self._tried[key] = self._to_its_end(spelled(point), functools.partial(attempt, sampled=True))
        return self._tried[key]

    def _attempt(self, point: Point, allowance: float) -> Tried:
        """Once more, as `_at` ran it in the end."""
        return self._entry.attempt(point, allowance, sampled=tuple(point.items()) in self._sampled)

    def _to_its_end(self, title: str, trial: Callable[[float], Tried]) -> Tried:
        """`trial` takes an allowance. One that is stopped, and may never have ended, has a finding."""
        allowance = self._entry.allowance
        tried = self._in_fork(title, lambda: trial(allowance))
        if tried.open_ended and not tried.findings and self._search.new_among([tried.open_ended]):
            tried = self._in_fork(title, lambda: trial(_SECOND_ALLOWANCE * allowance))
        if not tried.open_ended or tried.findings:
            return tried
        advice = "make sure that it ends; if it is only long, have the wrapper refuse this, or declare smaller sizes"
        finding = replace(tried.open_ended, message=f"{tried.open_ended.message}\n{advice}")
        return replace(tried, findings=(finding,), needs_sampling=False)

    def _in_fork(self, title: str, trial: Callable[[], Tried]) -> Tried:
        self._on_trial(title)
        timeout = self._search.trial_seconds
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
            return forks.run(work, self._search.trial_seconds)
        except (forks.TimedOut, forks.Crashed) as error:
            self._log.remarks.append(f"not found: {sought} ({str(error) or 'looking took too long'})")
            return default


def _advice_for(point: Point) -> str:
    example = ", ".join(f'"{name}": {value:_}' for name, value in point.items())
    return f"to keep it as a case, add to the suite: examples=[{{{example}}}]"

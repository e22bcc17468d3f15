"""Other values for a test's sizes, at which it runs whole."""

import random
from collections.abc import Callable, Iterator

from irguard.authoring.sizes import Size, spelled
from irguard.explore.search import Stage
from irguard.explore.shrinking import shrink
from irguard.explore.sizes import HIGHEST, Point
from irguard.explore.tried import Depth, Tried
from irguard.subjects.tests.search import parameters
from irguard.subjects.tests.search.bases import Base, Forks
from irguard.subjects.tests.search.plans import Culprit, Observation, Plan

_STEPS = (4, 16, 32, 128)
"""A wrapper that refuses the next size may want a multiple of one of these."""
_LARGE = (512, 2048, 8192, 32768)
_LARGEST_THRESHOLD = 1 << 17
_MOST_TILES, _MOST_THRESHOLDS, _MOST_SIZES, _RANDOM_POINTS = 4, 4, 12, 16
_LINES_OF_A_PATH = 6
"""A trial that is the first to reach so many has taken another path, from which the search also starts."""
_CONSTANT = Tried(Depth.INVALID, cause="the test passes at no other value, so the wrapper is taken to be made for one")


class SizeStages:
    def __init__(self, forks: Forks, base: Base, on_new_lines: Callable[[Plan], object]) -> None:
        self._forks, self._search, self._base = forks, forks.search, base
        self._on_new_lines = on_new_lines
        self._tried: dict[frozenset[tuple[str, int]], tuple[Tried, Observation]] = {}
        self._steps: dict[str, int] = {}

    def add(self, delay: float) -> None:
        base, compiled = self._base, " ".join(f"{name}," for name in self._base.seen.tried.programs.values())
        for name, value in [*base.sizes.items()][:_MOST_SIZES]:
            # A size that is a constant of the kernels has them all compiled again for each value.
            self._search.add("sizes", self._of_one(name, value), delay + (value > 1) * compiled.count(f"={value},"))
        self._search.add("sizes", self._flags(), delay + 1)
        self._search.add("sizes", self._together(), delay + 4)

    def examine(self, point: Point) -> Tried:
        tried, trigger = self._at(point)[0], f"found at {spelled(point)}"
        if self._search.new_among(tried.findings) and not all(map(self._can_vary, point)):
            tried = _CONSTANT
        self._search.log.add_sizes(point, tried)
        if new := self._search.new_among(tried.findings):
            ranges = {name: Size(min(1, point[name]), HIGHEST, self._steps.get(name, 1)) for name in point}
            likely = [value for name in point for value in (point[name] - 1, self._base.seen.sizes.get(name, 0))]
            smallest, shrunk = shrink(self._search, point, ranges, lambda it: self._at(it)[0], new[0].kind, likely)
            self._report(smallest, self._at(smallest)[0], shrunk)
        self._report(point, tried, trigger)  # it may show more than the smallest does
        return tried

    def examine_once(self, point: Point) -> Stage:
        self._search.log.add_sizes(point, tried := self._forks.judge(self._base, self._base.at(point))[0])
        self._search.charge(tried)
        self._report(point, tried, f"found at {spelled(point)}")
        yield tried

    def _report(self, point: Point, tried: Tried, trigger: str) -> None:
        plan = self._base.at(point)
        self._search.report(
            tried.findings, plan.name(), trigger, f"{to_keep(plan)}\n{self._forks.rerun_line(plan.name())}"
        )

    def _at(self, point: Point) -> tuple[Tried, Observation]:
        if (key := frozenset(point.items())) not in self._tried:
            base, flags = self._base, parameters.flags_of(self._base.plan.item)
            tried, seen = self._forks.judge(base, base.at(point))
            zeros = [name for name, it in point.items() if not (it or name in flags or parameters.is_a_length(name))]
            is_alike = seen.has_the_inputs_of(base.seen) and not point.keys() & flags
            if is_alike and seen.totals == base.seen.totals and seen.culprit in (None, Culprit.JUDGEMENT):
                tried = Tried(Depth.UNCHANGED, seconds=tried.seconds)
            elif is_alike and tried.findings and any(it > base.seen.sizes[name] for name, it in point.items()):
                tried = Tried(Depth.SKIPPED, cause="a length or an index may now be too large for its tensor")
            elif zeros and tried.findings and not seen.has_empty_input:
                tried = Tried(Depth.INVALID, cause="0 makes no tensor empty, and may mean something else")
            self._tried[key] = tried, seen
            if len(point) == 1 and tried.has_passed:
                base.passing[min(point)].add(point[min(point)])
            lines = sum(self._search.coverage.lines.values())
            self._search.charge(tried)
            is_new_path = sum(self._search.coverage.lines.values()) - lines >= _LINES_OF_A_PATH
            if is_new_path and seen.culprit is None and not seen.has_empty_input:
                self._on_new_lines(base.at(point))
        return self._tried[key]

    def _changes_nothing(self, point: Point) -> bool:
        return self._at(point)[0].depth is Depth.UNCHANGED

    def _can_vary(self, name: str) -> bool:
        """A test that passes at only one value shows a constant of the wrapper's, such as the size of a group."""
        if (value := self._base.sizes.get(name)) is None or self._forks.is_varied(name):
            return True
        others = (each for each in (2 * value, value // 2, 1) if each not in (0, value))
        return bool(self._base.passing[name] - {0}) or any(self._at({name: each})[0].has_passed for each in others)

    def _of_one(self, name: str, value: int) -> Stage:
        for step in dict.fromkeys((1, *(each for each in _STEPS if value % each == 0), value)):
            self._steps[name] = step
            yield (tried := self.examine({name: value + step}))
            # A size may be divided, as by that of a head, before it comes to a wrapper.
            if tried is _CONSTANT or all(self._changes_nothing({name: each}) for each in (value + step, 2 * value)):
                return
            if tried.depth in (Depth.REFUSED, Depth.INVALID) and value > step:  # the test may have the largest size
                yield (tried := self.examine({name: value - step}))
            if tried.depth not in (Depth.REFUSED, Depth.INVALID, Depth.UNCHANGED):
                break
        else:
            yield from (self.examine({name: each}) for each in {1, value // 2} - {0, value})
            return
        too_large, others = HIGHEST, dict[str, int]()
        for each in dict.fromkeys(self._values(name, value, step)):
            if each == value or each >= too_large or frozenset({name: each}.items()) in self._tried:
                continue
            yield self.examine(point := {**others, name: each})
            if self._at(point)[1].culprit is Culprit.SIZE:
                smallest = {
                    other: min(it - {0}) for other, it in self._base.passing.items() if it - {0} and other != name
                }
                smaller = {other: it for other, it in smallest.items() if it < self._base.sizes.get(other, 0)}
                if smaller != others:
                    others = smaller
                    yield self.examine(point := {**others, name: each})
                too_large = each if self._at(point)[1].culprit is Culprit.SIZE else too_large

    def _values(self, name: str, value: int, step: int) -> Iterator[int]:
        """The likeliest to fail first."""
        size, seen = Size(1, HIGHEST, step), self._base.seen
        yield from (1, size.around(2 * value)[-1], 0, 2)
        # The wrapper may take another path beyond one of its constants.
        thresholds = sorted(each for each in seen.constants if value <= each <= _LARGEST_THRESHOLD and each > 16)
        yield from (size.around(limit)[-1] for limit in thresholds[:_MOST_THRESHOLDS])
        yield from (step, 2 * value)
        # Shorter than a state or a window.
        yield from (size.around(other)[0] for other in self._base.sizes.values() if step < other < value)
        for tile in seen.tiles[:_MOST_TILES]:
            yield from size.around(tile)[::-1]
        yield from (3, *size.around(value)[:1], *size.around(value + value // 2)[1:2])
        for limit in sorted({*thresholds[-_MOST_THRESHOLDS:], *(each for each in _LARGE if each > 2 * value)}):
            yield size.around(limit)[-1]

    def _flags(self) -> Stage:
        for name, value in parameters.flags_of(self._base.plan.item).items():
            if self._forks.is_varied(name):  # or the test may never have been written for the other value
                yield self.examine({name: int(not self._base.plan.sizes.get(name, value))})

    def _together(self) -> Stage:
        """Values that have each passed by themselves."""
        generator = random.Random(self._search.settings.seed)
        for _ in range(_RANDOM_POINTS):
            choices = {name: sorted(values) for name, values in self._base.passing.items() if values}
            names = generator.sample(sorted(choices), min(len(choices), generator.choice((2, 2, 3))))
            point = {name: generator.choice(choices[name]) for name in choices if name in names}
            if len(point) > 1 and frozenset(point.items()) not in self._tried:
                yield self.examine(point)


def to_keep(plan: Plan) -> str:
    """What to paste into the test."""
    own = parameters.parameters_of(plan.item)
    values = {name: parameters.resized(value, name, plan.sizes) for name, value in own.items()}
    given = ", ".join(
        f"{name}={value!r}" for name, value in values.items() if value is not own[name] and value != own[name]
    )
    edits = [f"add a parameter set like {plan.item.name}, with {given}"] if given else []
    known = {**parameters.sizes_of(plan.item), **parameters.flags_of(plan.item)}
    edits += (f"set {name} to {value}" for name, value in plan.sizes.items() if name not in known)
    return f"to keep it in the test, {'; '.join(edits)}" if edits else ""

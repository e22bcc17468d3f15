"""An entry at any sizes: whether its wrapper takes them, and what happens then."""

import contextlib
import functools
import math
from collections.abc import Sequence
from dataclasses import replace

import torch

from irguard.authoring.case import Case, Indices
from irguard.authoring.suites import Suite, changed
from irguard.explore import large
from irguard.explore.contents import last_indices
from irguard.explore.sizes import Point
from irguard.explore.trials import Trial, failed_set_up
from irguard.explore.tried import Depth, Tried
from irguard.explore.unreached import possible_wraps
from irguard.model import Target
from irguard.model.coverage import Coverage
from irguard.settings.search import SearchSettings

_WHOLE_ELEMENTS = 1 << 20
_ALLOWANCE = 1.0
"""In the emulator's estimated seconds, for each case of a trial."""


class SizedEntry:
    def __init__(self, suite: Suite, config: str, target: Target, settings: SearchSettings) -> None:
        self.target, self.file = target, suite.function.__code__.co_filename
        self.sizes = suite.sizes_of(config, target.arch)
        self.waivers = settings.waivers
        self._settings = settings
        self._make = functools.partial(suite.cases_at, config, target.arch)
        torch.default_generator.manual_seed(0)
        self.defaults = self._make({})
        self.allowance = _ALLOWANCE

    def cases_at(self, point: Point) -> list[Case]:
        """Those that the sizes change. Each is sampled if it is too large to run whole."""
        torch.default_generator.manual_seed(0)
        with large.skipping_arithmetic():
            cases = changed(self._make(point), self.defaults)
        known = max((case.elements for case in self.defaults if not case.sampled), default=0)
        most = min(max(known, _WHOLE_ELEMENTS), large.MOST_ELEMENTS)
        return [case.but(sampled=case.sampled or case.elements > most) for case in cases]

    def largest_tensor(self, point: Point, in_bytes: bool) -> float:
        try:
            specs = [spec for case in self.cases_at(point) for spec in case.tensors.values()]
        except (Exception, large.TooMuchData):
            return math.inf
        return max((math.prod(spec.shape) * (spec.dtype.itemsize if in_bytes else 1) for spec in specs), default=0)

    def is_taken(self, point: Point) -> bool:
        """Whether its tensors fit the card, and some wrapper gets as far as a launch. Nothing is run."""
        try:
            cases = self.cases_at(point)
        except (Exception, large.TooMuchData):
            return False
        return all(map(self._fits, cases)) and any(map(self._launches, cases))

    def attempt(self, point: Point, allowance: float, *, sampled: bool = False) -> Tried:
        try:
            cases = self.cases_at(point)
        except large.TooMuchData as error:
            return Tried(Depth.SKIPPED, cause=str(error))
        except Exception as error:
            return failed_set_up(error)
        if not all(map(self._fits, cases)):
            limits = f"the card's {self.target.memory_gib} GiB, or largest-tensor-gib"
            return Tried(Depth.SKIPPED, cause=f"the tensors do not fit {limits}")
        tried = []
        # A run that is not whole can leave a wrapper's own workspace in any state, so no whole one may follow it.
        for case in sorted(cases, key=lambda case: case.sampled):
            tried.append(self._run(case.but(sampled=case.sampled or sampled), allowance))
            if tried[-1].needs_sampling:
                break
        return _together(tried)

    def _run(self, case: Case, allowance: float) -> Tried:
        has_indices = any(isinstance(spec, Indices) for spec in case.tensors.values())
        variation = last_indices(case) if case.sampled and has_indices else None
        trial = functools.partial(Trial, case, self.waivers, allowance, variation, has_new_sizes=True)
        tried = (first := trial()).run()
        if not case.sampled:
            return tried
        if tried.depth is Depth.PARTLY and not tried.findings:
            shortened = trial(skips_loops=True).run()
            # A loop that jumps no longer looks like a counted one.
            tried = replace(shortened, open_ended=tried.open_ended if shortened.depth is Depth.PARTLY else None)
        if tried.depth in (Depth.PARTLY, Depth.SKIPPED) and not (tried.findings or tried.open_ended):
            return replace(tried, findings=tuple(possible_wraps(first)))
        return tried

    def _fits(self, case: Case) -> bool:
        sizes = [math.prod(spec.shape) * spec.dtype.itemsize for spec in case.tensors.values()]
        return self._settings.holds(sizes, self.target)

    def _launches(self, case: Case) -> bool:
        trial = Trial(case, ())
        with contextlib.suppress(Exception, large.TooMuchData):
            trial.trace()
        return bool(trial.tape.calls)


def _together(cases: Sequence[Tried]) -> Tried:
    """As deep as the deepest, unless one was stopped, and with all their findings."""
    stopped = [each for each in cases if each.depth is Depth.PARTLY]
    deepest = min(stopped or cases, key=lambda each: list(Depth).index(each.depth), default=Tried(Depth.EMPTY))
    findings = tuple(finding for each in cases for finding in each.findings)
    needs_sampling = not findings and any(each.needs_sampling for each in cases)
    return replace(
        deepest,
        findings=findings,
        needs_sampling=needs_sampling,
        open_ended=next((each.open_ended for each in cases if each.open_ended), None),
        programs={k: v for each in cases for k, v in each.programs.items()},
        seconds=sum(each.seconds for each in cases),
        coverage=Coverage.of(each.coverage for each in cases),
    )

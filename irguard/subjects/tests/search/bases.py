"""A run of the test that passes and is cheap, from which trials start."""

import collections
import functools
import shlex
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import pytest

from irguard import forks
from irguard.explore.calls.pending import PendingCall, SeenCall
from irguard.explore.search import Search, defect_of
from irguard.explore.sizes import Point
from irguard.explore.tried import Depth, Tried
from irguard.model import Finding, Fingerprint, Kind
from irguard.subjects.tests.search import parameters
from irguard.subjects.tests.search.forking import run_in_fork
from irguard.subjects.tests.search.plans import Culprit, Observation, Plan
from irguard.subjects.tests.search.runner import Runner
from irguard.subjects.tests.search.verdicts import TrialVerdict
from irguard.subjects.tests.search.wrapper_calls import CallKey

NO_KERNEL = "it launches no kernel"
_LEAST_ALLOWANCE = 3.0
"""In the emulator's estimated seconds."""
_CHEAP = 0.75
"""Of a base that costs more, smaller sizes are tried once."""
_SHARE_OF_THE_BASE = 4
_MOST_CALLS = 4
_SECONDS_FOR_A_BASE = 300
"""On the clock. It compiles all the test's kernels, and is outside the search's time."""


@dataclass
class Base:
    plan: Plan
    seen: Observation
    passing: dict[str, set[int]] = field(default_factory=lambda: collections.defaultdict(set))
    """For each size, the other values at which the test has passed."""

    @property
    def allowance(self) -> float:
        return max(_LEAST_ALLOWANCE, _SHARE_OF_THE_BASE * self.seen.tried.seconds)

    @property
    def sizes(self) -> dict[str, int]:
        flags = parameters.flags_of(self.plan.item)
        fixed = {*flags, *parameters.totals_in(self.seen.sizes)}
        return {name: value for name, value in self.seen.sizes.items() if name not in fixed}

    def without_known(self, tried: Tried) -> Tried:
        known = set(map(defect_of, self.seen.tried.findings))
        return replace(tried, findings=tuple(it for it in tried.findings if defect_of(it) not in known))

    def at(self, point: Point) -> Plan:
        return replace(self.plan, sizes=parameters.with_totals({**self.plan.sizes, **point}, self.seen.sizes))

    def calls(self) -> Iterator[tuple[int, CallKey, SeenCall]]:
        """The first few that differ, each with its number."""
        seen: list[object] = []
        for number, (key, call) in enumerate(self.seen.calls.items(), 1):
            if (identity := (call.place, call.signature)) not in seen and len(seen) < _MOST_CALLS:
                seen.append(identity)
                yield number, key, call


class Forks:
    """Runs each plan in a fork. This process runs only what has passed in one, so that later forks start warm."""

    def __init__(
        self, search: Search, runner: Runner, budget: float, on_trial: Callable[[], object], command: str
    ) -> None:
        """`budget` is what one of the project's tests may cost, and `command` runs them."""
        self.search, self.device = search, runner.device
        self.last_failure = NO_KERNEL
        """Why the last parameter set gave no base."""
        self.known: dict[str, set[int]] = {}
        """The values that each size and flag has among the parameter sets."""
        self._runner, self._budget, self._on_trial = runner, budget, on_trial
        self._timeout, self._command = search.trial_seconds, command
        self._warm: set[Fingerprint] = set()
        self._loads: collections.Counter[Fingerprint] = collections.Counter()

    def is_varied(self, name: str) -> bool:
        return len(self.known.get(name, ())) > 1

    def run(self, plan: Plan, known: Observation | None, allowance: float) -> Observation:
        self._on_trial()
        timeout = self._timeout if self.search.has_begun else _SECONDS_FOR_A_BASE
        try:
            seen = run_in_fork(plan.item, lambda: self._runner.run(plan, known, allowance), timeout)
        except forks.ForkError as error:
            cause = Finding(Kind.ERROR, str(error).rstrip().rpartition("\n")[2] or "it took too long on the clock")
            seconds = self.search.trial_seconds if isinstance(error, forks.TimedOut) else _CHEAP
            return Observation(Tried(Depth.SKIPPED, seconds=seconds), Culprit.IRGUARD, cause)
        cold = seen.tried.programs.keys() - self._warm
        self._loads.update(cold)
        if seen.culprit is None and plan.stop is None and any(self._loads[program] > 2 for program in cold):
            self.warm_up(plan, seen, allowance)
        return seen

    def warm_up(self, plan: Plan, seen: Observation, allowance: float) -> None:
        if self.search.seconds_left > 0 and not any(finding.fatal for finding in seen.tried.findings):
            self._warm.update(seen.tried.programs)
            start = time.monotonic()
            self._runner.run(plan, None, allowance)
            self._timeout = max(self._timeout, _SHARE_OF_THE_BASE * (time.monotonic() - start))

    def judge(self, base: Base, plan: Plan) -> tuple[Tried, Observation]:
        run = functools.partial(self.run, known=base.seen, allowance=base.allowance)
        verdict = TrialVerdict(plan, base.seen, run, self.search)
        return base.without_known(verdict.tried()), verdict.seen

    def at_call(self, base: Base, plan: Plan, key: CallKey, work: Callable[[PendingCall], Any]) -> Observation:
        return self.run(replace(plan, stop=(key, work)), base.seen, base.allowance)

    def answer_of(self, seen: Observation) -> Tried:
        """Of a trial that was to stop at a call."""
        tried = seen.answer or Tried(Depth.SKIPPED, cause=seen.error.headline if seen.error else "the call is not made")
        seconds = max(tried.seconds, seen.tried.seconds)
        return replace(tried, programs=seen.tried.programs, coverage=seen.tried.coverage, seconds=seconds)

    def base_at(self, plan: Plan) -> Base | None:
        return self._passing(plan, _SHARE_OF_THE_BASE * _LEAST_ALLOWANCE)[0]

    def base_for(self, item: pytest.Item, sizes: Point | None = None) -> Base | None:
        """At `sizes` if those pass. Otherwise at the test's own, or at smaller ones if those cost too much."""
        if sizes is not None and (base := self._passing(Plan(item, sizes), self._budget)[0]):
            return base
        own = parameters.sizes_of(item)
        ladder = parameters.reductions(own)
        rung = sum(parameters.volume(each) <= parameters.USUAL_VOLUME for each in ladder[1:])
        tried: list[Point] = []
        costly, is_too_large = None, False
        while 0 <= rung < len(ladder) and ladder[rung] not in tried:
            tried.append(ladder[rung])
            changed = {name: value for name, value in ladder[rung].items() if value != own[name]}
            base, seen = self._passing(Plan(item, parameters.with_totals(changed, own)), _LEAST_ALLOWANCE)
            if seen.culprit is Culprit.IRGUARD:  # it would be as slow, or as unsupported, at other sizes
                return costly
            if base is not None and (costly or base.seen.tried.seconds < _CHEAP):
                return base
            if base is None and seen.culprit is not Culprit.SIZE:
                # Smaller sizes may be invalid, or launch nothing.
                rung = rung + 1 if seen.culprit else max(rung + 1, len(ladder) - 1)
                continue
            costly, is_too_large = base or costly, True
            if in_body := seen.sizes.keys() - own.keys() - parameters.flags_of(item).keys():
                own |= {name: value for name, value in seen.sizes.items() if name in in_body}
                ladder = parameters.reductions(own)
                rung = sum(parameters.volume(each) < parameters.volume(seen.sizes) for each in ladder)
            rung -= 1
        if costly is None and is_too_large and not self.search.has_begun:
            return self._passing(Plan(item), self._budget)[0]  # as the test itself runs, whatever that costs
        return costly

    def rerun_line(self, trial: str) -> str:
        return f"rerun: {self._command} --irguard-trial={shlex.quote(trial)}"

    def _passing(self, plan: Plan, allowance: float) -> tuple[Base | None, Observation]:
        seen = self.run(plan, None, allowance)
        self.last_failure = seen.error.headline if seen.error else NO_KERNEL
        if seen.culprit is not None or seen.tried.depth is Depth.EMPTY:
            self.search.charge(replace(seen.tried, coverage=Tried(Depth.EMPTY).coverage))
            return None, seen
        return Base(plan, seen), seen

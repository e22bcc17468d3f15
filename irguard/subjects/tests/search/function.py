"""The search from one test function, whose parameter sets share its time."""

import functools
import itertools
import os
import shlex
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import _pytest
import pluggy
import pytest
import torch

from irguard import forks, frontends
from irguard.authoring.sizes import spelled
from irguard.devices.emulator import Emulator
from irguard.explore import large
from irguard.explore.calls.pending import SeenCall
from irguard.explore.calls.probes import Probe, probes_of
from irguard.explore.calls.stages import add_probes
from irguard.explore.search import Search, Stage, recurring
from irguard.explore.sizes import Point
from irguard.explore.tried import Depth, Tried
from irguard.isolation import blame
from irguard.model import Finding, Frame, Kind
from irguard.model.coverage import Coverage
from irguard.model.grouping import group_by_key
from irguard.model.results import Searched
from irguard.settings.search import SearchSettings
from irguard.settings.waivers import Waiver, sift
from irguard.subjects.tests.own_code import is_test_code
from irguard.subjects.tests.search import parameters
from irguard.subjects.tests.search.bases import NO_KERNEL, Base, Forks
from irguard.subjects.tests.search.forking import run_in_fork
from irguard.subjects.tests.search.instrumenting import instrument
from irguard.subjects.tests.search.plans import SEPARATOR, Plan
from irguard.subjects.tests.search.runner import Runner
from irguard.subjects.tests.search.scale_stages import ScaleStage, depth_of, with_wide_others
from irguard.subjects.tests.search.size_stages import SizeStages, to_keep
from irguard.subjects.tests.search.variations import Variations
from irguard.subjects.tests.search.wrapper_calls import CallKey

_MOST_FIRST_SETS = 8
"""That are tried for the first base."""
_MOST_BASES, _MOST_BASES_WITHOUT_NEW_OPTIONS = 12, 3
_DELAY_WITHOUT_NEW_LINES = 2.0


@dataclass(frozen=True)
class TrialName:
    test: str
    sizes: Point
    variation: str

    @classmethod
    def parse(cls, text: str) -> "TrialName":
        test, sizes, variation = text.rsplit(SEPARATOR, 2)
        pairs = (each.rpartition("=") for each in sizes.split(",") if each)
        return cls(test, {name: int(value) for name, _, value in pairs}, variation)


@dataclass(frozen=True)
class SearchResult:
    searched: Searched
    place: Frame
    """Of the test function."""
    findings: tuple[Finding, ...] = ()
    waived: frozenset[Waiver] = frozenset()
    coverage: Coverage = field(default_factory=Coverage)

    def with_failure_to_start(self, settings: SearchSettings) -> list[Finding]:
        """The findings, for a test that passes and launches a kernel."""
        if self.searched.has_started:
            return list(self.findings)
        message = f"this test could not be searched: {self.searched.headline}"
        return sift([Finding(Kind.UNVALIDATED, message, *self.place, trial="none")], settings.waivers)[0]


@dataclass(frozen=True)
class FunctionSearch:
    items: Sequence[pytest.Item]
    device: Emulator
    root: Path
    settings: SearchSettings
    option_for_time: str
    options: Sequence[str] = ()
    """Those that a rerun needs, beside the architecture and the seed."""
    on_trial: Callable[[], object] = lambda: None
    only: TrialName | None = None

    def run(self) -> SearchResult:
        """In a fork, so that it leaves no trace in pytest or in the project's state."""
        large.prepare()
        try:
            return run_in_fork(self.items[0], self._in_fork)
        except forks.ForkError as error:
            return SearchResult(Searched(str(error).rstrip(), has_started=False), self._place)

    @property
    def _place(self) -> Frame:
        return Frame(str(self.items[0].path), (self.items[0].location[1] or 0) + 1)

    def _in_fork(self) -> SearchResult:
        torch.set_num_threads(1)  # its threads do not survive a fork
        folders = (_pytest.__path__[0], pluggy.__path__[0], *(each.folder() for each in frontends.in_use()))
        blame.libraries += tuple(os.path.join(folder, "") for folder in folders)
        classify = functools.cache(functools.partial(is_test_code, root=self.root, test_file=str(self.items[0].path)))
        instrument(self.items[0].function, classify)  # type: ignore[attr-defined]
        search, budget = Search(self.settings), self.device.options.budget
        assert budget is not None
        seed = [f"--irguard-seed={self.settings.seed}"] if self.settings.seed else []
        command = shlex.join(["pytest", "--irguard-emulate", self.device.target.arch, *self.options, *seed])
        trials = Forks(search, Runner(self.device, self.settings.seed, classify), budget, self.on_trial, command)
        if not _Stages(trials, self.items).start(self.only):
            return SearchResult(Searched(trials.last_failure, has_started=False), self._place)
        search.run()
        if (cause := search.log.lack_of_verdicts) and not search.findings:
            return SearchResult(Searched(f"no trial could be judged: {cause}", has_started=False), self._place)
        lines = [*search.coverage.lines.values()]
        headline = f"{search.log.counts()}; {sum(lines)} of {len(lines)} kernel lines reached"
        if search.log.unfinished:
            headline += "; the time ran out"
        searched = Searched(
            headline, tuple(search.log.lines(self.option_for_time)), unfinished=tuple(search.log.unfinished)
        )
        return SearchResult(searched, self._place, tuple(search.findings), frozenset(search.waived), search.coverage)


class _Stages:
    def __init__(self, trials: Forks, items: Sequence[pytest.Item]) -> None:
        self._forks, self._search = trials, trials.search
        self._sets = parameters.by_new_options(items)
        self._items = items
        self._bases: list[Base] = []
        values = (pair for item in items for pair in {**parameters.sizes_of(item), **parameters.flags_of(item)}.items())
        trials.known = {name: set(each) for name, each in group_by_key(values).items()}

    def start(self, only: TrialName | None) -> bool:
        """False if no parameter set passes."""
        if only is not None:
            return self._start_one(only)
        deadline, without_kernels = time.monotonic() + self._search.settings.seconds, 0
        for item, is_new in itertools.islice(self._sets, _MOST_FIRST_SETS):
            if without_kernels and not is_new:
                break
            if (base := self._forks.base_for(item)) is not None:
                self._add(self._widened(base))
                self._search.add("parameter sets", self._other_sets())
                return True
            without_kernels += self._forks.last_failure == NO_KERNEL
            if time.monotonic() > deadline:
                break
        return False

    def _start_one(self, only: TrialName) -> bool:
        if (base := self._forks.base_for(self._items[0], only.sizes if only.variation else None)) is None:
            return False
        if unknown := only.sizes.keys() - base.seen.sizes.keys():
            self._forks.last_failure = f"the test has no size `{min(unknown)}`"
            return False
        self._forks.warm_up(base.plan, base.seen, base.allowance)  # a wrapper may keep what its first call made
        if not only.variation:
            # The trial may be the very run that serves as the base.
            base = Base(Plan(base.plan.item), replace(base.seen, tried=replace(base.seen.tried, findings=())))
            self._search.add("sizes", SizeStages(self._forks, base, lambda plan: None).examine_once(only.sizes))
            return True
        Variations(self._forks, base, only.variation).add(0)
        for number, key, _ in base.calls():
            if only.variation.startswith(prefix := f"call{number}:scale:"):
                name, _, size = only.variation.removeprefix(prefix).rpartition("=")
                self._search.add("scale", ScaleStage(self._forks, base, number, key, name).run(int(size)))
        self._add_probes(base, 0, only.variation)
        return True

    def _widened(self, base: Base) -> Base:
        """A size of 1 hides every mistake in its stride."""
        self._note(base)
        ones = {name: 2 for name, value in base.sizes.items() if value == 1 and not parameters.is_a_length(name)}
        wider = self._forks.base_at(base.at(ones)) if ones else None
        return base if wider is None or wider.seen.tried.findings or wider.seen.has_the_inputs_of(base.seen) else wider

    def _note(self, base: Base) -> None:
        """What a run at the test's own sizes finds, the test has found without a search."""
        plan, findings = base.plan, base.seen.tried.findings
        if plan.sizes and self._search.new_among(findings):
            findings = tuple(recurring(base.seen.tried, self._forks.run(plan, None, base.allowance).tried))
            advice = f"{to_keep(plan)}\n{self._forks.rerun_line(plan.name())}"
            self._search.report(findings, plan.name(), f"found at {spelled(plan.sizes)}", advice)
        self._search.settle(findings)

    def _other_sets(self) -> Stage:
        for item, is_new in self._sets:
            if len(self._bases) >= (_MOST_BASES if is_new else _MOST_BASES_WITHOUT_NEW_OPTIONS):
                return
            if (base := self._forks.base_for(item)) is not None:
                self._search.log.add_variation("parameter sets", item.name, base.seen.tried)
                self._add(self._widened(base))
            else:
                self._search.log.add_variation(
                    "parameter sets", item.name, Tried(Depth.SKIPPED, cause=self._forks.last_failure)
                )
            yield None

    def _from_new_path(self, plan: Plan) -> None:
        if len(self._bases) < _MOST_BASES and (base := self._forks.base_at(plan)):
            self._add(base, has_new_lines=True)

    def _add(self, base: Base, has_new_lines: bool = False) -> None:
        delay = 0 if self._search.charge(base.seen.tried) or has_new_lines else _DELAY_WITHOUT_NEW_LINES
        self._bases.append(base)
        self._forks.warm_up(base.plan, base.seen, base.allowance)
        SizeStages(self._forks, base, self._from_new_path).add(delay)
        self._add_probes(base, delay)
        for number, key, call in base.calls():
            for name, value in base.sizes.items():
                for each in filter(None, (base, with_wide_others(base, name, self._forks.known))):
                    stage = ScaleStage(self._forks, each, number, key, name)
                    self._search.add("scale", stage.run(), 4 * delay + depth_of(value, call))
        Variations(self._forks, base).add(delay)

    def _add_probes(self, base: Base, delay: float, only: str | None = None) -> None:
        device, settings = self._forks.device, self._search.settings
        for number, key, seen in base.calls():

            def run(probe: Probe, key: CallKey = key, seen: SeenCall = seen) -> Tried:
                work = functools.partial(probe.run, seen=seen, device=device)
                return base.without_known(self._forks.answer_of(self._forks.at_call(base, base.plan, key, work)))

            def name_of(probe: Probe, number: int = number) -> tuple[str, str]:
                trial = base.plan.name(f"call{number}:{probe.name}")
                return trial, "\n".join(filter(None, (to_keep(base.plan), self._forks.rerun_line(trial))))

            probes = [*probes_of(seen, lambda sizes: settings.holds(sizes, device.target))]
            if only is not None:
                probes = [it for whole in probes for it in (whole, *whole.parts) if only == f"call{number}:{it.name}"]
            add_probes(self._search, probes, run, name_of, delay)

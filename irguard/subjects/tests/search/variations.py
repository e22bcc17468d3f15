"""Trials that run the whole test at a base's sizes, with other data, configs, orders or defaults."""

import math
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import torch

from irguard.explore import orders
from irguard.explore.search import Stage
from irguard.explore.tried import Depth, Tried
from irguard.subjects.tests.search import draws
from irguard.subjects.tests.search.bases import Base, Forks
from irguard.subjects.tests.search.draws import Redraw
from irguard.subjects.tests.search.plans import Plan
from irguard.subjects.tests.search.size_stages import to_keep

_MOST_DRAWS = 12
_LEAST_TILE = 8
_NO_TILE = re.compile(r"seed|index|idx|(^|_)(id|dim|axis)$", re.I)
_FINITE_PROBES = (1e4, -1e4)


@dataclass(frozen=True)
class _Varied:
    family: str
    name: str
    title: str
    plan: Plan
    advice: str


class Variations:
    def __init__(self, forks: Forks, base: Base, only: str | None = None) -> None:
        """With `only`, just the trial of that name is reported."""
        self._forks, self._search, self._base, self._only = forks, forks.search, base, only

    def add(self, delay: float) -> None:
        self._search.add("unread data", self._unread(), delay)
        self._search.add("defaults", self._defaults(), delay)
        for family, each in (("data", self._data()), ("autotune configs", self._configs()), ("orders", self._orders())):
            wanted = (varied for varied in each if self._only in (None, varied.name))
            self._search.add(family, (self._report(varied, self._attempt(varied)) for varied in wanted), delay)

    def _attempt(self, varied: _Varied) -> Tried:
        tried = self._forks.judge(self._base, varied.plan)[0]
        self._search.charge(tried)
        return tried

    def _report(self, varied: _Varied, tried: Tried) -> Tried:
        if self._only not in (None, varied.name):
            return tried
        self._search.log.add_variation(varied.family, varied.title, tried)
        trial = varied.plan.name(varied.name)
        advice = "\n".join(filter(None, (varied.advice, to_keep(varied.plan), self._forks.rerun_line(trial))))
        self._search.report(tried.findings, trial, f"found with {varied.title}", advice)
        return tried

    def _configs(self) -> Iterator[_Varied]:
        for round in range(1, self._base.seen.configs):
            plan, advice = (
                replace(self._base.plan, round=round),
                "--irguard-autotune all runs each test with every config",
            )
            yield _Varied("autotune configs", f"config{round + 1}", f"autotune config {round + 1}", plan, advice)

    def _orders(self) -> Iterator[_Varied]:
        for each in orders.start_orders(self._search.settings.seed) if self._base.seen.may_depend_on_order else ():
            plan = replace(self._base.plan, start_order=each.start_order)
            yield _Varied("orders", f"order{each.start_order}", each.title, plan, each.advice)

    def _data(self) -> Iterator[_Varied]:
        return map(self._redrawn, draws.redraws(self._base.seen.draws[:_MOST_DRAWS]))

    def _redrawn(self, redraw: Redraw) -> _Varied:
        draw = self._base.seen.draws[redraw.position]
        place = f"{os.path.basename(draw.place.file)}:{draw.place.line}"
        title = f"`{redraw.code}`, where x is the {' x '.join(map(str, draw.shape))} tensor drawn at {place}"
        plan = replace(self._base.plan, redraw=redraw)
        return _Varied(
            "data",
            f"draw{redraw.position + 1}-{redraw.name}",
            title,
            plan,
            "to keep it in the test, do that to the tensor just after it is drawn",
        )

    def _unread(self) -> Stage:
        """A zero gradient says where to look. A maximum has one too, so large values there must change nothing."""
        base = self._base
        if any(call.has_backward for call in base.seen.calls.values()) or "unread" not in (self._only or "unread"):
            return
        seen = self._forks.run(replace(base.plan, finds_unread=True), base.seen, base.allowance)
        self._search.charge(seen.tried)
        if seen.error is not None:
            unknown = Tried(Depth.SKIPPED, cause=f"autograd cannot follow the reference: {seen.error.headline}")
            self._search.log.add_variation("data", "NaN where the reference does not look", unknown)
            return
        for position, unread in seen.unread.items():
            if not unread.any():
                continue
            yield None
            where = torch.as_tensor(unread)
            varied = self._redrawn(draws.filling(position, where, math.nan))
            tried = self._attempt(varied)
            others = (replace(base.plan, redraw=draws.filling(position, where, it)) for it in _FINITE_PROBES)
            runs = (self._forks.run(plan, base.seen, base.allowance) for plan in others)
            if not tried.findings or all(each.culprit is None and each.usual == base.seen.usual for each in runs):
                self._report(
                    replace(varied, advice=f"a weight of 0 does not cancel a NaN: mask the load\n{varied.advice}"),
                    tried,
                )

    def _defaults(self) -> Stage:
        for number, (site, _), call in self._base.calls():
            for name, usual in call.defaults.items():
                if usual < _LEAST_TILE or _NO_TILE.search(name):
                    continue

                def varied(value: int, name: str = name, number: int = number) -> _Varied:
                    plan = replace(self._base.plan, keyword=(site, name, value))  # noqa: B023
                    advice = f"to keep it in the test, pass {name}={value} to `{call.name}`"  # noqa: B023
                    return _Varied("defaults", f"call{number}:{name}={value}", f"{name}={value}", plan, advice)

                values = (usual // 2, 2 * usual, usual * 3 // 4, usual * 3 // 8, usual * 3 // 2, usual // 4, 1)
                yield from self._around_default(usual, {value: varied(value) for value in values})

    def _around_default(self, usual: int, trials: dict[int, _Varied]) -> Stage:
        """A failure counts only between two values that pass. Otherwise the number may be part of the meaning."""
        passing, failing = {usual}, {}
        for value, varied in trials.items():
            if self._only not in (None, varied.name):
                continue
            if (tried := self._attempt(varied)).findings:
                failing[value] = tried
            else:
                self._report(varied, tried)
                passing.update([value] if tried.has_passed else [])
            for between in sorted(each for each in failing if self._only or min(passing) < each < max(passing)):
                self._report(trials[between], failing.pop(between))
            yield None
        if failing:
            titles = ", ".join(trials[value].title for value in sorted(failing))
            self._search.log.remarks.append(f"defaults, taken to change what the wrapper computes: {titles}")

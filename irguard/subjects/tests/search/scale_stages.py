"""Grows each size of a test until a wrapper's tensors fill the card. Only the wrapper runs then, and only sampled."""

from dataclasses import replace
from pathlib import Path

from irguard.authoring.sizes import spelled
from irguard.devices.options import TooLarge
from irguard.explore import large
from irguard.explore.calls.growth import DoesNotGrow, Growth
from irguard.explore.calls.pending import PendingCall, Signature
from irguard.explore.calls.probes import after_exception
from irguard.explore.refusals import is_compiler_crash
from irguard.explore.search import OF_SCALE, Stage, defect_of, recurring
from irguard.explore.shrinking import shrink
from irguard.explore.sizes import Point, largest
from irguard.explore.tried import Depth, Tried
from irguard.model import Finding, Kind
from irguard.settings import sites
from irguard.subjects.tests.search.bases import Base, Forks
from irguard.subjects.tests.search.wrapper_calls import CallKey

_GRID_LIMITS = (1 << 16) - 1, (1 << 31) - 1


class ScaleStage:
    def __init__(self, forks: Forks, base: Base, number: int, key: CallKey, name: str) -> None:
        self._forks, self._search, self._base = forks, forks.search, base
        self._number, self._key, self._name = number, key, name
        self._tried: dict[int, Tried] = {}
        self._growth: Growth

    def run(self, only: int | None = None) -> Stage:
        try:
            self._growth = growth = Growth(self._samples())
        except DoesNotGrow as error:
            self._search.log.add_variation("scale", f"`{self._name}`", Tried(Depth.SKIPPED, cause=str(error)))
            return
        target, settings = self._forks.device.target, self._search.settings
        top = largest(
            growth.range, lambda it: settings.holds(growth.tensor_bytes(it), target) and growth.is_representable(it)
        )
        crossing = min(growth.crossings(1 << 31, in_bytes=False))
        for size in dict.fromkeys((min(2 * crossing, top), top) if only is None else (only,)):
            yield None
            if self._examine(size).depth in (Depth.REFUSED, Depth.SKIPPED):
                if size > crossing and only is None:
                    self._examine(crossing)
                return

    def _samples(self) -> dict[int, Signature]:
        base, value = self._base, self._base.sizes[self._name]
        samples = {value: base.seen.calls[self._key].signature}
        for size in (2 * value, 4 * value):
            seen = self._forks.at_call(base, base.at({self._name: size}), self._key, lambda call: call.signature)
            self._search.charge(seen.tried)
            if seen.answer is None:
                raise DoesNotGrow(f"the test does not come to the call at {spelled({self._name: size})}")
            if seen.answer == samples[value]:
                raise DoesNotGrow("no tensor grows with it")
            samples[size] = seen.answer
        return samples

    def _examine(self, size: int) -> Tried:
        search, point = self._search, {self._name: size}
        search.log.add_variation("scale", spelled(point), tried := self._at(point))
        limits = ((limit, in_bytes) for limit in (1 << 31, 1 << 32) for in_bytes in (False, True))
        lasts = {*_GRID_LIMITS, *(last for each in limits for last in self._growth.crossings(*each))}
        likely = lasts | {last + self._growth.range.multiple_of for last in lasts}
        while new := search.new_among(tried.findings):
            first = new[0]

            def at(point: Point, first: Finding = first) -> Tried:
                its = self._at(point)
                return replace(its, findings=tuple(it for it in its.findings if _code_of(it) == _code_of(first)))

            smallest, trigger = shrink(search, point, {self._name: self._growth.range}, at, first.kind, likely)
            trial = self._base.plan.name(f"call{self._number}:scale:{self._name}={smallest[self._name]}")
            fix = "split the grid" if first.kind is Kind.ILLEGAL_LAUNCH else "compute it in 64 bits"
            advice = f"{fix}, refuse this size with an assert, or set largest-tensor-gib in [tool.irguard.explore]"
            found = recurring(at(smallest), self._run(smallest[self._name]) if search.can_shrink else tried)
            alike = at(point).findings
            if found and (
                lines := sorted({it.line or 0 for it in alike if it.file == found[0].file} - {found[0].line})
            ):
                advice = f"at {spelled(point)}, so does line {', '.join(map(str, lines))}\n{advice}"
            search.report(found[:1], trial, trigger, f"{advice}\n{self._forks.rerun_line(trial)}")
            search.settle(alike)
        return tried

    def _at(self, point: Point) -> Tried:
        if (size := point[self._name]) not in self._tried:
            self._tried[size] = self._run(size)
            self._search.charge(self._tried[size])
        return self._tried[size]

    def _run(self, size: int) -> Tried:
        device = self._forks.device

        def grow(call: PendingCall) -> Tried:
            device.log.take_findings()
            try:
                self._growth.run(call, size, device)
                tried = Tried(Depth.PARTLY if device.log.cut_short else Depth.SHORTENED)
            except (TooLarge, large.TooMuchData) as stop:
                tried = Tried(Depth.PARTLY if device.log.launches else Depth.SKIPPED, cause=str(stop))
            except Exception as error:
                tried = after_exception(error)
                if tried.findings and not is_compiler_crash(error):
                    tried = Tried(Depth.SKIPPED, cause=tried.findings[0].headline)
            # The large tensors hold zeros, so any other finding may come from data that no caller would pass.
            found = (finding for finding in device.log.take_findings() if finding.kind in OF_SCALE)
            return replace(tried, findings=(*found, *tried.findings))

        seen = self._forks.at_call(self._base, self._base.plan, self._key, grow)
        return self._forks.answer_of(seen)


def _code_of(finding: Finding) -> object:
    """One kernel's offsets mostly wrap for one reason."""
    return (finding.kind, sites.site_of(finding, Path("/"))) if finding.stack else defect_of(finding)

"""Grows each size of a test until a wrapper's tensors fill the card. Only the wrapper runs then, and only sampled."""

import functools
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from irguard.authoring.sizes import spelled
from irguard.devices.options import TooLarge
from irguard.explore import large
from irguard.explore.calls.comparing import after_exception
from irguard.explore.calls.growth import DoesNotFit, DoesNotGrow, Growth
from irguard.explore.calls.pending import PendingCall, SeenCall, Signature
from irguard.explore.calls.probes import TOO_LARGE
from irguard.explore.refusals import is_compiler_crash
from irguard.explore.search import OF_SCALE, Stage, recurring
from irguard.explore.shrinking import shrink
from irguard.explore.sizes import Point, largest, nearest
from irguard.explore.tried import Depth, Tried
from irguard.model import Finding, Kind
from irguard.model.grouping import group_by_key
from irguard.settings import sites
from irguard.subjects.tests.search.bases import Base, Forks
from irguard.subjects.tests.search.size_stages import to_keep
from irguard.subjects.tests.search.wrapper_calls import CallKey

_WIDE, _SHORT = range(256, 1024), 32
_DEEPEST = 6
_MOST_LOWERINGS = 3
_MOST_HALVINGS = 8
_BITS_OF_A_GRID = (16, 22, 23, 24, 25, 26, 31)
"""Along y and z; along x, which counts threads in 32 bits; and as an argument."""


def depth_of(size: int, call: SeenCall) -> float:
    """The outermost axis that it seems to be, or to be a factor of. Counts of tokens and rows grow the most."""
    axes = [pair for tensor in call.signature.tensors.values() for pair in enumerate(tensor.shape)]
    depths = (axis + (0 if length == size else 2) for axis, length in axes if size and length % size == 0)
    return min(depths, default=_DEEPEST)


def with_wide_others(base: Base, name: str, known: Mapping[str, set[int]]) -> Base | None:
    """With the other sizes as long as the parameter sets have them.

    That may choose another kernel, and lets an offset wrap before the grid gets too tall.
    """
    longest = {other: max(known.get(other, {0})) for other in base.sizes if other != name}
    wide = {other: min(it, _WIDE.stop) for other, it in longest.items() if it >= _WIDE.start}
    if all(it <= base.sizes[other] for other, it in wide.items()):
        return None
    return Base(base.at({**wide, name: min(base.sizes[name], _SHORT)}), base.seen)


class ScaleStage:
    def __init__(self, forks: Forks, base: Base, number: int, key: CallKey, name: str) -> None:
        self._forks, self._search, self._base = forks, forks.search, base
        self._number, self._key, self._name = number, key, name
        self._tried: dict[int, Tried] = {}
        self._growth: Growth
        self._top = 0
        self._is_rerun = False

    def run(self, only: int | None = None) -> Stage:
        self._is_rerun = only is not None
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
        self._top = top
        if only is not None:
            self._examine(only)
            return
        for size in (2 * crossing, top):
            yield None
            tried = self._within_limits(size)
            if tried is not None and tried.depth is Depth.REFUSED and not tried.findings:
                break
        else:
            return
        # A refusal costs little, and the largest size that a wrapper takes is the likeliest to wrap.
        for size in (crossing, *((crossing >> halvings) - 1 for halvings in range(1, _MOST_HALVINGS + 1))):
            yield None
            if (tried := self._within_limits(size)) is None or tried.depth is not Depth.REFUSED:
                return

    def _within_limits(self, size: int) -> Tried | None:
        """None if that is no new size. The wrapper's own tensors may outgrow its arguments, and lower the top."""
        for _ in range(_MOST_LOWERINGS):
            size = nearest(self._growth.range, min(size, self._top))
            if size in self._tried:
                break
            if self._at({self._name: size}) is not TOO_LARGE:
                return self._examine(size)
        return None

    def _samples(self) -> dict[int, Signature]:
        base, samples = self._base, dict[int, Signature]()
        value = base.plan.sizes.get(self._name, base.sizes[self._name])
        for size in (value, 2 * value, 4 * value):
            seen = self._forks.at_call(base, base.at({self._name: size}), self._key, lambda call: call.signature)
            self._search.charge(seen.tried)
            if seen.answer is None:
                raise DoesNotGrow(f"the test does not come to the call at {spelled({self._name: size})}")
            if seen.answer == samples.get(value):
                raise DoesNotGrow("no tensor grows with it")
            samples[size] = seen.answer
        return samples

    def _examine(self, size: int) -> Tried:
        self._search.log.add_variation("scale", spelled({self._name: size}), tried := self._at({self._name: size}))
        self._search.afterwards(functools.partial(self._report, size, tried))
        return tried

    def _report(self, size: int, tried: Tried) -> None:
        search, point = self._search, {self._name: size}
        for (kind, _), alike in group_by_key((_code_of(finding), finding) for finding in tried.findings).items():
            if len(search.new_among(alike)) < len(alike):
                continue

            def at(point: Point, code: object = _code_of(alike[0])) -> Tried:
                its = self._at(point)
                return replace(its, findings=tuple(it for it in its.findings if _code_of(it) == code))

            smallest: Point = point
            trigger = f"found at {spelled(point)}"
            if not self._is_rerun:
                smallest, trigger = shrink(search, point, {self._name: self._growth.range}, at, kind, self._likely())
            found = recurring(at(smallest), self._run(size) if smallest == point else tried)[:1]
            trial = self._base.plan.name(f"call{self._number}:scale:{self._name}={smallest[self._name]}")
            paste = to_keep(self._base.at(smallest)).replace("in the test", "in a test for a GPU")
            advice = ["if you never need this size, assert that, or set largest-tensor-gib in [tool.irguard.explore]"]
            if lines := sorted({it.line for it in alike if it.line} - {it.line for it in found}):
                advice.insert(0, f"at {spelled(point)} it also shows at line {', '.join(map(str, lines))}")
            search.report(found, trial, trigger, "\n".join([*advice, paste, self._forks.rerun_line(trial)]))
            search.settle(alike)

    def _likely(self) -> set[int]:
        """Each side of the sizes at which a tensor or a grid outgrows some number of bits."""
        limits = ((limit, in_bytes) for limit in (1 << 31, 1 << 32) for in_bytes in (False, True))
        lasts = {last for each in limits for last in self._growth.crossings(*each)}
        lasts |= {(1 << bits) - self._growth.range.multiple_of for bits in _BITS_OF_A_GRID}
        return lasts | {last + self._growth.range.multiple_of for last in lasts}

    def _at(self, point: Point) -> Tried:
        if (size := point[self._name]) not in self._tried:
            self._tried[size] = self._run(size) if size <= self._top else TOO_LARGE
            self._search.charge(self._tried[size])
        return self._tried[size]

    def _run(self, size: int) -> Tried:
        device = self._forks.device
        largest_bytes = min(self._search.settings.largest_tensor_bytes, device.target.memory_gib << 30)

        def grow(call: PendingCall) -> Tried | float:
            device.log.take_findings()
            try:
                self._growth.run(call, size, device, largest_bytes)
                tried = Tried(Depth.PARTLY if device.log.cut_short else Depth.SHORTENED)
            except DoesNotFit as stop:
                return float(stop.args[0])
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
        if isinstance(seen.answer, float):
            self._top = min(self._top, int(size * seen.answer))
            return TOO_LARGE
        return self._forks.answer_of(seen)


def _code_of(finding: Finding) -> tuple[Kind, object]:
    """One kernel's offsets mostly wrap for one reason."""
    return finding.kind, sites.site_of(finding, Path("/"))

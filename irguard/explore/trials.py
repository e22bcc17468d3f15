"""One trial: a case on the emulator, perhaps with other data, for no longer than its allowance."""

import contextlib
import math
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

import torch

from irguard.authoring.case import Case
from irguard.card.recording import unobserved
from irguard.card.tape import Tape
from irguard.cases.buffers import Round, describe
from irguard.cases.compared import Compared
from irguard.cases.loaded import LoadedCase
from irguard.cases.numeric_gate import compare
from irguard.cases.reference import call_on_copies, expectations
from irguard.cases.run import CaseRun, steps
from irguard.devices.emulator import Emulator
from irguard.devices.null_device import NullDevice
from irguard.devices.options import DeviceOptions, TooLarge
from irguard.explore import large
from irguard.explore.refusals import is_compiler_crash, is_refusal
from irguard.explore.rounding import right_but_for_rounding
from irguard.explore.tried import Depth, Tried, programs_of
from irguard.frontends.session import current
from irguard.isolation import blame
from irguard.model import Call, Finding, Kind, LaunchError, target_for
from irguard.settings.waivers import Waiver

_MOST_STEPS = 2
_MANY_LAUNCHES = 100
"""A wrapper that is stopped after this many may be in a loop of its own."""


@dataclass(frozen=True)
class Variation:
    """Other contents for some tensors, or another order of workgroups."""

    title: str
    """In words that follow `with`."""
    apply: Callable[[Mapping[str, torch.Tensor]], object] = lambda tensors: None
    is_exact: bool = True
    """Otherwise rounding may blur the comparison, and results need only be finite where the reference's are."""
    start_order: int | None = None
    advice: str = ""
    """For its findings."""


class Trial:
    def __init__(
        self,
        case: Case,
        waivers: Collection[Waiver],
        allowance: float = math.inf,
        variation: Variation | None = None,
        *,
        has_new_sizes: bool = False,
        skips_loops: bool = False,
    ) -> None:
        """`allowance` is in the emulator's estimated seconds, which are the same on every machine."""
        self.case = case
        self.loaded: LoadedCase | None = None
        self.tape = Tape()
        self._variation = variation
        self._has_new_sizes = has_new_sizes
        self.calls: list[Call] = []
        """Those that it began."""
        self._open_ended: list[Finding] = []
        options = DeviceOptions(
            tuple(waivers),
            sampled=case.sampled,
            skips_loops=skips_loops,
            start_order=variation.start_order if variation else None,
            budget=allowance,
            notes_coverage=True,
            before_call=self.calls.append,
            on_open_ended=self._open_ended.append,
        )
        self.device = Emulator(target_for(current().arch), options)
        self._counts = Compared()
        self._cause = ""
        self._has_begun = self._is_in_wrapper = False

    def run(self, most_steps: int = _MOST_STEPS) -> Tried:
        findings: list[Finding] = []
        depth = open_ended = None
        try:
            run = CaseRun(large.without_large_data(self.case) if self.case.sampled else self.case, self.device)
            self.loaded, findings = run.loaded, run.findings
            rounds = steps(self.case)[: 1 if self.case.sampled else most_steps]
            run.run(rounds, partial(self._check, run.loaded), partial(self._around_call, run.loaded))
            self.tape = run.tape
        except TooLarge as stop:
            if self.device.options.start_order is None:
                depth, open_ended = Depth.PARTLY, self._doubt_about(stop)
            else:  # the case is known to end, and in this order its workgroups may only poll for longer
                depth, self._cause = Depth.SKIPPED, "it cost many times as much as in the usual order"
        except large.TooMuchData as error:
            depth, self._cause = Depth.SKIPPED, str(error)
        except Exception as error:
            if excused := self._excuse(error):
                return replace(excused, findings=(*findings, *excused.findings))
            findings = [*findings, self.case.placed(blame.from_exception(error))]
        needs_sampling = depth in (Depth.PARTLY, Depth.SKIPPED) and not self.case.sampled
        tried = Tried(depth or self._depth(), tuple(findings), self._cause, programs_of(self.calls), needs_sampling)
        return replace(tried, open_ended=open_ended, seconds=self.device.log.seconds, coverage=self.device.log.coverage)

    def trace(self) -> None:
        """Fill in `loaded` and `tape`, and run no kernel."""
        self.loaded = LoadedCase(large.without_large_data(self.case), NullDevice(self.device.target))
        self.loaded.prepare(steps(self.case)[0])
        with large.skipping_arithmetic():
            self.tape = self.loaded.call(steps(self.case)[0])

    def _excuse(self, error: Exception) -> Tried | None:
        """What to report if the exception is no fault of the wrapper's. In the suite's own cases, any is a finding."""
        if not (self._has_new_sizes or self._variation):
            return None
        if not self._has_begun:
            return failed_set_up(error)
        if self._is_in_wrapper and not self.calls and is_refusal(error):
            return Tried(Depth.REFUSED, cause=blame.from_exception(error).headline)
        # An input that has no answer, such as the maximum of nothing, excuses none of these.
        is_crash = isinstance(error, ArithmeticError) or is_compiler_crash(error)
        if is_crash or blame.from_exception(error).kind is not Kind.ERROR:
            return None
        if self.loaded and self.case.reference is not None and not self.case.sampled:
            try:
                with unobserved():
                    given = {name: it.argument_in(self.loaded.before[name]) for name, it in self.loaded.given.items()}
                    call_on_copies(self.loaded, given, fill=0)
            except Exception as other:
                return Tried(Depth.INVALID, cause=f"in the reference, {blame.from_exception(other).headline}")
        return None

    def _doubt_about(self, stop: TooLarge) -> Finding | None:
        """None if it was only large: many workgroups, or a loop that counts up to a bound."""
        if self._open_ended:
            return self.case.placed(self._open_ended[0])
        place, launches = blame.from_exception(stop), self.device.log.launches
        if place.file and launches > _MANY_LAUNCHES:
            message = f"the wrapper was stopped after {launches:,} launches, and may never return"
            return self.case.placed(Finding(Kind.UNVALIDATED, message, place.file, place.line))
        if self._variation and not self.case.sampled:
            message = "the launch was stopped at many times the cost that it has with the case's own data"
            return self.case.placed(Finding(Kind.UNVALIDATED, message))
        return None

    def _depth(self) -> Depth:
        if not any(call.launches for call in self.calls):
            return Depth.EMPTY
        if self.device.options.skips_loops:
            return Depth.SHORTENED
        if self.case.sampled or not self._counts.has_numbers:
            return Depth.SAMPLED if self.case.sampled else Depth.WHOLE
        return Depth.FINITE if self._variation and not self._variation.is_exact else Depth.COMPARED

    @contextlib.contextmanager
    def _around_call(self, loaded: LoadedCase, round: Round) -> Iterator[None]:
        if self._variation:
            with unobserved():
                self._variation.apply({name: buffer.argument.tensor() for name, buffer in loaded.given.items()})
                loaded.before = {name: loaded.buffers[name].raw.clone() for name in loaded.before}
        self._has_begun = self._is_in_wrapper = True
        try:
            with self._guard():
                yield
        except Exception as error:
            if not isinstance(error, LaunchError):
                with contextlib.suppress(TooLarge):
                    self.device.synchronize()  # a card runs what was launched before the exception
            raise
        self._is_in_wrapper = False

    def _guard(self) -> contextlib.AbstractContextManager[None]:
        if self.case.sampled:
            return large.skipping_arithmetic()
        return large.refusing() if self._has_new_sizes else contextlib.nullcontext()

    def _check(self, loaded: LoadedCase, round: Round, found: list[Finding]) -> list[Finding]:
        try:
            if self._variation and not self._variation.is_exact:
                return self._check_finite(loaded, found)
            compared = compare(loaded, self._counts)
            if compared and self.device.options.start_order is not None and self.case.reference is not None:
                compared = compare(loaded, Compared(), skipped=right_but_for_rounding(loaded))
            # A weak check is a fault of a case, and these cases are not the user's.
            return found + [each for each in compared if each.kind is not Kind.WEAK_CHECK]
        except Exception as error:
            # A reference that cannot take an empty tensor, say, is no fault of the kernel's.
            self._cause = f"the reference failed: {blame.from_exception(error).headline}"
            return found

    def _check_finite(self, loaded: LoadedCase, found: list[Finding]) -> list[Finding]:
        is_finite = False
        if self.case.reference is not None and not self.case.sampled:
            loaded.case = loaded.case.but(chunks=None)
            with unobserved():
                (expected,) = expectations(loaded)
                is_finite = all(each.values[each.written].isfinite().all() for each in expected.values())
                for name, each in expected.items():
                    got = loaded.buffers[name].argument.tensor()
                    if got.dtype.is_floating_point:
                        fits = each.written & (each.values.abs() < torch.finfo(got.dtype).max / 2)
                        self._counts.add(name, int(each.written.sum()), int(fits.sum()))
                        found += _not_finite(name, got, each.values, fits)
        # Where the reference is not finite, the data is outside what the kernel promised to handle.
        return [finding for finding in found if is_finite or finding.kind is not Kind.UNDEFINED_VALUE]


def failed_set_up(error: Exception) -> Tried:
    """For an exception from making a case or its data. A suite may build its kernel then, and so may refuse."""
    finding = blame.from_exception(error)
    if is_refusal(error):
        return Tried(Depth.REFUSED, cause=finding.headline)
    return Tried(Depth.INVALID, (finding,) if is_compiler_crash(error) else (), finding.headline)


def _not_finite(name: str, got: torch.Tensor, want: torch.Tensor, fits: torch.Tensor) -> Iterator[Finding]:
    if len(places := (fits & ~got.double().isfinite()).nonzero()):
        first = tuple(places[0].tolist())
        yield Finding(
            Kind.WRONG_OUTPUT,
            f"`{name}` ({describe(tuple(got.shape), got.dtype)})\n"
            f"{len(places)} elements are not finite, where the reference's are\n"
            f"the first: {list(first)} is {float(got[first])}, and should be {float(want[first]):.6g}",
        )

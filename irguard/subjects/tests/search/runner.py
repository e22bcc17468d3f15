"""Runs a test once, as a plan says, and gathers what the run has shown."""

import contextlib
import traceback
from collections.abc import Callable
from dataclasses import replace
from unittest import mock

import numpy as np

from irguard.card import hip
from irguard.card.extended.generators import seed_all
from irguard.card.patching import patched
from irguard.devices import stops
from irguard.devices.autotune_notes import with_tuning
from irguard.devices.emulator import Emulator
from irguard.devices.options import DeviceOptions, TooLarge
from irguard.devices.run_log import RunLog
from irguard.explore import orders
from irguard.explore.refusals import is_irguards_own, is_meant
from irguard.explore.sizes import tiles_of
from irguard.explore.tried import Depth, Tried, programs_of
from irguard.findings import chain_of
from irguard.frontends import session, swallowed
from irguard.isolation import blame
from irguard.model import Call, Kind, LaunchError, Unsupported
from irguard.subjects.tests.outcomes import SKIPS
from irguard.subjects.tests.search import comparisons, parameters
from irguard.subjects.tests.search.plans import Culprit, Failed, Observation, Plan
from irguard.subjects.tests.search.watcher import Stopped, Watcher


class Runner:
    def __init__(self, device: Emulator, seed: int, is_test_code: Callable[[str], bool | None]) -> None:
        self.device = device
        self._seed, self._is_test_code = seed, is_test_code
        self._options = DeviceOptions(device.options.waivers, is_eager=True, estimates=True, notes_coverage=True)

    def run(self, plan: Plan, known: Observation | None, allowance: float) -> Observation:
        """`allowance` is in the emulator's estimated seconds."""
        device, watcher, calls = self.device, Watcher(plan, known, self._is_test_code), list[Call]()

        def note(call: Call) -> None:
            calls.append(call)
            watcher.calls.note_launch(call)

        options = replace(self._options, budget=allowance, start_order=plan.start_order, before_call=note)
        device.configure(replace(options, counts_memory=plan.stop is None))
        device.log, device.fault = RunLog(), None  # `open_log` would forget the launches that can be reused
        tuning = session.current().tuning
        tuning.stay_in(plan.round)
        with patched(tuning, side_launches=None), watcher.watching():
            error = self._run_item(plan)
        swallowed.forget()  # at another size, a fallback may be meant
        log = device.log
        culprit = self._culprit(error, watcher)
        has_judged = any(pair.is_judgement for pair in watcher.pairs) or bool(watcher.pairs and log.launches)
        depth = Depth.EMPTY if not log.launches else Depth.COMPARED if has_judged else Depth.WHOLE
        tried = Tried(
            depth, tuple(log.findings), programs=programs_of(calls), seconds=log.seconds, coverage=log.coverage
        )
        seen = Observation(tried, culprit, has_skipped_wrapper=watcher.has_failed, answer=watcher.answer)
        if isinstance(error, Stopped):
            return seen
        if culprit is not None:
            cause = LaunchError(log.unchecked(None)) if log.too_large or error is None else error
            finding = blame.from_exception(cause)
            seen = replace(seen, error=with_tuning(finding) if plan.round else finding)
        launches = [launch for call in calls for launch in call.launches]
        lines = watcher.lines(traceback.walk_tb(error.__traceback__)) if error else ()
        compared = comparisons.of_failure(lines, watcher.pairs) if culprit is Culprit.JUDGEMENT else []
        met = {**parameters.sizes_of(plan.item), **parameters.flags_of(plan.item), **watcher.sizes}
        agreeing = {lines for lines, usual in known.usual.items() if usual.agrees} if known else set()
        judged = (it.mismatch for it in watcher.pairs if plan.redraw and (it.is_judgement or it.lines in agreeing))
        return replace(
            seen,
            sizes={name: plan.sizes.get(name, value) for name, value in met.items()},
            calls=watcher.calls.seen(),
            returned=watcher.returned,
            backward_sites=frozenset(watcher.calls.backward_sites),
            launches=frozenset((it.kernel, it.grid, *(arg for arg in it.args if len(arg) < 8)) for it in launches),
            usual=comparisons.usual_agreement(watcher.pairs) if culprit is None else {},
            failed=tuple(Failed(it.lines, it.mismatch, it.epsilon, it.is_judgement, it.is_exact) for it in compared),
            epsilon=watcher.epsilon,
            has_computed_nan=watcher.has_computed_nan,
            has_left_poison=watcher.has_left_poison,
            has_non_finite=watcher.has_non_finite,
            compared_only_finite=all(np.isfinite(it.got).all() or np.isfinite(it.want).all() for it in judged),
            draws=tuple(watcher.draws),
            unread={position: ~read.numpy(force=True) for position, read in watcher.read.items()},
            tiles=tuple(tiles_of(launches, device.target)) if culprit is None else (),
            constants=frozenset(watcher.calls.constants),
            configs=tuning.most_configs,
            may_depend_on_order=culprit is None and orders.may_depend_on_order(calls, device.target),
        )

    def _run_item(self, plan: Plan) -> BaseException | None:
        """With new fixtures. No report is made, so no plugin counts it."""
        item, own = plan.item, parameters.parameters_of(plan.item)
        seed_all(self._seed)
        vars(item).pop("_excinfo", None)
        with mock.patch.dict(own, {name: parameters.resized(value, name, plan.sizes) for name, value in own.items()}):
            try:
                item._initrequest()  # type: ignore[attr-defined]
                item.ihook.pytest_runtest_setup(item=item)
                item.ihook.pytest_runtest_call(item=item)
                self.device.synchronize()
            except KeyboardInterrupt:
                raise
            except BaseException as error:
                return error
            finally:
                self.device.settle()
                with contextlib.suppress(Exception, TooLarge, *SKIPS):
                    item.session._setupstate.teardown_exact(item.parent)  # type: ignore[arg-type]
        return next((each.value for each in vars(item).get("_excinfo") or ()), None)  # unittest's failures

    def _culprit(self, error: BaseException | None, watcher: Watcher) -> Culprit | None:
        log, chain = self.device.log, chain_of(error)
        if isinstance(error, Stopped):
            return None
        if log.too_large:
            return Culprit.SIZE
        is_unsupported = any(finding.kind is Kind.UNSUPPORTED for finding in log.findings)
        if is_unsupported or any(isinstance(it, Unsupported) or hip.missing(it) or is_irguards_own(it) for it in chain):
            return Culprit.IRGUARD
        if error is None:
            return None
        if isinstance(error, SKIPS):
            return Culprit.REFUSAL
        if any(error is each for each in watcher.in_wrapper) or isinstance(error, LaunchError):
            return Culprit.REFUSAL if is_meant(error) else Culprit.WRAPPER
        if stops.is_assertion(error) and not any(error is each for each in watcher.in_reference):
            return Culprit.JUDGEMENT if log.launches or watcher.has_failed or watcher.has_called else Culprit.TEST
        return Culprit.TEST

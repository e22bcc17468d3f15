"""A suite's case as a call that probes can repeat."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from irguard.card.autograd import new_functions
from irguard.card.recording import Recorder
from irguard.cases.loaded import LoadedCase
from irguard.cases.run import steps
from irguard.devices.emulator import Emulator
from irguard.devices.options import DeviceOptions
from irguard.explore.calls.pending import PendingCall, SeenCall
from irguard.explore.calls.probes import Probe
from irguard.explore.calls.repeater import CallOptions, Repeater
from irguard.explore.calls.stacks import RunningFunction, wrapper_frames
from irguard.explore.sized_entry import SizedEntry
from irguard.explore.trials import Trial
from irguard.explore.tried import Depth, Tried
from irguard.model import Call, Frame

T = TypeVar("T")


class CaseCall:
    """Its methods run the suite's code, and so are for a fork."""

    def __init__(self, passed: Trial, entry: SizedEntry) -> None:
        self._case, self._entry, self.name = passed.case, entry, passed.case.name

    def look(self) -> SeenCall | None:
        """None if it launches nothing. A launch that the suite's own file makes has no wrapper, and is raw."""
        stacks: list[list[RunningFunction]] = []

        def watch(call: PendingCall, device: Emulator) -> SeenCall | None:
            seen = SeenCall("launch", Frame(self._entry.file, 1), call.signature)
            repeater = Repeater(call, seen, device)
            repeater.make(CallOptions())
            if not stacks:
                return None
            own = [frame for frame in stacks[0] if frame.place.file != self._entry.file]
            wrapper = next(iter(own or stacks[0]), None)
            seen = replace(seen, name=wrapper.name, place=wrapper.place) if wrapper else seen
            try:
                has_backward = bool(
                    new_functions(repeater.make(CallOptions(differentiates_all=True)).results.values(), set())
                )
            except Exception:  # a wrapper need not take tensors that autograd follows
                has_backward = False
            return replace(seen, is_raw=not own, has_backward=has_backward)

        outer = inspect.currentframe()
        return self._at_the_call(watch, lambda call: stacks.append(wrapper_frames(inspect.currentframe(), outer)))

    def run(self, probe: Probe, seen: SeenCall) -> Tried:
        tried = self._at_the_call(lambda call, device: probe.run(call, seen, device))
        findings = (self._case.placed(finding) for finding in tried.findings if not self._case.waiving(finding))
        return replace(tried, findings=tuple(findings)) if tried.depth is not Depth.SKIPPED else tried

    def _at_the_call(
        self, work: Callable[[PendingCall, Emulator], T], on_call: Callable[[Call], object] = lambda call: None
    ) -> T:
        options = DeviceOptions(self._entry.waivers, budget=2 * self._entry.allowance, before_call=on_call)
        device = Emulator(self._entry.target, replace(options, counts_memory=False))
        loaded = LoadedCase(self._case, device)
        loaded.prepare(steps(self._case)[0])
        wrapper = loaded.wrapper()
        assert isinstance(wrapper, functools.partial)
        with Recorder(device, keep_tape=False).recording():
            return work(PendingCall(wrapper.func, wrapper.args, wrapper.keywords), device)

"""Times the tapes of cases on a device."""

import math
import statistics
import timeit
from dataclasses import dataclass

import torch

from irguard.authoring.case import Case, Scratch, TensorSpec
from irguard.card.recording import unobserved
from irguard.card.tape import Join, Tape
from irguard.cases.buffers import Buffer, Round
from irguard.cases.loaded import LoadedCase
from irguard.devices.base import Device
from irguard.model import Kind, LaunchError, Unsupported
from irguard.model.timings import Rounds

_ROUND = Round(data=0, fill=0, fresh_state=True)
# A graph repeats the call, so that starting it and reading the clock are a small part of what is measured.
_GRAPH_SECONDS = 1e-3
_MOST_REPEATS = 200
_HOST_CALLS = 200


@dataclass(frozen=True)
class RecordedCall:
    """One recorded call of a case."""

    loaded: LoadedCase
    tape: Tape


class Stopwatch:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._buffers: dict[tuple[object, ...], Buffer] = {}

    def record(self, case: Case) -> RecordedCall:
        if Kind.REPLAY.value in case.waive:
            raise Unsupported(f"timing case {case.name}", reason="it waives replay, and is timed as a replayed graph")
        with unobserved():
            given = {name: self._buffer(case, name, spec) for name, spec in case.tensors.items()}
        for _ in range(2):  # a wrapper may do more the first time
            loaded = LoadedCase(case, self._device, given)
            tape = loaded.call(_ROUND)
            self._device.synchronize()
            if findings := self._device.log.take_findings():
                raise LaunchError(findings[0])
        if not any(call.launches for call in tape.calls):
            raise Unsupported(f"timing case {case.name}", reason="it launches no kernel")
        return RecordedCall(loaded, tape)

    def host_seconds(self, old: RecordedCall, new: RecordedCall) -> tuple[float, float]:
        """Of each wrapper and its compiler's dispatch. With no recorder listening, no launch reaches the driver."""
        calls = old.loaded.wrapper(), new.loaded.wrapper()
        # In turns, since a shared CPU changes its pace from one moment to the next.
        old_times, new_times = zip(
            *([timeit.timeit(it, number=1) for it in calls] for _ in range(_HOST_CALLS)), strict=True
        )
        self._device.synchronize()
        return statistics.median(old_times), statistics.median(new_times)

    def roughly(self, call: RecordedCall) -> float:
        repeats = self._repeats(call)
        return statistics.median(self._time([call] * 3, repeats))

    def paired(self, old: RecordedCall, new: RecordedCall, rounds: int) -> Rounds:
        """The old side runs in the middle, and the new side and the control swap ends at every round."""
        repeats, rows = self._repeats(old), []
        for number in range(rounds):
            order = -1 if number % 2 else 1
            rows.append(self._time([new, old, old][::order], repeats)[::order])
        new_times, old_times, control_times = zip(*rows, strict=True)
        return Rounds(old_times, new_times, control_times)

    def _repeats(self, call: RecordedCall) -> int:
        return min(math.ceil(_GRAPH_SECONDS / self._time([call], 4)[0]), _MOST_REPEATS)

    def _time(self, calls: list[RecordedCall], repeats: int) -> list[float]:
        with unobserved():
            seconds = self._device.time([Tape([*call.tape.steps, Join()] * repeats) for call in calls])
        return [each / repeats for each in seconds]

    def _buffer(self, case: Case, name: str, spec: TensorSpec) -> Buffer:
        """Cases of one name share their tensors, since where memory lies changes its speed.

        Scratch and given data are private, as their meaning may depend on the code.
        """
        whole = torch.empty(spec.shape, dtype=spec.dtype, device="meta")
        view = spec.view(whole) if spec.view else whole
        key = (case.name, name, type(spec), spec.shape, view.dtype, view.shape, view.stride(), view.storage_offset())
        if key not in self._buffers or isinstance(spec, Scratch) or spec.value is not None or spec.init is not None:
            self._buffers[key] = Buffer.allocate(name, spec, self._device)
            self._buffers[key].prepare(case.name, _ROUND, first=True)
        return self._buffers[key]

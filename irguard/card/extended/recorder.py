"""The recorder for a whole test: it keeps no tape, and it captures and replays graphs."""

import functools
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import torch

from irguard import frontends
from irguard.card import library_ops, placement, virtual_cuda
from irguard.card.extended import (
    arithmetic,
    costs,
    generators,
    graphs,
    memory,
    padding,
    routine,
    sync_debug,
    timing,
    views,
)
from irguard.card.extended.activity import Activity, Replayed
from irguard.card.extended.graphs import CapturedRecord, CapturedWait, GraphCapture
from irguard.card.operators import UNINITIALIZED, mutated_by, traits_of
from irguard.card.recording import Recorder, unobserved
from irguard.card.sink import Sink
from irguard.card.streams import blocking, operations
from irguard.card.streams.order import HOST
from irguard.card.tape import Join, TensorRef, TorchOp, tensors_in
from irguard.frontends import swallowed
from irguard.model import Call


class ExtendedRecorder(Recorder):
    def __init__(self, device: Sink, activity: Activity | None = None) -> None:
        super().__init__(device, keep_tape=False)
        self._activity = activity

    def note_direct_read(self, tensor: torch.Tensor) -> None:
        if self._activity is not None:
            self._activity.read_directly(tensor, is_shared=False)

    def routinely(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        kind = routine.routine_of(op)
        if kind is None or not (operands := routine.operands_of(args, kwargs)) or not placement.follows_operands():
            return None
        if kind.traits.is_view:
            return views.make_of_plain(op, args, kwargs, operands[0][1])
        if graphs.capturing is not None or blocking.is_needed():
            return None
        swallowed.note_torch_work()
        device, activity, title = self._device, self._activity, kind.traits.title
        stream = virtual_cuda.current_stream().cuda_stream
        if activity is not None:
            activity.before(op, args, kwargs)
        device.charge(title, *routine.charge_of(op, kind, args, operands))
        device.flush(stream)
        compute, races = arithmetic.compute if kind.differs else arithmetic.as_on_the_cpu, device.streams
        if not kind.traits.written:
            placement.place(result := compute(op, args, kwargs))
            if races is not None:
                operations.note_arithmetic(races, title, stream, operands, result)
        else:
            result = (
                operations.watched(races, op, args, kwargs, stream, device.flush, compute)
                if races
                else compute(op, args, kwargs)
            )
            first = args[0]
            span = (first.data_ptr(), first.nbytes) if first.is_contiguous() else TensorRef.of(first).span
            device.mark(*span, initialized=True)
        self._busy.add(stream)
        timing.tick(kind.traits.name)
        if activity is not None:
            activity.after(op, args, kwargs, result, stream)
        return result

    def _record(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        try:
            return self._with_activity(op, args, kwargs)
        except RuntimeError as error:
            if "not resizable" not in str(error):
                raise
        for tensor in args[:1] if traits_of(op).is_view else mutated_by(op, args, kwargs):
            address, size = TensorRef.of(tensor).span  # torch may have changed its shape before it failed
            padding.make_resizable(tensor.untyped_storage(), address + size - tensor.untyped_storage().data_ptr())
        return self._with_activity(op, args, kwargs)

    def _with_activity(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if self._activity is None or traits_of(op).is_view or library_ops.is_written_in_python(op):
            return self._operate(op, args, kwargs)
        self._activity.before(op, args, kwargs)
        result = self._operate(op, args, kwargs)
        self._activity.after(op, args, kwargs, result, virtual_cuda.current_stream().cuda_stream)
        return result

    def _operate(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if (traits := traits_of(op)).is_view:
            return views.make(op, args, kwargs)
        if library_ops.is_written_in_python(op):
            return self._run(op, args, kwargs)
        made = costs.elements_made(op, args)
        dtype = kwargs.get("dtype") or next((tensor.dtype for tensor in tensors_in(args)), torch.float32)
        if str(kwargs.get("device")) != "meta":
            self._device.charge(traits.title, costs.seconds(op, args, made), made * dtype.itemsize)
        if not placement.makes_device_tensors() and not any(map(placement.is_placed, tensors_in(args))):
            return super()._record(op, args, kwargs)
        stream = virtual_cuda.current_stream().cuda_stream
        allocates = op.overloadpacket in UNINITIALIZED
        if graphs.is_captured(stream) and not allocates:
            return graphs.capture(op, args, kwargs, stream)
        result = super()._record(op, args, kwargs)
        if not allocates:
            timing.tick(traits.name)
        elif graphs.capturing is not None:
            graphs.capturing.storages.append(result.untyped_storage())
        return result

    def play(self, capture: GraphCapture) -> None:
        """Replay a graph, as work of the current stream."""
        if self._activity is not None:
            self._activity.on_event(Replayed())
        streams = {capture.origin: virtual_cuda.current_stream().cuda_stream, **capture.branches}
        events: dict[CapturedRecord, SimpleNamespace] = {}
        for step in capture.steps:
            if isinstance(step, Call):
                launches = (
                    replace(launch, stream=streams.get(launch.stream, launch.stream)) for launch in step.launches
                )
                self._submit(replace(step, launches=tuple(launches)))
            elif isinstance(step, CapturedRecord):
                self._record_event(events.setdefault(step, SimpleNamespace()), streams[step.stream])
            elif isinstance(step, CapturedWait):
                self._await_event(events[step.record], streams[step.stream])
            else:
                self._replay(step, streams[step.stream])
        self._device.flush(0)

    def _replay(self, step: TorchOp, stream: int) -> None:
        races, run = self._device.streams, functools.partial(generators.drawn, on_device=True)

        def compute(*args: Any, **kwargs: Any) -> Any:
            if races is None:
                return run(step.op, args, kwargs)
            return operations.watched(races, step.op, args, kwargs, stream, self._device.flush, run)

        with self._lock, unobserved():
            self._device.flush(stream)
            replace(step, op=compute).play()
            if races is not None:
                operations.note_replayed(races, traits_of(step.op).title, stream, list(step.created.values()))
            for written in step.written:
                self._device.mark(*written.span, initialized=True)
        timing.tick(step.op.__name__)

    def _run(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if library_ops.is_written_in_python(op):
            return super()._run(op, args, kwargs)
        if op.overloadpacket in UNINITIALIZED:
            empty = super()._run(op, args, kwargs)
            if placement.makes_device_tensors():
                padding.pad(empty, is_blank=True)  # now, as what is known to be unwritten goes by address
            return empty
        result = generators.drawn(op, args, kwargs, placement.makes_device_tensors())
        if placement.makes_device_tensors():
            # Autograd's own operations pass through no torch function, which is where results are otherwise placed.
            operands = {id(tensor) for tensor in tensors_in((args, kwargs))}
            for tensor in tensors_in(result):
                if id(tensor) not in operands:
                    placement.place(tensor)
        return result

    def _launch(self, call: Call) -> None:
        call = views.attached(frontends.with_launches(call))
        if self._activity is not None:
            self._activity.launched(call)
        if graphs.capturing is not None and any(graphs.is_captured(launch.stream) for launch in call.launches):
            graphs.capturing.add(call)
        else:
            self._submit(call)

    def _submit(self, call: Call) -> None:
        for launch in call.launches:
            timing.tick(launch.kernel)
        with self._lock, unobserved():
            memory.allocated()
            self._busy.update(launch.stream for launch in call.launches)
            self._device.launch(call)

    def _is_deferred(self, op: Any, stream: int) -> bool:
        return graphs.is_captured(stream) or super()._is_deferred(op, stream)

    def _read(self, tensor: torch.Tensor, title: str = "Python") -> None:
        if not graphs.is_captured(virtual_cuda.current_stream().cuda_stream):
            super()._read(tensor, title)

    def _join(self, stream: int | None) -> None:
        if self._activity is not None and self._busy - {0}:
            self._activity.on_event(Join())
        super()._join(stream)

    def _before_wait(self, what: str, stream: int | None) -> None:
        if stream is not None:
            sync_debug.note_wait()
            graphs.refuse_while_capturing(what, stream)
        elif graphs.capturing is not None:
            graphs.capturing.refuse(what)

    def _record_event(self, event: Any, stream: int) -> None:
        capture = graphs.capturing if graphs.is_captured(stream) else None
        event.irguard_captured = capture and capture.record(stream)
        super()._record_event(event, stream)

    def _await_event(self, event: Any, waiter: int) -> None:
        record: CapturedRecord | None = getattr(event, "irguard_captured", None)
        if record is None or not record.capture.is_open:
            super()._await_event(event, waiter)
        elif waiter == HOST:
            record.capture.refuse("waits for an event that was recorded in the capture")
        else:
            record.capture.wait(waiter, record)

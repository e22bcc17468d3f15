"""The recorder for a whole test: it keeps no tape, except while a graph is being captured."""

import functools
from dataclasses import replace
from typing import Any

import torch

from irguard import frontends
from irguard.card import library_ops, virtual, virtual_cuda
from irguard.card.extended import arithmetic, generators, graphs, memory, padding, timing, views
from irguard.card.extended.activity import Activity, Replayed
from irguard.card.operators import Traits, traits_of
from irguard.card.recording import UNINITIALIZED, Recorder, Sink, unobserved
from irguard.card.tape import Join, Tape, TensorRef, tensors_in
from irguard.model import Call

_NUMBERS = (int, float, bool)


@functools.cache
def _facts(op: Any) -> tuple[Traits, bool]:
    traits = traits_of(op)
    return traits, traits.has_one_result and op.overloadpacket not in UNINITIALIZED and arithmetic.is_routine(op)


class ExtendedRecorder(Recorder):
    def __init__(self, device: Sink, activity: Activity | None = None) -> None:
        super().__init__(device, keep_tape=False)
        self._activity = activity

    def operate(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if self._activity is None or traits_of(op).is_view or library_ops.is_written_in_python(op):
            return self._operate(op, args, kwargs)
        self._activity.before(op, args, kwargs)
        result = self._operate(op, args, kwargs)
        self._activity.after(op, args, kwargs, result, virtual_cuda.current_stream().cuda_stream)
        return result

    def _operate(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        traits, is_routine = _facts(op)
        if traits.is_view:
            return views.make(op, args, kwargs)
        if is_routine and args and not kwargs and (result := self._routinely(op, traits, args)) is not None:
            return result
        if library_ops.is_written_in_python(op):
            return self._run(op, args, kwargs)
        made = arithmetic.elements_made(op, args)
        dtype = kwargs.get("dtype") or next((tensor.dtype for tensor in tensors_in(args)), torch.float32)
        if str(kwargs.get("device")) != "meta":
            self._device.charge(traits.title, arithmetic.seconds(op, args, made), made * dtype.itemsize)
        if not virtual.makes_device_tensors() and not any(map(virtual.is_placed, tensors_in(args))):
            return super().operate(op, args, kwargs)
        stream = virtual_cuda.current_stream().cuda_stream
        allocates = op.overloadpacket in UNINITIALIZED
        if graphs.is_captured(stream) and not allocates:
            return graphs.capture(op, args, kwargs, stream)
        result = super().operate(op, args, kwargs)
        if not allocates:
            timing.tick(traits.name)
        elif graphs.capturing is not None:
            graphs.capturing.storages.append(result.untyped_storage())
        return result

    def _routinely(self, op: Any, traits: Traits, args: tuple[Any, ...]) -> torch.Tensor | None:
        """The commonest case with fewer questions asked: a device tensor, with numbers and tensors of its shape."""
        first = args[0]
        if graphs.capturing is not None or not virtual.makes_device_tensors():
            return None
        if type(first) is not torch.Tensor or not virtual.is_placed(first):
            return None
        shape, made = first.shape, False
        for other in args[1:]:
            if type(other) is torch.Tensor and other.shape == shape and other.layout is torch.strided:
                made = traits.is_pointwise
            elif type(other) not in _NUMBERS and tensors_in(other):
                return None
        elements = shape.numel()
        self._device.charge(traits.title, arithmetic.routine_seconds(elements), made * elements * first.itemsize)
        stream = virtual_cuda.current_stream().cuda_stream
        self._device.flush(stream)
        result: torch.Tensor = arithmetic.as_on_the_cpu(op, args, {})
        if traits.written:
            span = (first.data_ptr(), first.nbytes) if first.is_contiguous() else TensorRef.of(first).span
            self._device.mark(*span, initialized=True)
        else:
            virtual.place_storage(result.untyped_storage())
        self._busy.add(stream)
        timing.tick(traits.name)
        return result

    def play(self, tape: Tape) -> None:
        """Replay a graph, after all that is queued and before all that follows."""
        if self._activity is not None:
            self._activity.on_event(Replayed())
        self._wait_for(None)
        for step in tape.steps:
            if isinstance(step, Call):
                self._submit(step)
            elif isinstance(step, Join):
                self._wait_for(None)
            else:
                with self._lock, unobserved():
                    self._device.flush(step.stream)
                    replace(
                        step, op=lambda *args, op=step.op, **kwargs: generators.drawn(op, args, kwargs, True)
                    ).play()
                    for written in step.written:
                        self._device.mark(*written.span, initialized=True)
                timing.tick(step.op.__name__)
        self._wait_for(None)

    def _run(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if library_ops.is_written_in_python(op):
            return super()._run(op, args, kwargs)
        if op.overloadpacket in UNINITIALIZED:
            empty = super()._run(op, args, kwargs)
            if virtual.makes_device_tensors():
                padding.pad(empty)  # now, as what is known to be unwritten goes by address
            return empty
        result = generators.drawn(op, args, kwargs, virtual.makes_device_tensors())
        if virtual.makes_device_tensors():
            # Autograd's own operations pass through no torch function, which is where results are otherwise placed.
            operands = {id(tensor) for tensor in tensors_in((args, kwargs))}
            for tensor in tensors_in(result):
                if id(tensor) not in operands:
                    virtual.place(tensor)
        return result

    def _launch(self, call: Call) -> None:
        call = views.attached(frontends.with_launches(call))
        if self._activity is not None:
            self._activity.launched(call)
        if graphs.capturing is not None and any(graphs.is_captured(launch.stream) for launch in call.launches):
            graphs.capturing.steps.append(call)
        else:
            self._submit(call)

    def _submit(self, call: Call) -> None:
        for launch in call.launches:
            timing.tick(launch.kernel)
        with self._lock, unobserved():
            memory.allocated()
            self._busy.update(launch.stream for launch in call.launches)
            self._device.launch(call)

    def _wait_for(self, stream: int | None) -> None:
        if graphs.capturing is not None:
            graphs.capturing.steps.append(Join())
        if self._activity is not None and self._busy - {0}:
            self._activity.on_event(Join())
        super()._wait_for(stream)

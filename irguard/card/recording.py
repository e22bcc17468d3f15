"""Calls a host wrapper, hands what it launches to a device, and writes the tape."""

import contextlib
import functools
import gc
import math
import re
import threading
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.utils._python_dispatch import _disable_current_modes, _get_current_dispatch_mode_stack
from torch.utils._pytree import tree_leaves, tree_map_only

from irguard import frontends
from irguard.card import autograd, library_ops, virtual, virtual_cuda
from irguard.card.operators import COPIES, UNINITIALIZED, Intercepting, mutated_by, traits_of
from irguard.card.overrides.kernels import noting_copies, overriding
from irguard.card.patching import in_every_thread, patched
from irguard.card.poison import poison
from irguard.card.streams import operations, waits
from irguard.card.streams.order import HOST
from irguard.card.streams.races import StreamRaces
from irguard.card.tape import Join, Step, Tape, TensorRef, TorchOp, holders, is_plain, tensors_in
from irguard.frontends import session, swallowed
from irguard.model import Call

aten = torch.ops.aten
_FILLED_FACTORY = re.compile(r"(new_)?(zeros|ones|full)(_like)?\.\w+")
_LAZY_FROM_BYTES = 1 << 26
_SYNCHRONIZES = "waits for the GPU, as `synchronize` and `tolist` do"

_recorder: "Recorder | None" = None
on_wait: Callable[[str], None] = lambda what: None  # noqa: E731
"""Called, with the reason, before the host waits for the card."""


class Sink:
    """What a recorder needs of a device. By default it does nothing."""

    torch_device: str
    """Where its memory really is."""
    computes_results = True
    """Whether every workgroup runs, so that buffers are worth filling and comparing."""
    streams: StreamRaces | None = None
    """If it looks for races between them."""

    def launch(self, call: Call) -> None:
        """Queue a call's kernels on their streams."""

    def flush(self, stream: int | None = None) -> None:
        """Torch is about to use what this stream, or with None any stream, has queued."""

    def wait_for(self, stream: int | None) -> None:
        """The host or another stream waits for this one, or with None for all."""
        self.flush()

    def mark(self, address: int, size: int, *, initialized: bool) -> None:
        """The host wrote data to these bytes, or poison."""

    def note_compiled_graph(self) -> None:
        """Torch's eager operations will run a graph for which Inductor would have made kernels."""

    def charge(self, work: str, seconds: float, size: int) -> None:
        """Torch is about to do this work on the CPU, for so many estimated seconds and bytes. It may raise."""


class Recorder:
    def __init__(self, device: Sink, *, expand: bool = True, fill: int = 0, keep_tape: bool = True) -> None:
        """`expand` runs each host launcher for its launches; hashing needs only the call.

        A specialised program is always expanded, since its hash says nothing of its reach in large tensors.
        """
        self._device = device
        self._expand = expand
        self._fill = fill
        self._keep_tape = keep_tape
        self._steps: list[Step] = []
        self._storages: dict[int, torch.UntypedStorage] = {}
        self._threads = {threading.get_ident()}
        self._fault: Exception | None = None
        self._busy: set[int] = set()
        self._lock = threading.RLock()

    def call(self, wrapper: Callable[[], Any]) -> tuple[Tape, Any]:
        """The tape, and what the wrapper returned."""
        with self.recording():
            returned = wrapper()
        if self._fault is not None:
            raise self._fault  # the wrapper caught it, and may have fallen back on something else
        with unobserved():
            self._drop_workspace_fills(returned)
        return Tape(self._steps, list(self._storages.values()), len(self._threads) > 1), returned

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        global _recorder
        outer, _recorder = _recorder, self
        try:
            with (
                patched(session.current(), on_call=lambda call: self._launch(noting_copies(call))),
                self._seeing_waits(),
                patched(virtual, on_read=self._read, on_record_stream=self._record_stream),
                autograd.on_the_card(self._in_backward),
                in_every_thread(_observed),
            ):
                yield
        finally:
            _recorder = outer

    def _launch(self, call: Call) -> None:
        try:
            if self._expand or call.program.specialization:
                call = frontends.with_launches(call)
            with self._lock, unobserved():
                self._device.launch(call)
                self._busy.update(call.streams)
                self._add(call)
        except Exception as error:
            self._fault = self._fault or error
            raise

    def _add(self, step: Step) -> None:
        if self._keep_tape:
            self._steps.append(step)
            self._threads.add(threading.get_ident())

    def _join(self, stream: int | None) -> None:
        """Something now waits for this stream, or with None for all of them. The tape does not say what."""
        with self._lock, unobserved():
            if self._busy and (stream is None or stream in self._busy):
                self._busy.clear()
                self._add(Join())
            self._device.wait_for(stream)

    def _synchronize(self, stream: int | None) -> None:
        self._before_wait(_SYNCHRONIZES, stream)
        self._join(stream)
        self._after_wait(stream)

    def _before_wait(self, what: str, stream: int | None) -> None:
        on_wait(what)

    def _after_wait(self, stream: int | None) -> None:
        if (races := self._device.streams) is not None and stream is None:
            races.synchronize()
        elif races is not None and stream is not None:
            races.order.wait(HOST, races.order.record(stream))

    def _record_event(self, event: Any, stream: int) -> None:
        races = self._device.streams
        event.irguard_stream, event.irguard_clock = stream, races.order.record(stream) if races else {}

    def _await_event(self, event: Any, waiter: int) -> None:
        if waiter == HOST:
            on_wait(_SYNCHRONIZES)
        self._join(getattr(event, "irguard_stream", None))
        if self._device.streams is not None:
            self._device.streams.order.wait(waiter, getattr(event, "irguard_clock", {}))

    @contextlib.contextmanager
    def _seeing_waits(self) -> Iterator[None]:
        def after(note: Callable[..., None], original: Callable[..., Any]) -> Callable[..., Any]:
            def noting(*args: Any, **kwargs: Any) -> Any:
                result = original(*args, **kwargs)
                note(*args, **kwargs)
                return result

            return noting

        def handle(stream: Any) -> int:
            return int((stream or torch.cuda.current_stream()).cuda_stream)

        cuda, event, stream = torch.cuda, torch.cuda.Event, torch.cuda.Stream
        with (
            patched(cuda, synchronize=after(lambda device=None: self._synchronize(None), cuda.synchronize)),
            patched(stream, synchronize=after(lambda it: self._synchronize(it.cuda_stream), stream.synchronize)),
            patched(
                event,
                record=after(lambda it, stream=None: self._record_event(it, handle(stream)), event.record),
                wait=after(lambda it, stream=None: self._await_event(it, handle(stream)), event.wait),
                synchronize=after(lambda it: self._await_event(it, HOST), event.synchronize),
            ),
        ):
            yield

    def _read(self, tensor: torch.Tensor) -> None:
        if self._device.streams is not None and is_plain(tensor):
            with self._lock, unobserved():
                self._device.flush(stream := virtual_cuda.current_stream().cuda_stream)
                operations.note_read(self._device.streams, tensor, stream)

    def _record_stream(self, storage: torch.UntypedStorage, stream: int) -> None:
        if self._device.streams is not None:
            self._device.streams.record_stream(storage, stream)

    def _in_backward(self) -> contextlib.AbstractContextManager[None]:
        races = self._device.streams
        return races.in_backward(virtual_cuda.current_stream().cuda_stream) if races else contextlib.nullcontext()

    def operate(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Run one ATen operation as work of the current stream."""
        wait = self._wait_in(op, args, kwargs) if waits.may_wait(op) and virtual.is_present() else None
        stream, races = virtual_cuda.current_stream().cuda_stream, self._device.streams
        if wait:
            self._before_wait(wait, stream)
            self._device.flush(stream)
        if races is None or traits_of(op).is_view or self._is_deferred(op, stream):
            result = self._record(op, args, kwargs)
        else:
            result = operations.watched(races, op, args, kwargs, stream, lambda: self._record(op, args, kwargs))
        if wait:
            self._after_wait(stream)
        return result

    def _is_deferred(self, op: Any, stream: int) -> bool:
        """Whether other steps, now or later, do its work."""
        return library_ops.is_written_in_python(op)

    def _wait_in(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> str | None:
        return waits.wait_in(op, args, kwargs, self._is_on_host, virtual.makes_device_tensors())

    def _is_on_host(self, tensor: torch.Tensor) -> bool:
        """In a suite, a temporary inside one of torch's functions is not placed."""
        return virtual.is_on_host(tensor) and not (
            is_plain(tensor) and tensor.untyped_storage()._cdata in self._storages
        )

    def _record(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Run it, and put it on the tape if it writes device memory."""
        stream = torch.cuda.current_stream().cuda_stream
        operands = tensors_in((args, kwargs))
        if not op.is_view and any(map(_on_device, operands)):
            self._device.flush(stream)
        first_step = len(self._steps)
        result = self._run(op, args, kwargs)
        is_library_op = library_ops.is_written_in_python(op)
        has_launched = is_library_op and any(isinstance(step, Call) for step in self._steps[first_step:])
        if is_library_op and not self._keep_tape:
            return result
        if is_library_op and not has_launched and len(self._threads) == 1:
            del self._steps[first_step:]  # one step stands for the op's own
        known = {operand.untyped_storage()._cdata for operand in operands if operand.layout is torch.strided}
        created = {
            place: TensorRef.of(leaf)
            for place, leaf in enumerate([result] if isinstance(result, torch.Tensor) else tree_leaves(result))
            if isinstance(leaf, torch.Tensor)
            and leaf.layout is torch.strided
            and (_on_device(leaf) or virtual.makes_device_tensors())
            and leaf.untyped_storage()._cdata not in known
        }
        written = (tensor for tensor in mutated_by(op, args, kwargs) if tensor.layout is torch.strided)
        mutated = tuple(TensorRef.of(tensor) for tensor in written if _on_device(tensor))
        if self._keep_tape:
            dense = (tensor for tensor in tensors_in((operands, result)) if tensor.layout is torch.strided)
            seen = [tensor.untyped_storage() for tensor in dense if _on_device(tensor)]
            self._storages.update({s._cdata: s for s in (*seen, *(ref.storage for ref in created.values()))})
        if op.overloadpacket in UNINITIALIZED and created:
            self._leave_uninitialized(result)
        elif created or mutated:
            if not is_library_op:
                for ref in mutated:
                    self._device.mark(*ref.span, initialized=True)
            with self._lock:
                self._busy.add(stream)
            if not self._keep_tape:
                return result
            if op.overloadpacket in COPIES and not all(map(_on_device, operands)):
                # A graph cannot read pageable host memory, so the tape keeps its own copy on the device.
                uploaded = TensorRef.of(result)
                op, args, kwargs, created, mutated = aten.copy_.default, (result, result.clone()), {}, {}, (uploaded,)
            args, kwargs = tuple(map(_by_reference, args)), {name: _by_reference(v) for name, v in kwargs.items()}
            if kwargs.get("device") is not None:
                kwargs["device"] = torch.device(self._device.torch_device)
            with self._lock:
                self._add(TorchOp(op, args, kwargs, created, mutated, stream, has_launched))
        return result

    def _run(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if library_ops.is_written_in_python(op):
            operands = tensors_in((args, kwargs))
            is_for_gpu = any(map(_on_device, operands)) and library_ops.has_gpu_kernel(op)
            backend = "CUDA" if is_for_gpu or any(operand.is_cuda for operand in operands) else "CPU"
            with torch._C._EnableTorchFunction(), virtual.answering(), _observed():
                return library_ops.call_kernel(op, backend, args, kwargs)
        if op is aten.empty.memory_format and virtual.makes_device_tensors():
            dtype = kwargs.get("dtype") or torch.get_default_dtype()
            if (size := math.prod(args[0]) * dtype.itemsize) >= _LAZY_FROM_BYTES:
                return TensorRef.of(virtual.lazy_bytes(size).view(dtype).view(args[0])).tensor()
        return op(*args, **kwargs)

    def _leave_uninitialized(self, tensor: torch.Tensor) -> None:
        if self._device.computes_results and not tensor.is_complex():
            poison(tensor, self._fill)
        if tensor.device.type == "cpu":
            virtual.place(tensor)
        self._device.mark(*TensorRef.of(tensor).span, initialized=False)

    def _drop_workspace_fills(self, returned: Any) -> None:
        """A workspace that the wrapper keeps is zeroed once, before any graph is captured. Replay must not zero it."""
        results = {tensor.untyped_storage()._cdata for tensor in tensors_in(returned)}

        def makes_workspace(step: Step) -> bool:
            if not isinstance(step, TorchOp) or not _FILLED_FACTORY.fullmatch(step.op.__name__):
                return False
            return any(ref.storage._cdata not in results and holders(ref.storage) > 1 for ref in step.created.values())

        if any(map(makes_workspace, self._steps)):
            gc.collect()
            self._steps = [step for step in self._steps if not makes_workspace(step)]


@contextlib.contextmanager
def unobserved() -> Iterator[None]:
    """For irguard's own use of torch, which is neither on the tape nor on the virtual GPU."""
    with torch._C.DisableTorchFunction(), _disable_current_modes():
        yield


def unrecorded() -> contextlib.AbstractContextManager[Any]:
    """For the user's code, when what it does is on the virtual GPU but belongs on no tape."""
    return _disable_current_modes()


def _by_reference(argument: Any) -> Any:
    """An ATen argument is a tensor, a list, or neither. `tree_map_only` takes longer than the operation."""
    if isinstance(argument, torch.Tensor):
        return TensorRef.of(argument)
    return tree_map_only(torch.Tensor, TensorRef.of, argument) if tensors_in(argument) else argument


def _on_device(tensor: torch.Tensor) -> bool:
    return tensor.is_cuda or virtual.is_placed(tensor)


def _observed() -> contextlib.AbstractContextManager[Any]:
    is_entered = any(getattr(mode, "handler", None) is _operate for mode in _get_current_dispatch_mode_stack())
    return contextlib.nullcontext() if is_entered else Intercepting(_operate)


def _operate(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if virtual.places_by_operands():
        return virtual.call_by_operands(functools.partial(_operate, op), args, kwargs)
    if (override := overriding(op, args, kwargs, _observed)) is not None:
        return override()
    if not op.is_view:
        swallowed.note_torch_work()
    return op(*args, **kwargs) if _recorder is None else _recorder.operate(op, args, kwargs)

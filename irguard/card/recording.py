"""Calls a host wrapper, hands what it launches to a device, and writes the tape."""

import contextlib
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
from irguard.card import library_ops, virtual
from irguard.card.operators import Intercepting, mutated_by
from irguard.card.patching import in_every_thread, patched
from irguard.card.poison import poison
from irguard.card.tape import Join, Step, Tape, TensorRef, TorchOp, tensors_in
from irguard.frontends import session, swallowed
from irguard.model import Call

aten = torch.ops.aten
UNINITIALIZED = {aten.empty, aten.empty_like, aten.empty_strided, aten.new_empty, aten.new_empty_strided}
UPLOADS = (aten._to_copy, aten.copy_)
_FILLED_FACTORY = re.compile(r"(new_)?(zeros|ones|full)(_like)?\.\w+")
_LAZY_FROM_BYTES = 1 << 26

_recorder: "Recorder | None" = None


class Sink:
    """What a recorder needs of a device. By default it does nothing."""

    torch_device: str
    """Where its memory really is."""
    computes_results = True
    """Whether every workgroup runs, so that buffers are worth filling and comparing."""

    def launch(self, call: Call) -> None:
        """Queue a call's kernels on their streams."""

    def flush(self, stream: int | None = None) -> None:
        """Torch is about to use what this stream, or with None any stream, has queued."""

    def mark(self, address: int, size: int, *, initialized: bool) -> None:
        """The host wrote data to these bytes, or poison."""

    def note_compiled_graph(self) -> None:
        """Torch's eager operations will run a graph for which Inductor would have made kernels."""

    def charge(self, work: str, seconds: float, size: int) -> None:
        """Torch is about to do this work on the CPU, for so many estimated seconds and bytes. It may raise."""


def holders(storage: torch.UntypedStorage) -> int:
    """How many tensors, and Python's one storage object, keep this memory alive."""
    return int(torch._C._storage_Use_Count(storage._cdata))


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
            with patched(session.current(), on_call=self._launch), self._seeing_waits(), in_every_thread(_observed):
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

    def _wait_for(self, stream: int | None) -> None:
        """Something now waits for this stream, or with None for all of them."""
        with self._lock, unobserved():
            if self._busy and (stream is None or stream in self._busy):
                self._busy.clear()
                self._add(Join())
                self._device.flush()

    @contextlib.contextmanager
    def _seeing_waits(self) -> Iterator[None]:
        def after(note: Callable[..., None], original: Callable[..., Any]) -> Callable[..., Any]:
            def noting(*args: Any, **kwargs: Any) -> Any:
                result = original(*args, **kwargs)
                note(*args, **kwargs)
                return result

            return noting

        def recorded(event: Any, stream: Any = None) -> None:
            event.irguard_stream = (stream or torch.cuda.current_stream()).cuda_stream

        def awaited(event: Any, stream: Any = None) -> None:
            self._wait_for(getattr(event, "irguard_stream", None))

        cuda, event, stream = torch.cuda, torch.cuda.Event, torch.cuda.Stream
        with (
            patched(cuda, synchronize=after(lambda device=None: self._wait_for(None), cuda.synchronize)),
            patched(stream, synchronize=after(lambda it: self._wait_for(it.cuda_stream), stream.synchronize)),
            patched(
                event,
                record=after(recorded, event.record),
                wait=after(awaited, event.wait),
                synchronize=after(awaited, event.synchronize),
            ),
        ):
            yield

    def operate(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Run one ATen operation, and put it on the tape if it writes device memory."""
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
        known = {operand.untyped_storage()._cdata for operand in operands}
        created = {
            place: TensorRef.of(leaf)
            for place, leaf in enumerate([result] if isinstance(result, torch.Tensor) else tree_leaves(result))
            if isinstance(leaf, torch.Tensor)
            and (_on_device(leaf) or virtual.makes_device_tensors())
            and leaf.untyped_storage()._cdata not in known
        }
        mutated = tuple(TensorRef.of(tensor) for tensor in mutated_by(op, args, kwargs) if _on_device(tensor))
        if self._keep_tape:
            seen = [tensor.untyped_storage() for tensor in tensors_in((operands, result)) if _on_device(tensor)]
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
            if op.overloadpacket in UPLOADS and not all(map(_on_device, operands)):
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
    if not op.is_view:
        swallowed.note_torch_work()
    return op(*args, **kwargs) if _recorder is None else _recorder.operate(op, args, kwargs)

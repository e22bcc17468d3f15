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
from irguard.card import hip, library_ops, placement, virtual, virtual_cuda
from irguard.card.operators import COPIES, UNINITIALIZED, Intercepting, mutated_by
from irguard.card.overrides import registry as overrides
from irguard.card.overrides.kernels import noting_copies, overriding
from irguard.card.patching import in_every_thread, patched
from irguard.card.poison import poison
from irguard.card.sink import Sink
from irguard.card.streams import blocking, operations
from irguard.card.streams.calls import StreamCalls
from irguard.card.tape import Join, Step, Tape, TensorRef, TorchOp, contains, holders, is_plain, tensors_in, words
from irguard.frontends import session, swallowed
from irguard.model import Call

aten = torch.ops.aten
_FILLED_FACTORY = re.compile(r"(new_)?(zeros|ones|full)(_like)?\.\w+")
_LAZY_FROM_BYTES = 1 << 26

_recorder: "Recorder | None" = None


class Recorder(StreamCalls):
    def __init__(self, device: Sink, *, expand: bool = True, fill: int = 0, keep_tape: bool = True) -> None:
        """`expand` runs each host launcher for its launches; hashing needs only the call.

        A specialised program is always expanded, since its hash says nothing of its reach in large tensors.
        """
        super().__init__(device)
        self._expand = expand
        self._fill = fill
        self._keep_tape = keep_tape
        self._steps: list[Step] = []
        self._storages: dict[int, torch.UntypedStorage] = {}
        self._lifted: list[TorchOp] = []
        """The steps that upload Python's data where torch calls no operator for it, as in `new_tensor`."""
        self._threads = {threading.get_ident()}
        self._fault: Exception | None = None
        self._busy: set[int] = set()
        self._lock = threading.RLock()

    def call(self, wrapper: Callable[[], Any]) -> tuple[Tape, Any]:
        """The tape, and what the wrapper returned."""
        with self.recording():
            returned = wrapper()
        hip.raise_kept()
        if self._fault is not None:
            raise self._fault  # the wrapper caught it, and may have fallen back on something else
        with unobserved():
            self._drop_workspace_fills(returned)
            self._drop_unneeded_uploads()
        return Tape(self._steps, list(self._storages.values()), len(self._threads) > 1), returned

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        global _recorder
        outer, _recorder = _recorder, self
        try:
            with (
                patched(session.current(), on_call=self._take, allocate=self._variable),
                self._seeing_streams(),
                in_every_thread(_observed),
            ):
                yield
        finally:
            _recorder = outer

    @property
    def device(self) -> Sink:
        return self._device

    def note_direct_read(self, tensor: torch.Tensor) -> None:
        """C code or NumPy is about to read this host tensor."""

    def routinely(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """As `operate`, with fewer questions asked. None if the operation needs them."""

    def _take(self, call: Call) -> None:
        for stream in call.streams:
            blocking.before_work(stream)
        self._launch(noting_copies(call))

    def _variable(self, name: str, data: bytes) -> torch.Tensor:
        """It comes with its module, and not from the wrapper, so it is on no tape."""
        with unobserved():
            return self._device.variable(name, data)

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
        """The tape does not say what waits for what."""
        with self._lock, unobserved():
            if self._busy and (stream is None or stream in self._busy):
                self._busy.clear()
                self._add(Join())
            self._device.wait_for(stream)

    def _flush(self) -> None:
        with unobserved():
            self._device.flush()

    def _read(self, tensor: torch.Tensor, title: str = "Python") -> None:
        if self._device.streams is not None and is_plain(tensor):
            with self._lock, unobserved():
                blocking.before_work(stream := virtual_cuda.current_stream().cuda_stream)
                self._device.flush(stream)
                operations.note_read(self._device.streams, tensor, stream, title)

    def _is_on_host(self, tensor: torch.Tensor) -> bool:
        """In a suite, a temporary inside one of torch's functions is not placed."""
        return placement.is_on_host(tensor) and not (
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
        if op is aten.lift_fresh.default and self._keep_tape and placement.makes_device_tensors() and is_plain(result):
            self._lifted.append(upload := _upload(result, stream))
            self._steps.append(upload)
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
            and (_on_device(leaf) or placement.makes_device_tensors())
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
                step = _upload(result, stream)
            else:
                args, kwargs = tuple(map(_by_reference, args)), {name: _by_reference(v) for name, v in kwargs.items()}
                if kwargs.get("device") is not None:
                    kwargs["device"] = torch.device(self._device.torch_device)
                step = TorchOp(op, args, kwargs, created, mutated, stream, has_launched)
            with self._lock:
                self._add(step)
        return result

    def _run(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if library_ops.is_written_in_python(op):
            operands = tensors_in((args, kwargs))
            is_for_gpu = any(map(_on_device, operands)) and library_ops.has_gpu_kernel(op)
            backend = "CUDA" if is_for_gpu or any(operand.is_cuda for operand in operands) else "CPU"
            with torch._C._EnableTorchFunction(), virtual.answering(), _observed():
                return library_ops.call_kernel(op, backend, args, kwargs)
        if op is aten.empty.memory_format and placement.makes_device_tensors():
            dtype = kwargs.get("dtype") or torch.get_default_dtype()
            if (size := math.prod(args[0]) * dtype.itemsize) >= _LAZY_FROM_BYTES:
                return TensorRef.of(placement.lazy_bytes(size).view(dtype).view(args[0])).tensor()
        return op(*args, **kwargs)

    def _leave_uninitialized(self, tensor: torch.Tensor) -> None:
        if self._device.computes_results and not tensor.is_complex():
            poison(tensor, self._fill)
        if tensor.device.type == "cpu":
            placement.place(tensor)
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

    def _drop_unneeded_uploads(self) -> None:
        """One is needed if only launches use its tensor. If torch does, or the wrapper keeps it, goldens have none."""
        if not self._lifted:
            return
        calls = (step for step in self._steps if isinstance(step, Call))
        addresses = {word for call in calls for arg in call.args for word in words(arg)}
        targets = {id(step): step.mutated[0].storage for step in self._lifted}
        needed = {
            key: storage
            for key, storage in targets.items()
            if storage._cdata not in self._storages and any(contains(storage, word) for word in addresses)
        }
        if any(holders(storage) > 1 for storage in needed.values()):
            gc.collect()
            needed = {key: storage for key, storage in needed.items() if holders(storage) <= 1}
        self._storages.update({storage._cdata: storage for storage in needed.values()})
        self._steps = [step for step in self._steps if id(step) in needed or id(step) not in targets]


def current() -> Recorder | None:
    return _recorder


@contextlib.contextmanager
def unobserved() -> Iterator[None]:
    """For irguard's own use of torch, which is neither on the tape nor on the virtual GPU."""
    with torch._C.DisableTorchFunction(), _disable_current_modes():
        yield


def unrecorded() -> contextlib.AbstractContextManager[Any]:
    """For the user's code, when what it does is on the virtual GPU but belongs on no tape."""
    return _disable_current_modes()


@contextlib.contextmanager
def below_the_recorder(mode: contextlib.AbstractContextManager[Any]) -> Iterator[None]:
    """The mode then gets only what torch itself would compute, and no operator that the project has replaced."""
    with contextlib.ExitStack() as stack:
        for each in (_disable_current_modes(), mode, *_get_current_dispatch_mode_stack()):
            stack.enter_context(each)
        yield


def _upload(tensor: torch.Tensor, stream: int) -> TorchOp:
    """A graph cannot read pageable host memory, so the tape keeps its own copy of what the tensor now holds."""
    target = TensorRef.of(tensor)
    return TorchOp(aten.copy_.default, (target, TensorRef.of(tensor.clone())), {}, {}, (target,), stream)


def _by_reference(argument: Any) -> Any:
    """An ATen argument is a tensor, a list, or neither. `tree_map_only` takes longer than the operation."""
    if isinstance(argument, torch.Tensor):
        return TensorRef.of(argument)
    return tree_map_only(torch.Tensor, TensorRef.of, argument) if tensors_in(argument) else argument


def _on_device(tensor: torch.Tensor) -> bool:
    return tensor.is_cuda or placement.is_placed(tensor)


def _observed() -> contextlib.AbstractContextManager[Any]:
    is_entered = any(getattr(mode, "handler", None) is _operate for mode in _get_current_dispatch_mode_stack())
    return contextlib.nullcontext() if is_entered else Intercepting(_operate)


def _operate(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    hip.raise_kept()
    if _recorder is not None and overrides.is_empty() and (result := _recorder.routinely(op, args, kwargs)) is not None:
        return result
    if placement.places_by_operands():
        return placement.call_by_operands(functools.partial(_operate, op), args, kwargs)
    if (override := overriding(op, args, kwargs, _observed)) is not None:
        return override()
    if not op.is_view:
        swallowed.note_torch_work()
    return op(*args, **kwargs) if _recorder is None else _recorder.operate(op, args, kwargs)

"""What a test does with tensors and kernels, step by step. Unlike a tape, it keeps no memory alive."""

import contextlib
import hashlib
import inspect
import itertools
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from types import FrameType
from typing import Any, cast

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

from irguard.card import placement
from irguard.card.operators import COPIES, UNINITIALIZED, mutated_by, traits_of
from irguard.card.patching import in_every_thread
from irguard.card.recording import unobserved
from irguard.card.tape import Join, TensorRef, is_plain, tensors_in, words
from irguard.model import Call

_DIRECT_READS = (torch.Tensor.tolist, torch.Tensor.numpy, torch.Tensor.__array__)
_LEAST_ADDRESS, _ADDRESS_LIMIT = 1 << 22, 1 << 47
_LARGEST_REREAD = 1 << 20
_DATA = "data "
_APPLY = inspect.unwrap(torch.autograd.Function.apply).__code__
_APPLY_BACKWARD = torch.autograd.function.BackwardCFunction.apply.__code__


@dataclass(eq=False)
class Memory:
    """A storage, on the card or on the host."""

    number: int
    """They are numbered as they first appear."""
    size: int
    dtype: torch.dtype
    """Of the first tensor in it."""
    storage: "weakref.ref[torch.UntypedStorage]"
    origin: str = ""
    """A digest of what it holds: of the operations that computed it, or of the data that it came with."""
    is_fixed: bool = False
    """It was computed outside test code, from constants alone."""
    is_shared: bool = False
    """NumPy may write it with no operation to show for that."""
    pointers: tuple["TensorView", ...] = ()
    """The addresses among that data, which `origin` leaves out."""
    is_blank: bool = False
    """It came from `torch.empty` or the like."""
    is_addressed: bool = False
    holds_results: bool = False
    """A kernel may have written it, or it was computed from such memory."""


@dataclass(frozen=True)
class TensorView:
    memory: Memory
    dtype: torch.dtype
    offset: int
    shape: tuple[int, ...] = ()
    strides: tuple[int, ...] = ()
    origin: str = field(default="", compare=False)
    holds_results: bool = field(default=False, compare=False)
    is_fixed: bool = field(default=False, compare=False)
    """These three are the memory's, as they were at the time."""
    marks: str = field(default="", compare=False)
    """What else torch knows of the tensor: `conj`, `neg`, and `grad` if autograd follows it."""

    @property
    def is_data(self) -> bool:
        """No operation made what it holds, as with `torch.tensor([1, 2])`."""
        return self.origin.startswith(_DATA)

    @property
    def byte(self) -> int:
        return self.offset * self.dtype.itemsize


@dataclass(frozen=True)
class Computed:
    """An ATen operation that writes, with a `TensorView` for each tensor and each address."""

    op: Any
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    operands: tuple[TensorView, ...]
    written: tuple[TensorView, ...]
    stream: int


@dataclass(frozen=True)
class Launched:
    call: Call
    pointers: dict[int, TensorView]
    """For each word of its arguments that is an address."""


@dataclass(frozen=True)
class Read:
    """Python got a value out of some tensors."""

    how: str
    operands: tuple[TensorView, ...]
    value: object = None
    """What `.item()` gave."""


@dataclass(frozen=True)
class Replayed:
    """A graph was played."""


Event = Computed | Launched | Read | Join | Replayed


class Activity:
    def __init__(self) -> None:
        self.on_event: Callable[[Event], None] = lambda event: None
        self.has_origin: Callable[[], bool] = lambda: True
        """Whether an operation that is running now counts towards the `origin` of what it writes."""
        self.given_arrays: Callable[[], list[Any]] = list
        """NumPy arguments of the wrapper that is running. Their data is the test's."""
        self._numbers = itertools.count()
        self._newly_addressed: list[Memory] = []

    def next_number(self) -> int:
        """Memory that appears from now on has a greater one."""
        return next(self._numbers)

    def view(self, tensor: torch.Tensor) -> TensorView | None:
        """None for a tensor that has no plain memory."""
        with unobserved():
            return self._view(tensor)

    @contextlib.contextmanager
    def seeing_direct_reads(self) -> Iterator[None]:
        """These read a CPU tensor with no ATen operation."""
        with in_every_thread(lambda: _DirectReads(self)):
            yield

    def addressed(self, tensor: torch.Tensor) -> None:
        if (view := self.view(tensor)) is not None and not view.memory.is_addressed:
            view.memory.is_addressed = True
            self._newly_addressed.append(view.memory)

    def before(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        """Data is read now, since the operation may change it."""
        for view in filter(None, map(self._view, tensors_in((args, kwargs)))):
            memory = view.memory
            if op.overloadpacket in COPIES and memory.is_shared and memory.size <= _LARGEST_REREAD:
                self._read_data(memory)

    def after(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any], result: Any, stream: int) -> None:
        operands: list[TensorView] = []

        def described(value: Any) -> Any:
            view = self._view(value) if isinstance(value, torch.Tensor) else self._pointer(value)
            if view is None:
                return repr(type(value)) if isinstance(value, torch.Tensor) else _hashable(value)
            operands.append(view)
            return view

        mutated = filter(None, map(self._view, mutated_by(op, args, kwargs)))
        args, kwargs = _mapped(described, (args, kwargs))
        known = {view.memory for view in operands}
        results = (self._view(tensor, is_result=True) for tensor in tensors_in(result))
        created = [view for view in results if view and view.memory not in known]
        if op.overloadpacket in UNINITIALIZED:
            for view in created:
                view.memory.is_blank = True
        elif written := (*created, *mutated):
            computed = self._wrote(Computed(op, tuple(args), kwargs, tuple(operands), written, stream))
            if torch.Tag.dynamic_output_shape in op.tags and _has_mask(op, operands):
                self.on_event(Read("size", computed.written))
        elif torch.Tag.data_dependent_output in op.tags or traits_of(op).name.startswith("aten::_assert"):
            self.on_event(Read(op.__name__, tuple(operands), result))

    def read_directly(self, tensor: torch.Tensor, is_shared: bool) -> None:
        if view := self.view(tensor):
            view.memory.is_shared |= is_shared and not view.holds_results
            self.on_event(Read("tolist", (view,)))

    def pointers(self, call: Call) -> dict[int, TensorView]:
        addresses = (word for arg in call.args if len(arg) >= 8 for word in words(arg))
        return {word: view for word in addresses if (view := self._pointer(word))}

    def launched(self, call: Call) -> None:
        pointers = self.pointers(call)
        # A kernel can reach a tensor through a table of addresses too.
        for memory in (*self._newly_addressed, *(view.memory for view in pointers.values())):
            memory.holds_results = True
        self._newly_addressed.clear()
        self.on_event(Launched(call, pointers))

    def _wrote(self, operation: Computed) -> Computed:
        op, operands = operation.op, operation.operands
        holds_results = any(view.holds_results for view in operands)
        are_constants = all(view.is_fixed or view.is_data or view.memory.is_blank for view in operands)
        is_fixed = are_constants and not holds_results and not traits_of(op).is_random
        origin = ""
        # A test that moves a module to the card does not make its tables the test's own.
        if self.has_origin() or (op is torch.ops.aten._to_copy.default and operands[:1] and operands[0].is_fixed):
            # Torch's releases differ in which of the other keyword arguments they pass.
            numbers = {name: it for name, it in operation.kwargs.items() if type(it) in (int, float, str, TensorView)}
            parts = _mapped(_without_identity, (operation.args, numbers, operation.written))
            origin = _digest(repr((op.__name__, parts)).encode())
        for place, view in enumerate(operation.written):
            view.memory.holds_results |= holds_results
            view.memory.origin, view.memory.is_shared = origin and f"{origin}.{place}", False
            view.memory.is_fixed = is_fixed and bool(origin)
        written = tuple(replace(view, holds_results=view.memory.holds_results) for view in operation.written)
        self.on_event(operation := replace(operation, written=written))
        return operation

    def _view(self, tensor: torch.Tensor, is_result: bool = False) -> TensorView | None:
        if not is_plain(tensor):
            return None
        storage = tensor.untyped_storage()
        memory = vars(storage).get("irguard_memory")
        if memory is None:
            memory = Memory(self.next_number(), storage.nbytes(), tensor.dtype, weakref.ref(storage))
            vars(storage)["irguard_memory"] = memory
            if not is_result:
                memory.is_shared = True
                self._read_data(memory)
        layout = int(tensor.storage_offset()), tuple(tensor.shape), tensor.stride()
        marks = {
            "conj": tensor.is_conj(),
            "neg": tensor.is_neg(),
            "grad": tensor.requires_grad and torch.is_grad_enabled(),
        }
        history = memory.origin, memory.holds_results, memory.is_fixed
        return TensorView(memory, tensor.dtype, *layout, *history, " ".join(filter(marks.get, marks)))

    def _read_data(self, memory: Memory) -> None:
        storage = memory.storage()
        assert storage is not None
        with unobserved():
            data = TensorRef.over(storage).tensor().numpy().copy()
        for number, array in enumerate(self.given_arrays(), 1):
            if array.nbytes == data.nbytes and array.tobytes() == data.tobytes():
                memory.origin = f"{_DATA}of array argument {number}"
                return
        candidates = data[: len(data) // 8 * 8].view(np.uint64)
        pointers = []
        for place in np.flatnonzero((candidates >= _LEAST_ADDRESS) & (candidates < _ADDRESS_LIMIT)):
            if pointer := self._pointer(int(candidates[place])):
                pointers.append(pointer)
                candidates[place] = 0
        memory.origin, memory.pointers = f"{_DATA}{_digest(data.tobytes())}", tuple(pointers)

    def _pointer(self, word: object) -> TensorView | None:
        if type(word) is not int or not _LEAST_ADDRESS <= word < _ADDRESS_LIMIT:
            return None
        storage = placement.storage_at(word)
        if storage is None or (memory := vars(storage).get("irguard_memory")) is None or not memory.is_addressed:
            return None
        return TensorView(memory, torch.uint8, word - storage.data_ptr(), origin=memory.origin)


class _DirectReads(TorchFunctionMode):
    def __init__(self, activity: Activity) -> None:
        self._activity = activity

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in _DIRECT_READS:
            self._activity.read_directly(args[0], is_shared=func is not torch.Tensor.tolist)
        return func(*args, **(kwargs or {}))


def autograd_function_of(frame: FrameType, outer: FrameType | None) -> type | None:
    """The class of which autograd calls this frame's function, if it does so after the frame `outer`."""
    caller = frame.f_back
    while caller is not None and caller is not outer:
        if caller.f_code is _APPLY:
            return cast(type, caller.f_locals["cls"])
        if caller.f_code is _APPLY_BACKWARD:
            return cast(type, caller.f_locals["self"]._forward_cls)
        caller = caller.f_back
    return None


def _has_mask(op: Any, operands: list[TensorView]) -> bool:
    """Indexing gives a size that depends on values only if an index is a mask."""
    return op.overloadpacket is not torch.ops.aten.index or any(view.dtype is torch.bool for view in operands[1:])


def _hashable(value: Any) -> Any:
    return repr(value) if isinstance(value, complex) else value


def _mapped(function: Callable[[Any], Any], value: Any) -> Any:
    """`tree_map` takes longer than a small operation."""
    if isinstance(value, list | tuple):
        return [_mapped(function, item) for item in value]
    return {name: _mapped(function, it) for name, it in value.items()} if isinstance(value, dict) else function(value)


def _without_identity(value: Any) -> Any:
    if isinstance(value, TensorView):
        strides = [stride for size, stride in zip(value.shape, value.strides, strict=True) if size > 1]
        return value.origin, value.byte, value.shape, strides, str(value.dtype)
    return value if isinstance(value, int | float | str) else None


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]

"""A GPU that is not there: real CPU tensors that answer as if they were on it."""

import contextlib
import functools
import mmap
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch._C import _functorch as functorch
from torch.overrides import TorchFunctionMode, _get_current_function_mode_stack
from torch.utils import _device as device_contexts

from irguard.card import fake_tensors, library_ops, mixed_devices, virtual_cuda
from irguard.card.mixed_devices import DeviceSide
from irguard.card.patching import in_every_thread, patched
from irguard.card.storage_index import memory, pinned
from irguard.card.tape import contains, is_plain, tensors_in
from irguard.model import Target

_MAP_NORESERVE = 0x4000
_Tensor: Any = torch.Tensor
_ANSWERS = {
    _Tensor.is_cuda.__get__: True,
    _Tensor.is_cpu.__get__: False,
    _Tensor.device.__get__: virtual_cuda.DEVICE,
    _Tensor.get_device: 0,
}
_TAKE_ADDRESS = (_Tensor.data_ptr, _Tensor.__dlpack__)
# These read a CPU tensor's memory with no ATen operation for the recorder to see.
_READ_DIRECTLY = (_Tensor.tolist, _Tensor.numpy, _Tensor.__array__, _Tensor.__repr__, _Tensor.__format__)
_MOVES = (_Tensor.to, _Tensor.cuda, _Tensor.cpu)
_OF_PINNING = (_Tensor.pin_memory, _Tensor.is_pinned)
_ONLY_ON_THE_HOST = (_Tensor.numpy, _Tensor.__array__)
_PLACED = "irguard_is_placed"
"""Of a sparse tensor, which has no storage of its own."""
_one_hot: Any = torch._C._nn.one_hot
_GIVE_LENGTHS = (torch._pack_padded_sequence, torch._pad_packed_sequence)
"""Their second result is on the host."""
_parse_to: Any = torch._C._nn._parse_to
_RESIZING = {_Tensor.resize_, _Tensor.resize_as_}
_NO_NUMPY = (
    "can't convert cuda:0 device type tensor to numpy. Use Tensor.cpu() to copy the tensor to host memory first."
)
_SAME_ANYWHERE = {
    *(getattr(_Tensor, name).__get__ for name in ("shape", "dtype", "ndim", "layout", "requires_grad")),
    *(_Tensor.size, _Tensor.stride, _Tensor.dim, _Tensor.numel, _Tensor.element_size, _Tensor.is_contiguous),
}
_FLAT = {_Tensor, int, float, bool, slice, torch.dtype, type(None)}
_SPECIAL = {
    *(*_ANSWERS, *_TAKE_ADDRESS, *_READ_DIRECTLY, *_MOVES, *_OF_PINNING, _Tensor.type, torch.device),
    *(_parse_to, _Tensor.type_as, _one_hot, *_GIVE_LENGTHS),
    *device_contexts._device_constructors(),
}

_placed = memory.live

on_read: Callable[[torch.Tensor], None] = lambda tensor: None  # noqa: E731
"""Called before Python takes the values of a tensor that is on the device or pinned."""
on_record_stream: Callable[[torch.UntypedStorage, int], None] = lambda storage, stream: None  # noqa: E731
around_autocast_call: Callable[[], contextlib.AbstractContextManager[None]] = contextlib.nullcontext
"""Entered for each torch function on the device, while any autocast is on."""


class _CurrentCall(threading.local):
    on_device = False
    is_by_operands = False


_thread = _CurrentCall()


@dataclass
class _Gpu:
    owns_every_tensor: bool
    on_address: Callable[[torch.Tensor], None]
    refuses_mixing: bool
    is_default_device: bool = False


_gpu: _Gpu | None = None


def lazy_bytes(size: int) -> torch.Tensor:
    """Zeros that take memory only where they are written."""
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_NORESERVE
    zeros = torch.frombuffer(mmap.mmap(-1, size, flags=flags), dtype=torch.uint8)
    place(zeros)
    return zeros


def place(tensor: torch.Tensor) -> None:
    if functorch.is_functorch_wrapped_tensor(tensor):
        tensor = _with_memory(tensor)
    if type(tensor) is not _Tensor and fake_tensors.has_no_memory(tensor):
        fake_tensors.place(tensor)
    elif tensor.layout is not torch.strided:
        vars(tensor)[_PLACED] = True
    elif not tensor.is_meta:
        place_storage(tensor.untyped_storage())


def place_storage(storage: torch.UntypedStorage) -> None:
    """Also after it has moved or been resized."""
    memory.add(storage)


def storage_at(address: int) -> torch.UntypedStorage | None:
    """The device's storage that holds this byte. Of two that share it, the larger."""
    storage = memory.find(address)
    return storage if storage is not None and contains(storage, address) else None


def storages() -> list[torch.UntypedStorage]:
    """All the device's memory. A test can have thousands of tensors, so this is not for each launch."""
    return [storage for each in list(_placed.values()) if (storage := each()) is not None]


def holds(storage: torch.UntypedStorage) -> bool:
    return storage._cdata in _placed


def is_placed(tensor: torch.Tensor) -> bool:
    if functorch.is_functorch_wrapped_tensor(tensor):
        tensor = _with_memory(tensor)
    if type(tensor) is not _Tensor and fake_tensors.has_no_memory(tensor):
        return fake_tensors.is_on_card(tensor)
    if type(tensor) is not _Tensor and torch.nn.parameter.is_lazy(tensor):
        tensor = tensor.data  # it refuses nearly every other question
    return tensor.untyped_storage()._cdata in _placed if tensor.layout is torch.strided else _PLACED in vars(tensor)


def is_pinned(tensor: torch.Tensor) -> bool:
    return bool(pinned.live) and is_plain(tensor) and tensor.untyped_storage()._cdata in pinned.live


def is_on_host(tensor: torch.Tensor) -> bool:
    return not _on_device(tensor)


def has_host_tensors() -> bool:
    """In a block every tensor is on the card, also one that only the host may hold."""
    return _gpu is None or not _gpu.owns_every_tensor


def is_present() -> bool:
    return _gpu is not None


def _with_memory(tensor: torch.Tensor) -> torch.Tensor:
    """`torch.vmap` and its kin hand out wrappers that have no storage."""
    while functorch.is_functorch_wrapped_tensor(tensor):
        tensor = functorch.get_unwrapped(tensor)
    return tensor


def makes_device_tensors() -> bool:
    """Whether the torch function that this thread is in would have put its results on the GPU."""
    return _thread.on_device


@contextlib.contextmanager
def placing_by_operands() -> Iterator[None]:
    """For operators that no torch function calls, as in a backward pass."""
    outer, _thread.is_by_operands = (_thread.is_by_operands, _thread.on_device), True
    try:
        yield
    finally:
        _thread.is_by_operands, _thread.on_device = outer


def places_by_operands() -> bool:
    return _thread.is_by_operands


def call_by_operands(run: Callable[[Any, Any], Any], args: Any, kwargs: dict[str, Any]) -> Any:
    """An operator with no operands, such as `zeros`, is taken to be where the one before it was."""
    if operands := tensors_in((args, kwargs)):
        _thread.on_device = any(map(_on_device, operands))
    return _call(run, (args, kwargs), {}, _thread.on_device, operands, None)


@contextlib.contextmanager
def between_calls() -> Iterator[None]:
    """For the user's code that torch calls back. It is in no torch function."""
    outer, _thread.on_device = _thread.on_device, False
    try:
        yield
    finally:
        _thread.on_device = outer


def call_on_device(function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    """For a call that is no torch function, and whose results are on the GPU."""
    with torch._C.DisableTorchFunction():
        return _call(function, args, kwargs, True, tensors_in((args, kwargs)), None)


def is_on_device(tensor: torch.Tensor) -> bool:
    """As its `is_cuda` would answer."""
    return _on_device(tensor)


@contextlib.contextmanager
def virtual_gpu(
    target: Target,
    *,
    owns_every_tensor: bool = False,
    refuses_mixing: bool = False,
    on_address: Callable[[torch.Tensor], None] = lambda tensor: None,
) -> Iterator[None]:
    """`on_address` is called before a device tensor's address is given out.

    With `refuses_mixing`, a torch operation on both host and device tensors raises.
    """
    global _gpu
    gpu = _Gpu(owns_every_tensor, on_address, refuses_mixing, _gpu is not None and _gpu.is_default_device)

    def set_default_device(device: Any) -> None:
        gpu.is_default_device = _is_cuda(device)

    outer, _gpu = _gpu, gpu
    try:
        with (
            virtual_cuda.answering_everything(target),
            patched(torch, set_default_device=set_default_device, get_default_device=_default_device),
            patched(torch, from_numpy=_from_numpy) if refuses_mixing else contextlib.nullcontext(),
            patched(torch._C, _from_dlpack=_from_dlpack) if refuses_mixing else contextlib.nullcontext(),
            patched(torch.UntypedStorage, resize_=_resize),
            patched(torch.Tensor, record_stream=_record_stream),
            in_every_thread(answering),
        ):
            yield
    finally:
        _gpu = outer


def answering() -> contextlib.AbstractContextManager[Any]:
    """Also for the user's code that torch calls back, as torch suspends a mode while that mode handles a call."""
    is_entered = any(isinstance(mode, _AsIfOnGpu) for mode in _get_current_function_mode_stack())
    return contextlib.nullcontext() if _gpu is None or is_entered else _AsIfOnGpu()


def _from_numpy(array: Any) -> torch.Tensor:
    """No mode sees this function."""
    tensor: torch.Tensor = torch._C._VariableFunctions.from_numpy(array)
    with torch._C.DisableTorchFunction():
        mixed_devices.settle(tensor, DeviceSide.HOST)
    return tensor


def _from_dlpack(capsule: Any, original: Any = torch._C._from_dlpack) -> torch.Tensor:
    tensor: torch.Tensor = original(capsule)
    with torch._C.DisableTorchFunction():
        if storage_at(tensor.data_ptr()) is not None:
            place(tensor)
    return tensor


def _resize(storage: torch.UntypedStorage, size: int) -> torch.UntypedStorage:
    torch._C.StorageBase.resize_(storage, size)  # type: ignore[attr-defined]
    if holds(storage):
        place_storage(storage)
    return storage


def _default_device() -> torch.device:
    if (device := device_contexts.CURRENT_DEVICE) is not None:  # set by `with torch.device(...)`
        return virtual_cuda.DEVICE if device.type == "cuda" else device
    return virtual_cuda.DEVICE if _gpu is not None and _gpu.is_default_device else torch.device("cpu")


def _with_device_named(func: Any, kwargs: dict[str, Any]) -> dict[str, Any]:
    """For a call that is being traced. `with torch.device(...)` is a mode of torch's, which does this itself."""
    device = kwargs.get("device")
    if device is None and _gpu is not None and _gpu.is_default_device:
        device = "cuda" if func in device_contexts._device_constructors() else None
    return kwargs if device is None else {**kwargs, "device": _named(device)}


def _named(device: Any) -> Any:
    """With no GPU, torch does not know what kind of device a bare index means."""
    return torch.device("cuda", device) if type(device) is int else device


def _is_cuda(device: Any) -> bool:
    return device is not None and (isinstance(device, int) or torch.device(device).type == "cuda")


def _on_device(value: Any) -> bool:
    if not isinstance(value, torch.Tensor):
        return False
    return is_placed(value) or (_gpu is not None and _gpu.owns_every_tensor and not value.is_meta)


def _is_ordinary(func: Any, args: Any) -> bool:
    """Most calls are: the first argument is on the device, and so the results are."""
    if func in _SPECIAL or isinstance(func, library_ops.OPERATORS) or not args:
        return False
    for arg in args:
        if type(arg) not in _FLAT:
            return False
    return type(args[0]) is _Tensor and is_placed(args[0])


class _AsIfOnGpu(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if torch.compiler.is_dynamo_compiling():
            return func(*args, **_with_device_named(func, kwargs or {}))
        if _gpu is None or func in _SAME_ANYWHERE:
            return func(*args, **(kwargs or {}))
        if fake_tensors.are_in_use(types) and func not in _ANSWERS and func is not torch.device:
            is_cast = torch._C._is_any_autocast_enabled() and any(map(_on_device, tensors_in((args, kwargs))))
            with around_autocast_call() if is_cast else contextlib.nullcontext():
                return func(*args, **_with_device_named(func, kwargs or {}))
        if not kwargs and _is_ordinary(func, args):
            return _call(func, args, {}, True, args, _checked(func, args, {}))
        kwargs = dict(kwargs or {})
        if func is torch.device:
            if args == ("cpu",):
                return mixed_devices.CPU
            return _named(args[0]) if args and type(args[0]) is int else func(*args, **kwargs)
        # Only where these matter, since they would change what a suite's tape holds, and so its hashes.
        if _gpu.refuses_mixing and func is _Tensor.type_as:
            return _move(_Tensor.to, *args, *kwargs.values())
        if _gpu.refuses_mixing and func is _parse_to:
            return _parsed(*args, **kwargs)
        if (composite := library_ops.composite(func)) is not None:
            with self:
                return library_ops.call_kernel(composite, "CPU", args, kwargs)
        if func in _ANSWERS and _on_device(args[0]):
            return _ANSWERS[func]
        if func == _Tensor.device.__get__ and mixed_devices.side_of(args[0]) is DeviceSide.HOST:
            return mixed_devices.CPU
        if func is _Tensor.type and _gpu.refuses_mixing:
            return _typed(*args, **kwargs)
        if func in _TAKE_ADDRESS and _on_device(args[0]):
            place(args[0])
            _gpu.on_address(args[0])
        if func in _ONLY_ON_THE_HOST and mixed_devices.side_of(args[0]) is DeviceSide.DEVICE:
            if not kwargs.get("force"):
                raise TypeError(_NO_NUMPY)
            return func(_move(_Tensor.cpu, args[0]), **kwargs)
        if func in _READ_DIRECTLY and (_on_device(args[0]) or is_pinned(args[0])):
            on_read(args[0])
            if _on_device(args[0]):
                torch.cuda.current_stream().synchronize()
        if func is _one_hot and (hot := _without_checks_of_values(*args, **kwargs)) is not None:
            return hot
        if func in _GIVE_LENGTHS:
            data, lengths = _call(func, args, kwargs, _on_device(args[0]), tensors_in(args), None)
            return data, _call(_Tensor.clone, (lengths,), {}, False, (lengths,), DeviceSide.HOST)
        if func in _MOVES:
            return _move(func, *args, **kwargs)
        if func in _OF_PINNING:
            return is_pinned(args[0]) if func is _Tensor.is_pinned else _pinned(args[0])
        if kwargs.pop("pin_memory", None):
            made = self.__torch_function__(func, types, args, kwargs)
            return _pinned(made, is_new=not any(made is operand for operand in tensors_in(args)))
        is_defaulted = func in device_contexts._device_constructors() and kwargs.get("device") is None
        if is_defaulted and _is_cuda(_default_device()):
            kwargs["device"] = "cuda"
        operands = tensors_in((args, kwargs))
        if kwargs.get("device") is None:
            if _gpu.refuses_mixing and is_defaulted and mixed_devices.takes_only_numbers(func, args, kwargs):
                return _call(func, args, kwargs, False, operands, DeviceSide.HOST)
            side = DeviceSide.HOST if is_defaulted and not operands else _checked(func, args, kwargs)
            if side is DeviceSide.HOST and operands and mixed_devices.side_of(operands[0]) is side:
                return _call(func, args, kwargs, False, operands, side)  # as in `host[:length_on_device]`
            return _call(func, args, kwargs, any(map(_on_device, operands)), operands, side)
        side = mixed_devices.side_named(kwargs["device"])
        if side is DeviceSide.DEVICE:
            kwargs["device"] = "cpu"
            if func in mixed_devices.FROM_HOST_DATA:
                is_leaf = kwargs.pop("requires_grad", False)
                moved = _move(_Tensor.cuda, func(*args, **kwargs))
                return moved.requires_grad_() if is_leaf else moved
        return _call(func, args, kwargs, side is DeviceSide.DEVICE, operands, side)


def _pinned(tensor: torch.Tensor, is_new: bool = False) -> torch.Tensor:
    if mixed_devices.side_of(tensor) is DeviceSide.DEVICE:
        raise RuntimeError("cannot pin a tensor that is on the GPU: only dense CPU tensors can be pinned")
    if is_pinned(tensor) or _on_device(tensor):
        return tensor
    copy = tensor if is_new else _call(_Tensor.clone, (tensor,), {}, False, (tensor,), DeviceSide.HOST)
    pinned.add(copy.untyped_storage())
    return copy


def _record_stream(tensor: torch.Tensor, s: Any) -> None:
    """No mode sees it, as torch first refuses a stream that is not of its own class."""
    with torch._C.DisableTorchFunction():
        if mixed_devices.side_of(tensor) is DeviceSide.HOST:
            raise NotImplementedError("Could not run 'aten::record_stream' with arguments from the 'CPU' backend.")
        if is_plain(tensor):
            on_record_stream(tensor.untyped_storage(), s.cuda_stream)


def _without_checks_of_values(input: torch.Tensor, num_classes: int = -1) -> torch.Tensor | None:
    """`one_hot` reads its classes only on the CPU, where that is no wait."""
    if num_classes < 1 or input.dtype is not torch.int64 or not is_placed(input) or not input.numel():
        return None
    with answering():
        zeros = torch.zeros((*input.shape, num_classes), dtype=input.dtype, device="cuda")
        return zeros.scatter_(-1, input[..., None], 1)


def _typed(tensor: torch.Tensor, dtype: Any = None, non_blocking: bool = False) -> Any:
    """`Tensor.type`, whose names of types also name a device."""
    if dtype is None:
        return tensor.type().replace("torch.", "torch.cuda.") if _on_device(tensor) else tensor.type()
    if isinstance(dtype, torch.dtype):
        return _move(_Tensor.to, tensor, dtype)
    name = dtype if isinstance(dtype, str) else f"{dtype.__module__}.{dtype.__name__}"
    on_host = torch.empty(0).type(name.replace("torch.cuda.", "torch."))
    return _move(_Tensor.to, tensor, "cuda" if name.startswith("torch.cuda.") else "cpu", on_host.dtype, non_blocking)


def _checked(func: Any, args: Any, kwargs: dict[str, Any]) -> DeviceSide | None:
    return mixed_devices.check(func, args, kwargs) if _gpu is not None and _gpu.refuses_mixing else None


def _parsed(*args: Any, **kwargs: Any) -> tuple[torch.device | None, torch.dtype | None, bool, Any]:
    """What the arguments of a tensor's or a module's `to` ask for."""
    args = (*map(_named, args[:1]), *args[1:])
    kwargs = {name: _named(value) if name == "device" else value for name, value in kwargs.items()}
    device, dtype, is_asynchronous, layout = _parse_to(*args, **kwargs)
    named = args[0] if args else kwargs.get("device", kwargs.get("tensor"))
    if _on_device(named):
        device = virtual_cuda.DEVICE
    elif device is not None:
        side = mixed_devices.side_of(named) if isinstance(named, torch.Tensor) else mixed_devices.side_named(named)
        device = mixed_devices.CPU if side is DeviceSide.HOST else device
    return device, dtype, is_asynchronous, layout


def _move(func: Any, tensor: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
    was_on_device = _on_device(tensor)
    dtype, copy = None, kwargs.pop("copy", False)
    is_asynchronous = kwargs.get("non_blocking") or (func is _Tensor.cuda and any(args[1:2]))
    if func in (_Tensor.cuda, _Tensor.cpu):
        device: torch.device | None = virtual_cuda.DEVICE if func is _Tensor.cuda else mixed_devices.CPU
    else:
        device, dtype, is_asynchronous, _ = _parsed(*args, **kwargs)
        if device is not None and device.type not in ("cpu", "cuda"):
            return tensor.to(*args, **kwargs)
    on_device = was_on_device if device is None else _is_cuda(device)
    side = mixed_devices.side_of(tensor) if device is None else mixed_devices.side_named(device)
    options = {"dtype": dtype or tensor.dtype, "copy": copy or on_device != was_on_device}
    if "memory_format" in kwargs:
        options["memory_format"] = kwargs["memory_format"]
    if is_asynchronous and on_device != was_on_device:
        options["non_blocking"] = True
    moved = _call(_Tensor.to, (tensor,), options, on_device, (tensor,), side)
    if on_device != was_on_device:
        if is_asynchronous and was_on_device:
            _pinned(moved, is_new=True)
        if moved.grad_fn is not None:  # autograd sees two CPU tensors, and would leave the gradient where it is
            moved.grad_fn.register_hook(functools.partial(_move_back, _Tensor.cpu if on_device else _Tensor.cuda))
    elif side is None and device is not None and moved is tensor:
        mixed_devices.unsettle(moved)  # on a card it might have been a copy on the other side
    return moved


def _move_back(move: Any, gradients: Any, _: Any) -> Any:
    _thread.on_device = move is _Tensor.cuda
    return tuple(gradient if gradient is None else move(gradient) for gradient in gradients)


def _call(
    func: Callable[..., Any],
    args: Any,
    kwargs: dict[str, Any],
    on_device: bool,
    operands: Sequence[Any],
    side: DeviceSide | None,
) -> Any:
    """`operands` are listed beforehand, as `deepcopy` adds its result to an argument. `side` is that of the results."""
    if kwargs and kwargs.get("generator") is not None and _gpu is not None and _gpu.refuses_mixing:
        mixed_devices.check_generator(func, kwargs["generator"], side, operands)
    outer = _thread.on_device, _thread.is_by_operands
    _thread.on_device, _thread.is_by_operands = on_device, False
    try:
        if on_device and torch._C._is_any_autocast_enabled():
            with around_autocast_call():
                result = func(*args, **kwargs)
        else:
            result = func(*args, **kwargs)
    finally:
        _thread.on_device, _thread.is_by_operands = outer
    if on_device:
        for leaf in (result,) if type(result) is _Tensor else tensors_in(result):
            for operand in operands:
                if leaf is operand:
                    if (func in _RESIZING or "out" in kwargs) and is_placed(leaf):
                        place(leaf)
                    break  # `host.copy_(on_device)` returns a host tensor
            else:
                place(leaf)
    if side is not None and _gpu is not None and _gpu.refuses_mixing:
        mixed_devices.settle(result, side, operands)
    return result

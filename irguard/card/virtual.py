"""A GPU that is not there: real CPU tensors that answer as if they were on it."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.overrides import TorchFunctionMode, _get_current_function_mode_stack
from torch.utils import _device as device_contexts

from irguard.card import fake_tensors, library_ops, mixed_devices, moves, placement, virtual_cuda
from irguard.card.mixed_devices import DeviceSide
from irguard.card.patching import in_every_thread, patched
from irguard.card.placement import VirtualGpu
from irguard.card.tape import is_plain, tensors_in
from irguard.model import Target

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
_GIVE_LENGTHS = (torch._pack_padded_sequence, torch._pad_packed_sequence)
"""Their second result is on the host."""
_NO_NUMPY = (
    "can't convert cuda:0 device type tensor to numpy. Use Tensor.cpu() to copy the tensor to host memory first."
)
_SAME_ANYWHERE = {
    *(getattr(_Tensor, name).__get__ for name in ("shape", "dtype", "ndim", "layout", "requires_grad")),
    *(_Tensor.size, _Tensor.stride, _Tensor.dim, _Tensor.numel, _Tensor.element_size, _Tensor.is_contiguous),
}
_FLAT = {_Tensor, int, float, bool, slice, torch.dtype, type(None)}

on_read: Callable[[torch.Tensor], None] = lambda tensor: None  # noqa: E731
"""Called before Python takes the values of a tensor that is on the device or pinned."""
before_resize: Callable[[], None] = lambda: None  # noqa: E731
"""Called before a storage's memory moves."""
on_record_stream: Callable[[torch.UntypedStorage, int], None] = lambda storage, stream: None  # noqa: E731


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
    is_default_device = placement.gpu is not None and placement.gpu.is_default_device
    gpu = VirtualGpu(owns_every_tensor, on_address, refuses_mixing, is_default_device)

    def set_default_device(device: Any) -> None:
        gpu.is_default_device = moves.is_cuda(device)

    with (
        patched(placement, gpu=gpu),
        virtual_cuda.answering_everything(target),
        patched(torch, set_default_device=set_default_device, get_default_device=_default_device),
        patched(torch, from_numpy=_from_numpy) if refuses_mixing else contextlib.nullcontext(),
        patched(torch._C, _from_dlpack=_from_dlpack) if refuses_mixing else contextlib.nullcontext(),
        patched(torch.UntypedStorage, resize_=_resize),
        patched(torch.Tensor, record_stream=_record_stream),
        in_every_thread(answering),
    ):
        yield


def answering() -> contextlib.AbstractContextManager[Any]:
    """Also for the user's code that torch calls back, as torch suspends a mode while that mode handles a call."""
    is_entered = any(isinstance(mode, _AsIfOnGpu) for mode in _get_current_function_mode_stack())
    return contextlib.nullcontext() if placement.gpu is None or is_entered else _AsIfOnGpu()


def _from_numpy(array: Any) -> torch.Tensor:
    """No mode sees this function."""
    tensor: torch.Tensor = torch._C._VariableFunctions.from_numpy(array)
    with torch._C.DisableTorchFunction():
        mixed_devices.settle(tensor, DeviceSide.HOST)
    return tensor


def _from_dlpack(capsule: Any, original: Any = torch._C._from_dlpack) -> torch.Tensor:
    tensor: torch.Tensor = original(capsule)
    with torch._C.DisableTorchFunction():
        if placement.storage_at(tensor.data_ptr()) is not None:
            placement.place(tensor)
    return tensor


def _resize(storage: torch.UntypedStorage, size: int) -> torch.UntypedStorage:
    if placement.holds(storage):
        before_resize()
    torch._C.StorageBase.resize_(storage, size)  # type: ignore[attr-defined]
    if placement.holds(storage):
        placement.place_storage(storage)
    return storage


def _default_device() -> torch.device:
    if (device := device_contexts.CURRENT_DEVICE) is not None:  # set by `with torch.device(...)`
        return virtual_cuda.DEVICE if device.type == "cuda" else device
    return virtual_cuda.DEVICE if placement.gpu is not None and placement.gpu.is_default_device else torch.device("cpu")


def _with_device_named(func: Any, kwargs: dict[str, Any]) -> dict[str, Any]:
    """For a call that is being traced. `with torch.device(...)` is a mode of torch's, which does this itself."""
    device = kwargs.get("device")
    if device is None and placement.gpu is not None and placement.gpu.is_default_device:
        device = "cuda" if func in device_contexts._device_constructors() else None
    return kwargs if device is None else {**kwargs, "device": moves.named(device)}


def _is_ordinary(func: Any, args: Any) -> bool:
    """Most calls are: the first argument is on the device, and so the results are."""
    if func in _SPECIAL or isinstance(func, library_ops.OPERATORS) or not args:
        return False
    for arg in args:
        if type(arg) not in _FLAT:
            return False
    return type(args[0]) is _Tensor and placement.is_placed(args[0])


class _AsIfOnGpu(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if torch.compiler.is_dynamo_compiling():
            return func(*args, **_with_device_named(func, kwargs or {}))
        if (gpu := placement.gpu) is None or func in _SAME_ANYWHERE:
            return func(*args, **(kwargs or {}))
        if fake_tensors.are_in_use(types) and func not in _ANSWERS and func is not torch.device:
            return _call_with_fakes(func, args, kwargs or {})
        if not kwargs and _is_ordinary(func, args):
            return placement.call(func, args, {}, True, args, _checked(gpu, func, args, {}))
        kwargs = dict(kwargs or {})
        if (composite := library_ops.composite(func)) is not None:
            with self:
                return library_ops.call_kernel(composite, "CPU", args, kwargs)
        if func in _SPECIAL and (answer := _answer(gpu, func, args, kwargs)) is not NotImplemented:
            return answer
        if kwargs.pop("pin_memory", None):
            made = _call(gpu, func, args, kwargs)
            return moves.pin(made, is_new=not any(made is operand for operand in tensors_in(args)))
        return _call(gpu, func, args, kwargs)


def _call_with_fakes(func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    is_cast = torch._C._is_any_autocast_enabled() and any(map(placement.is_on_device, tensors_in((args, kwargs))))
    with placement.around_autocast_call() if is_cast else contextlib.nullcontext():
        return func(*args, **_with_device_named(func, kwargs))


def _answer(gpu: VirtualGpu, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """For one of `_SPECIAL`. `NotImplemented` if it is still to be called as any other."""
    if func is torch.device:
        if args == ("cpu",):
            return mixed_devices.CPU
        return moves.named(args[0]) if args and type(args[0]) is int else func(*args, **kwargs)
    if gpu.refuses_mixing and func in _ONLY_IN_TESTS:
        return _ONLY_IN_TESTS[func](*args, **kwargs)
    on_device = bool(args) and placement.is_on_device(args[0])
    if func in _ANSWERS and on_device:
        return _ANSWERS[func]
    if func == _Tensor.device.__get__ and mixed_devices.side_of(args[0]) is DeviceSide.HOST:
        return mixed_devices.CPU
    if func in _MOVES:
        return moves.move(func, *args, **kwargs)
    if func in _OF_PINNING:
        return placement.is_pinned(args[0]) if func is _Tensor.is_pinned else moves.pin(args[0])
    if func in _GIVE_LENGTHS:
        data, lengths = placement.call(func, args, kwargs, on_device, tensors_in(args), None)
        return data, placement.call(_Tensor.clone, (lengths,), {}, False, (lengths,), DeviceSide.HOST)
    if func in _ONLY_ON_THE_HOST and mixed_devices.side_of(args[0]) is DeviceSide.DEVICE:
        if not kwargs.get("force"):
            raise TypeError(_NO_NUMPY)
        return func(moves.move(_Tensor.cpu, args[0]), **kwargs)
    if func in _TAKE_ADDRESS and on_device:
        placement.place(args[0])
        gpu.on_address(args[0])
    if func in _READ_DIRECTLY and (on_device or placement.is_pinned(args[0])):
        on_read(args[0])
        if on_device:
            torch.cuda.current_stream().synchronize()
    return NotImplemented


def _call(gpu: VirtualGpu, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """Its results go to the device that it names, or else to that of its operands."""
    is_defaulted = func in device_contexts._device_constructors() and kwargs.get("device") is None
    if is_defaulted and moves.is_cuda(_default_device()):
        kwargs["device"] = "cuda"
    operands = tensors_in((args, kwargs))
    if kwargs.get("device") is None:
        if gpu.refuses_mixing and is_defaulted and mixed_devices.takes_only_numbers(func, args, kwargs):
            return placement.call(func, args, kwargs, False, operands, DeviceSide.HOST)
        side = DeviceSide.HOST if is_defaulted and not operands else _checked(gpu, func, args, kwargs)
        if side is DeviceSide.HOST and operands and mixed_devices.side_of(operands[0]) is side:
            return placement.call(func, args, kwargs, False, operands, side)  # as in `host[:length_on_device]`
        return placement.call(func, args, kwargs, any(map(placement.is_on_device, operands)), operands, side)
    side = mixed_devices.side_named(kwargs["device"])
    if side is DeviceSide.DEVICE:
        kwargs["device"] = "cpu"
        if func in mixed_devices.FROM_HOST_DATA:
            is_leaf = kwargs.pop("requires_grad", False)
            moved = moves.move(_Tensor.cuda, func(*args, **kwargs))
            return moved.requires_grad_() if is_leaf else moved
    return placement.call(func, args, kwargs, side is DeviceSide.DEVICE, operands, side)


def _checked(gpu: VirtualGpu, func: Any, args: Any, kwargs: dict[str, Any]) -> DeviceSide | None:
    return mixed_devices.check(func, args, kwargs) if gpu.refuses_mixing else None


def _record_stream(tensor: torch.Tensor, s: Any) -> None:
    """No mode sees it, as torch first refuses a stream that is not of its own class."""
    with torch._C.DisableTorchFunction():
        if mixed_devices.side_of(tensor) is DeviceSide.HOST:
            raise NotImplementedError("Could not run 'aten::record_stream' with arguments from the 'CPU' backend.")
        if is_plain(tensor):
            on_record_stream(tensor.untyped_storage(), s.cuda_stream)


def _one_hot(input: torch.Tensor, num_classes: int = -1) -> Any:
    """Torch reads the classes to check them only on the CPU, where that is no wait."""
    if num_classes < 1 or input.dtype is not torch.int64 or not placement.is_placed(input) or not input.numel():
        return NotImplemented
    with answering():
        zeros = torch.zeros((*input.shape, num_classes), dtype=input.dtype, device="cuda")
        return zeros.scatter_(-1, input[..., None], 1)


_ONLY_IN_TESTS: dict[Any, Callable[..., Any]] = {
    _Tensor.type_as: lambda tensor, other: moves.move(_Tensor.to, tensor, other),
    _Tensor.type: moves.typed,
    moves.parse_to: moves.parsed,
    torch._C._nn.one_hot: _one_hot,
}
"""They would change what a suite's tape holds, and so its hashes."""
_SPECIAL = {
    *(*_ANSWERS, *_TAKE_ADDRESS, *_READ_DIRECTLY, *_MOVES, *_OF_PINNING, *_GIVE_LENGTHS, *_ONLY_IN_TESTS),
    *(torch.device, *device_contexts._device_constructors()),
}

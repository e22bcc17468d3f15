"""Which tensors are on the virtual GPU, and where the results of each call go."""

import contextlib
import mmap
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch._C import _functorch as functorch

from irguard.card import fake_tensors, mixed_devices
from irguard.card.mixed_devices import DeviceSide
from irguard.card.storage_index import memory, pinned
from irguard.card.tape import contains, is_plain, tensors_in

_Tensor: Any = torch.Tensor

_MAP_NORESERVE = 0x4000
_PLACED = "irguard_is_placed"
"""Of a tensor that has no storage of its own: a sparse one, or a subclass that wraps others."""
_RESIZING = {_Tensor.resize_, _Tensor.resize_as_}

_placed = memory.live
around_autocast_call: Callable[[], contextlib.AbstractContextManager[None]] = contextlib.nullcontext
"""Entered for each torch function on the device, while any autocast is on."""


class _CurrentCall(threading.local):
    on_device = False
    is_by_operands = False


_thread = _CurrentCall()


@dataclass
class VirtualGpu:
    owns_every_tensor: bool
    on_address: Callable[[torch.Tensor], None]
    refuses_mixing: bool
    is_default_device: bool = False


gpu: VirtualGpu | None = None


def lazy_bytes(size: int) -> torch.Tensor:
    """Zeros that take memory only where they are written."""
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_NORESERVE
    zeros = torch.frombuffer(mmap.mmap(-1, size, flags=flags), dtype=torch.uint8)
    place(zeros)
    return zeros


def place(tensor: torch.Tensor) -> None:
    if functorch.is_functorch_wrapped_tensor(tensor):
        tensor = unwrapped(tensor)
    if (type(tensor) is not _Tensor and fake_tensors.has_no_memory(tensor)) or tensor.layout is not torch.strided:
        if not fake_tensors.is_traced(tensor):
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
        tensor = unwrapped(tensor)
    if type(tensor) is not _Tensor and fake_tensors.has_no_memory(tensor):
        return _PLACED in vars(tensor) or fake_tensors.is_on_card(tensor)
    if type(tensor) is not _Tensor and torch.nn.parameter.is_lazy(tensor):
        tensor = tensor.data  # it refuses nearly every other question
    return tensor.untyped_storage()._cdata in _placed if tensor.layout is torch.strided else _PLACED in vars(tensor)


def is_pinned(tensor: torch.Tensor) -> bool:
    return bool(pinned.live) and is_plain(tensor) and tensor.untyped_storage()._cdata in pinned.live


def is_on_device(value: Any) -> bool:
    """As its `is_cuda` would answer."""
    if not isinstance(value, torch.Tensor):
        return False
    return is_placed(value) or (gpu is not None and gpu.owns_every_tensor and not value.is_meta)


def is_on_host(tensor: torch.Tensor) -> bool:
    return not is_on_device(tensor)


def has_host_tensors() -> bool:
    """In a block every tensor is on the card, also one that only the host may hold."""
    return gpu is None or not gpu.owns_every_tensor


def is_present() -> bool:
    return gpu is not None


def unwrapped(tensor: torch.Tensor) -> torch.Tensor:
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


def follows_operands() -> bool:
    """For an operator whose operands are all on the GPU: whether its results simply go there too."""
    if _thread.is_by_operands:
        _thread.on_device = True
        return not torch._C._is_any_autocast_enabled()
    return _thread.on_device


def set_makes_device_tensors(on_device: bool) -> None:
    """For the rest of this call, as when a gradient has crossed to the other side."""
    _thread.on_device = on_device


def call_by_operands(run: Callable[[Any, Any], Any], args: Any, kwargs: dict[str, Any]) -> Any:
    """An operator with no operands, such as `zeros`, is taken to be where the one before it was."""
    if operands := tensors_in((args, kwargs)):
        _thread.on_device = any(map(is_on_device, operands))
    return call(run, (args, kwargs), {}, _thread.on_device, operands, None)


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
        return call(function, args, kwargs, True, tensors_in((args, kwargs)), None)


def call(
    func: Callable[..., Any],
    args: Any,
    kwargs: dict[str, Any],
    on_device: bool,
    operands: Sequence[Any],
    side: DeviceSide | None,
) -> Any:
    """`operands` are listed beforehand, as `deepcopy` adds its result to an argument. `side` is that of the results."""
    if kwargs and kwargs.get("generator") is not None and gpu is not None and gpu.refuses_mixing:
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
    if side is not None and gpu is not None and gpu.refuses_mixing:
        mixed_devices.settle(result, side, operands)
    return result

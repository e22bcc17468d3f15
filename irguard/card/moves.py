"""Moves tensors between the host and the virtual GPU, as `to`, `cuda`, `cpu`, `type` and `pin_memory` do."""

import functools
from typing import Any

import torch

from irguard.card import mixed_devices, placement, virtual_cuda
from irguard.card.mixed_devices import DeviceSide
from irguard.card.storage_index import pinned

_Tensor: Any = torch.Tensor
parse_to: Any = torch._C._nn._parse_to


def named(device: Any) -> Any:
    """With no GPU, torch does not know what kind of device a bare index means."""
    return torch.device("cuda", device) if type(device) is int else device


def is_cuda(device: Any) -> bool:
    return device is not None and (isinstance(device, int) or torch.device(device).type == "cuda")


def pin(tensor: torch.Tensor, is_new: bool = False) -> torch.Tensor:
    if mixed_devices.side_of(tensor) is DeviceSide.DEVICE:
        raise RuntimeError("cannot pin a tensor that is on the GPU: only dense CPU tensors can be pinned")
    if placement.is_pinned(tensor) or placement.is_on_device(tensor):
        return tensor
    copy = tensor if is_new else placement.call(_Tensor.clone, (tensor,), {}, False, (tensor,), DeviceSide.HOST)
    pinned.add(copy.untyped_storage())
    return copy


def typed(tensor: torch.Tensor, dtype: Any = None, non_blocking: bool = False) -> Any:
    """`Tensor.type`, whose names of types also name a device."""
    if dtype is None:
        return tensor.type().replace("torch.", "torch.cuda.") if placement.is_on_device(tensor) else tensor.type()
    if isinstance(dtype, torch.dtype):
        return move(_Tensor.to, tensor, dtype)
    name = dtype if isinstance(dtype, str) else f"{dtype.__module__}.{dtype.__name__}"
    on_host = torch.empty(0).type(name.replace("torch.cuda.", "torch."))
    return move(_Tensor.to, tensor, "cuda" if name.startswith("torch.cuda.") else "cpu", on_host.dtype, non_blocking)


def parsed(*args: Any, **kwargs: Any) -> tuple[torch.device | None, torch.dtype | None, bool, Any]:
    """What the arguments of a tensor's or a module's `to` ask for."""
    args = (*map(named, args[:1]), *args[1:])
    kwargs = {name: named(value) if name == "device" else value for name, value in kwargs.items()}
    device, dtype, is_asynchronous, layout = parse_to(*args, **kwargs)
    given = args[0] if args else kwargs.get("device", kwargs.get("tensor"))
    if placement.is_on_device(given):
        device = virtual_cuda.DEVICE
    elif device is not None:
        side = mixed_devices.side_of(given) if isinstance(given, torch.Tensor) else mixed_devices.side_named(given)
        device = mixed_devices.CPU if side is DeviceSide.HOST else device
    return device, dtype, is_asynchronous, layout


def move(func: Any, tensor: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
    was_on_device = placement.is_on_device(tensor)
    dtype, copy = None, kwargs.pop("copy", False)
    is_asynchronous = kwargs.get("non_blocking") or (func is _Tensor.cuda and any(args[1:2]))
    if func in (_Tensor.cuda, _Tensor.cpu):
        device: torch.device | None = virtual_cuda.DEVICE if func is _Tensor.cuda else mixed_devices.CPU
    else:
        device, dtype, is_asynchronous, _ = parsed(*args, **kwargs)
        if device is not None and device.type not in ("cpu", "cuda"):
            return tensor.to(*args, **kwargs)
    on_device = was_on_device if device is None else is_cuda(device)
    side = mixed_devices.side_of(tensor) if device is None else mixed_devices.side_named(device)
    options = {"dtype": dtype or tensor.dtype, "copy": copy or on_device != was_on_device}
    if "memory_format" in kwargs:
        options["memory_format"] = kwargs["memory_format"]
    if is_asynchronous and on_device != was_on_device:
        options["non_blocking"] = True
    moved = placement.call(_Tensor.to, (tensor,), options, on_device, (tensor,), side)
    if on_device != was_on_device:
        if is_asynchronous and was_on_device:
            pin(moved, is_new=True)
        if moved.grad_fn is not None:  # autograd sees two CPU tensors, and would leave the gradient where it is
            moved.grad_fn.register_hook(functools.partial(_move_back, _Tensor.cpu if on_device else _Tensor.cuda))
    elif side is None and device is not None and moved is tensor:
        mixed_devices.unsettle(moved)  # on a card it might have been a copy on the other side
    return moved


def _move_back(back: Any, gradients: Any, _: Any) -> Any:
    placement.set_makes_device_tensors(back is _Tensor.cuda)
    return tuple(gradient if gradient is None else back(gradient) for gradient in gradients)

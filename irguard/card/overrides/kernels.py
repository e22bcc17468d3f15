"""Finds the override that an ATen call would meet on a card, and runs it as a card would."""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import torch
from torch._C import DispatchKey
from torch.utils._pytree import tree_map_only

from irguard.card import fake_tensors, mixed_devices, placement, virtual, virtual_cuda
from irguard.card.operators import Intercepting, mutated_by, traits_of
from irguard.card.overrides import gpu_paths, registry
from irguard.card.tape import is_plain, tensors_in
from irguard.model import Call

Mode = Callable[[], contextlib.AbstractContextManager[Any]]

_COMPOSITES = ("CompositeExplicitAutogradNonFunctional", "CompositeExplicitAutograd", "CompositeImplicitAutograd")
_NOT_COMPOSITE_ON_A_GPU = ("aten::copy_", "aten::_foreach_", "aten::convolution", "aten::_convolution")
_COPIES = (torch.ops.aten.copy_.default, torch.ops.aten._to_copy.default, torch.ops.aten.clone.default)
_LAZY_VIEWS = (DispatchKey.Conjugate, DispatchKey.Negative, DispatchKey.ZeroTensor)
_AUTOGRAD = (DispatchKey.AutogradFunctionality, DispatchKey.AutogradOther, DispatchKey.ADInplaceOrView)


class _NextCall(threading.local):
    """What is known of an operator that is on its way to the dispatch mode. Each field is that operator, or None."""

    skips_override: Any = None
    """An override is falling back on torch's kernel."""
    runs_composite: Any = None
    """It asked for the kernel that serves any device, even if the GPU has one of its own."""
    keeps_autograd: Any = None
    """Torch has no gradient for it, so autograd must follow what its override does."""


class _RunningOverride(threading.local):
    op: Any = None


next_call, _running = _NextCall(), _RunningOverride()


def overriding(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any], mode: Mode) -> Callable[[], Any] | None:
    """For a dispatch mode: what to call in the operator's place, if anything. `mode` enters that mode again."""
    if registry.is_empty() or op.namespace != "aten":
        return None
    is_skipped, is_forced, keeps_autograd = (op is it for it in _take_next_call())
    if not is_for_the_card(op, args, kwargs) or registry.is_ignoring():
        return None
    if not is_skipped and (kernel := registry.kernel_of(traits_of(op).name)) is not None:
        return functools.partial(_run_override, op, kernel, args, kwargs, mode, keeps_autograd)
    if (path := gpu_paths.path(traits_of(op).name, args, kwargs)) is not None:
        return functools.partial(_run_parts, path, mode)
    key = composite_key(op) if is_forced else _composite_on_a_gpu(op)
    if key is None or not _meets_an_override(op, key, args, kwargs):
        return None
    return functools.partial(_run_composite, op, key, args, kwargs, mode)


def _take_next_call() -> tuple[Any, Any, Any]:
    known = next_call.skips_override, next_call.runs_composite, next_call.keeps_autograd
    vars(next_call).clear()
    return known


def is_for_the_card(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    """Whether the dispatcher would choose the kernel for dense tensors on the GPU."""
    operands = tensors_in((args, kwargs))
    are_dense = all(is_plain(each) and not each.is_quantized for each in map(placement.unwrapped, operands))
    if not are_dense or fake_tensors.are_in_use(()):
        return False
    if kwargs.get("device") is not None and (kind := torch.device(kwargs["device"]).type) != "cpu":
        return kind == "cuda"
    if any(operand.is_cuda or placement.is_on_device(operand) for operand in operands):
        return True
    return placement.makes_device_tensors() and "device" in traits_of(op).defaults


@contextlib.contextmanager
def as_the_projects_code() -> Iterator[None]:
    """For a kernel that torch calls while it handles one of the project's calls."""
    with torch._C._EnableTorchFunction(), virtual.answering(), placement.between_calls():
        yield


def _run_override(
    op: Any, kernel: Callable[..., Any], args: Any, kwargs: dict[str, Any], mode: Mode, keeps_autograd: bool
) -> Any:
    operands = tensors_in((args, kwargs))
    if not any(operand.is_cuda for operand in operands):
        kwargs = _with_true_device(op, operands, kwargs)
    outer, _running.op = _running.op, op
    try:
        with _dispatching(*_LAZY_VIEWS, *(_AUTOGRAD if keeps_autograd else ())), as_the_projects_code(), mode():
            return kernel(*args, **kwargs)
    finally:
        _running.op = outer


def noting_copies(call: Call) -> Call:
    """A launch by an override of a copy may store what was never written, as torch's own copy may."""
    return replace(call, only_copies=True) if _running.op in _COPIES else call


def _with_true_device(op: Any, operands: list[torch.Tensor], kwargs: dict[str, Any]) -> dict[str, Any]:
    """By now the device that the project named has become the CPU, or has been dropped."""
    device = kwargs.get("device")
    if "device" not in traits_of(op).defaults or (device is not None and device.type == "cuda"):
        return kwargs
    is_for_card = placement.makes_device_tensors()
    if device is None and operands and placement.is_on_device(operands[0]) == is_for_card:
        return kwargs
    return {**kwargs, "device": virtual_cuda.DEVICE if is_for_card else mixed_devices.CPU}


@contextlib.contextmanager
def _dispatching(*keys: DispatchKey) -> Iterator[None]:
    """Torch turns these off for a dispatch mode, but not for a kernel."""
    with contextlib.ExitStack() as stack:
        for key in keys:
            stack.enter_context(torch._C._SetExcludeDispatchKeyGuard(key, False))
        yield


def composite_key(op: Any) -> DispatchKey | None:
    """That of the operator's kernel for any device, which calls other operators."""
    return next((getattr(DispatchKey, key) for key in _COMPOSITES if registry.has_kernel(op.name(), key)), None)


@functools.cache
def _composite_on_a_gpu(op: Any) -> DispatchKey | None:
    """A build for the CPU does not say which operators have a GPU kernel. Nearly all that have a CPU kernel do."""
    if registry.has_kernel(op.name(), "CPU") or op.name().startswith(_NOT_COMPOSITE_ON_A_GPU):
        return None
    key = composite_key(op)
    return None if traits_of(op).is_view and key != DispatchKey.CompositeImplicitAutograd else key


def _run_composite(op: Any, key: DispatchKey, args: Any, kwargs: dict[str, Any], mode: Mode) -> Any:
    return _run_parts(lambda: op._op_dk(key, *args, **kwargs), mode)


def _run_parts(composite: Callable[[], Any], mode: Mode) -> Any:
    with _dispatching(*_LAZY_VIEWS), mode():
        return composite()


class _MayMeetOverride(Exception):
    pass


def _meets_an_override(op: Any, key: DispatchKey, args: Any, kwargs: dict[str, Any]) -> bool:
    """Tries the composite with its writes left out. One that meets none stays one step of the tape, as it was."""
    spare = {id(tensor): torch.empty_like(tensor) for tensor in mutated_by(op, args, kwargs)}
    if spare:
        args, kwargs = tree_map_only(torch.Tensor, lambda tensor: spare.get(id(tensor), tensor), (args, kwargs))
    try:
        _run_composite(op, key, args, kwargs, lambda: Intercepting(_try))
    except Exception:  # also an error that a missing write caused: running the parts one by one is never wrong
        return True
    return False


def _try(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """One part of a composite that is only being tried. It must change no tensor and no generator."""
    traits = traits_of(op)
    if registry.kernel_of(traits.name) is not None:
        raise _MayMeetOverride
    if (key := _composite_on_a_gpu(op)) is not None:
        return _run_composite(op, key, args, kwargs, lambda: Intercepting(_try))
    if written := mutated_by(op, args, kwargs):
        results = len(op._schema.returns)
        return written[0] if results == 1 else tuple(written) if results else None
    if traits.is_random:
        raise _MayMeetOverride
    return op(*args, **kwargs)

"""Sees overrides being registered, and answers the calls by which one falls back on torch's own kernel."""

import contextlib
import functools
import re
import weakref
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

import torch
from torch._C import DispatchKey, DispatchKeySet
from torch._library.utils import RegistrationHandle
from torch._ops import OpOverload
from torch.library import Library
from torch.utils._python_dispatch import _get_current_dispatch_mode_stack

from irguard.card import placement
from irguard.card.operators import Intercepting
from irguard.card.overrides import gpu_paths, kernels, registry
from irguard.card.overrides.registry import Override, has_kernel
from irguard.card.patching import patched

_CUDA = DispatchKeySet(DispatchKey.CUDA)
_ABOVE_MODES = ("Autograd", "AutogradCUDA", "Conjugate", "Negative")
_TORCHS_OWN = r"torch[./]_native\b"
"""Torch registers some kernels in Python too. Which ones depends on its build, and no hash may."""
_impl: Callable[..., None] = Library.impl
_redispatch = OpOverload.redispatch


@contextlib.contextmanager
def answering(is_virtual: bool = True) -> Iterator[None]:
    """On a real GPU, overrides are only noted, since torch's dispatcher finds them there."""
    with contextlib.ExitStack() as stack:
        if vars(Library)["impl"] is not _register:
            stack.enter_context(patched(Library, impl=_register))
            stack.enter_context(_noting_earlier_ones())
        if is_virtual:
            stack.enter_context(patched(OpOverload, redispatch=_redispatched))
        if is_virtual and hasattr(torch.library, "get_kernel"):
            stack.enter_context(patched(torch.library, get_kernel=functools.partial(_kernel, torch.library.get_kernel)))
        yield


def _register(library: Library, op_name: Any, fn: Any, dispatch_key: str = "", **options: Any) -> None:
    name = op_name.name() if isinstance(op_name, OpOverload) else str(op_name)
    name = name if "::" in name else f"{library.ns}::{name}"
    key = dispatch_key or library.dispatch_key
    is_projects = callable(fn) and not re.match(_TORCHS_OWN, getattr(fn, "__module__", None) or "")
    if not name.startswith("aten::") or not is_projects or fn is torch.library.fallthrough_kernel:
        _impl(library, op_name, fn, dispatch_key, **options)
        return
    _impl(library, op_name, functools.partial(_above_modes, fn) if key in _ABOVE_MODES else fn, key, **options)
    if key == "CUDA":
        owner = weakref.ref(library)
        kernel = functools.partial(fn, _CUDA) if options.get("with_keyset") else fn
        registry.add(name, Override(kernel, lambda: getattr(owner(), "m", None) is not None))
    _come_before_autograd(library, name, key)


@contextlib.contextmanager
def _noting_earlier_ones() -> Iterator[None]:
    """The overrides from before the card, as when a block is entered. Their kernels are reached through torch."""
    library = Library("aten", "IMPL")
    for entry in list(torch.library._impls):
        namespace, stem, key = entry.split("/")
        name = f"aten::{stem}"
        if namespace != "aten" or key not in ("CUDA", "AutogradCUDA") or registry.kernel_of(name) is not None:
            continue
        if re.search(rf"^{key}: .*{_TORCHS_OWN}", torch._C._dispatch_dump(name), re.MULTILINE):
            continue
        if key == "CUDA":
            is_registered = functools.partial(torch.library._impls.__contains__, entry)
            registry.add(name, Override(functools.partial(_call_registered, name), is_registered))
        _come_before_autograd(library, name, key)
    try:
        yield
    finally:
        library._destroy()


def _call_registered(name: str, /, *args: Any, **kwargs: Any) -> Any:
    op = _operator(name)
    parameters = zip(args, op._schema.arguments, strict=False)
    # A mode is given a number where an operator takes a tensor, but `redispatch` refuses one.
    args = tuple(torch.as_tensor(arg) if str(parameter.type) == "Tensor" else arg for arg, parameter in parameters)
    return _redispatch(op, _CUDA, *args, **kwargs)


def _operator(name: str) -> Any:
    packet, _, overload = name.removeprefix("aten::").partition(".")
    return getattr(getattr(torch.ops.aten, packet), overload or "default")


def _is_observed() -> bool:
    """Whether the call is the project's, and not irguard's own."""
    return any(isinstance(mode, Intercepting) for mode in _get_current_dispatch_mode_stack())


def _above_modes(kernel: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Runs a kernel whose dispatch key comes before any dispatch mode, so that torch itself calls it."""
    is_answered = _is_observed() and not registry.is_ignoring()
    with kernels.as_the_projects_code() if is_answered else contextlib.nullcontext():
        return kernel(*args, **kwargs)


def _come_before_autograd(library: Library, name: str, key: str) -> None:
    """The CPU's autograd would run first, and take a composite apart before any mode saw it."""
    if key == "CUDA":
        name = gpu_paths.CALLERS.get(name, name)
    if key == "AutogradCUDA" or (key == "CUDA" and _is_implicit(name)):
        companion: Any = Library("aten", "IMPL")  # the project's may be for one key only
        companion.m.impl(name, "AutogradCPU", functools.partial(_autograd, name), False)
        library._registration_handles.append(RegistrationHandle(companion._destroy))


def _is_implicit(name: str) -> bool:
    return has_kernel(name, "CompositeImplicitAutograd") and not has_kernel(name, "CPU")


def _autograd(name: str, /, *args: Any, **kwargs: Any) -> Any:
    """The kernel for `AutogradCPU`. For a call on the card, it goes where `AutogradCUDA` would."""
    op = _operator(name)
    with torch._C.DisableTorchFunction():
        is_skipped = kernels.next_call.skips_override is op
        is_card = not is_skipped and _is_observed() and kernels.is_for_the_card(op, args, kwargs)
        is_card = is_card and not registry.is_ignoring()
        if is_card and has_kernel(name, "AutogradCUDA"):
            key = DispatchKey.AutogradCUDA
        elif _is_implicit(name) and not (is_card and registry.kernel_of(name)):
            if is_card and (path := gpu_paths.path(name, args, kwargs)) is not None:
                return path()
            key = DispatchKey.CompositeImplicitAutograd
            vars(kernels.next_call).clear()
        elif has_kernel(name, "Autograd"):
            key = DispatchKey.Autograd
        else:
            key = DispatchKey.AutogradCUDA if is_card else DispatchKey.AutogradPrivateUse1  # torch's fallback
            kernels.next_call.keeps_autograd = op
        return op._op_dk(key, *args, **kwargs)


def _redispatched(op: OpOverload, /, keyset: DispatchKeySet, *args: Any, **kwargs: Any) -> Any:
    """Below the modes, torch's kernel would touch the card's memory unseen."""
    with torch._C.DisableTorchFunction():
        is_card = op.namespace == "aten" and _is_observed() and kernels.is_for_the_card(op, args, kwargs)
    if not is_card or registry.is_ignoring():
        return _redispatch(op, keyset, *args, **kwargs)
    if keyset.has(DispatchKey.Python):
        return placement.call_on_device(functools.partial(_redispatch, op, keyset), args, kwargs)
    key = keyset.highestPriorityTypeId()
    if key == DispatchKey.CUDA:
        with torch._C._AutoDispatchBelowADInplaceOrView():
            return op(*args, **kwargs)
    if key == DispatchKey.Undefined and kernels.composite_key(op) is not None:
        return _torchs_own(op, args, kwargs, runs_composite=op.name() != "aten::copy_")
    return _redispatch(op, keyset, *args, **kwargs)


def _kernel(get_kernel: Callable[..., Any], op: Any, dispatch_key: Any) -> Any:
    name = op.name() if isinstance(op, OpOverload) else str(op)
    if not name.startswith("aten::") or dispatch_key not in ("CUDA", DispatchKey.CUDA):
        return get_kernel(op, dispatch_key)
    op, override = _operator(name), registry.kernel_of(name)

    def call_boxed(keyset: DispatchKeySet, /, *args: Any, **kwargs: Any) -> Any:
        return _torchs_own(op, args, kwargs) if override is None else override(*args, **kwargs)

    return SimpleNamespace(call_boxed=call_boxed, op_handle=op._handle)


def _torchs_own(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any], runs_composite: bool = False) -> Any:
    kernels.next_call.skips_override, kernels.next_call.runs_composite = op, op if runs_composite else None
    try:
        with contextlib.nullcontext() if _is_implicit(op.name()) else torch._C._AutoDispatchBelowADInplaceOrView():
            return op(*args, **kwargs)
    finally:
        vars(kernels.next_call).clear()

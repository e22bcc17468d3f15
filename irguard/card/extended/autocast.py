"""The card's autocast. Torch's own casts only tensors that are really on a GPU, so its kernels are replaced."""

import contextlib
import functools
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from torch._library import custom_ops
from torch.utils._pytree import tree_map_only

from irguard.card import placement, virtual
from irguard.card.patching import patched
from irguard.card.tape import tensors_in

_Key = torch._C.DispatchKey
_OF_THE_CARD, _OF_THE_HOST = (torch._C.DispatchKeySet(key) for key in (_Key.AutocastCUDA, _Key.AutocastCPU))
_Policy = Callable[[Sequence[torch.Tensor]], torch.dtype]


def _narrow(tensors: Sequence[torch.Tensor]) -> torch.dtype:
    return torch.get_autocast_dtype("cuda")


def _wide(tensors: Sequence[torch.Tensor]) -> torch.dtype:
    return torch.float32


def _widest(tensors: Sequence[torch.Tensor]) -> torch.dtype:
    return torch.float32 if any(tensor.dtype is torch.float32 for tensor in tensors) else _narrow(tensors)


_POLICIES = {"LOWER_PRECISION_FP": _narrow, "FP32": _wide, "FP32_SET_OPT_DTYPE": _wide, "PROMOTE": _widest}
_ALSO_WIDE = ("norm.Scalar", "norm.ScalarOpt_dim", "trace")
"""The norms are in a list of another form, and a GPU's `trace` calls `sum`."""


@contextlib.contextmanager
def answering() -> Iterator[None]:
    def cast_on_the_card(*args: Any, **kwargs: Any) -> Any:
        with virtual.answering():
            return cast(*args, **kwargs)

    @contextlib.contextmanager
    def around_call() -> Iterator[None]:
        replace_kernels_once()
        with torch._C._IncludeDispatchKeyGuard(_Key.AutocastCUDA), torch._C._ExcludeDispatchKeyGuard(_OF_THE_HOST):
            yield

    with contextlib.ExitStack() as stack:
        replace_kernels_once = functools.cache(lambda: stack.callback(_replace_kernels()._destroy))
        stack.enter_context(patched(placement, around_autocast_call=around_call))
        for module in (custom_ops, torch.library):
            if "_cast" in vars(module):  # `register_autocast` came in torch 2.7
                cast = vars(module)["_cast"]
                stack.enter_context(patched(module, _cast=cast_on_the_card))
        yield


def _listed() -> Iterator[tuple[str, _Policy]]:
    """The lists change with each release of torch, whose wheel has them in a header."""
    header = (Path(torch.__file__).parent / "include" / "ATen" / "autocast_mode.h").read_text()
    for name, policy in _POLICIES.items():
        (entries,) = re.findall(rf"#define AT_FORALL_{name}\(_\)((?:.*\\\n)*.*)", header)
        for packet, overload in re.findall(r"_\((\w+)(?:, (\w+))?\)", entries):
            yield f"{packet}.{overload}".rstrip("."), policy
    yield from ((name, _wide) for name in _ALSO_WIDE)


def _replace_kernels() -> torch.library.Library:
    library = torch.library.Library("aten", "IMPL")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that a kernel is replaced
        for name, policy in _listed():
            packet, _, overload = name.partition(".")
            op = getattr(getattr(torch.ops.aten, packet), overload or "default")
            library.impl(name, functools.partial(_with_casts, op, policy), "AutocastCUDA")
    return library


def _with_casts(op: Any, policy: _Policy, /, *args: Any, **kwargs: Any) -> Any:
    def is_cast(tensor: torch.Tensor) -> bool:
        is_on_the_card = tensor.is_cuda or not placement.is_on_host(tensor)
        return is_on_the_card and tensor.is_floating_point() and tensor.dtype is not torch.float64

    dtype = policy(list(filter(is_cast, tensors_in((args, kwargs)))))
    with torch._C._ExcludeDispatchKeyGuard(_OF_THE_CARD):
        args, kwargs = tree_map_only(torch.Tensor, lambda it: it.to(dtype) if is_cast(it) else it, (args, kwargs))
        return op(*args, **kwargs)

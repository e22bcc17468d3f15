"""Ops that a project defines in Python with `torch.library`.

Torch suspends a mode while that mode handles a call. Their kernels launch and allocate like any other wrapper, so they
are called directly, with the modes entered again.
"""

import functools
from typing import Any

import torch
from torch._ops import OpOverload, OpOverloadPacket

OPERATORS = (OpOverload, OpOverloadPacket)
_BACKENDS = ("CUDA", "CPU", "CompositeExplicitAutograd")
_COMPOSITES = ("", "CompositeImplicitAutograd")


def is_written_in_python(op: OpOverload) -> bool:
    return _has_kernel(op, _BACKENDS)


def has_gpu_kernel(op: OpOverload) -> bool:
    return _has_kernel(op, ("CUDA",))


def composite(function: Any) -> OpOverload | None:
    """The op, if its one kernel serves all devices and autograd too. Such an op never reaches a dispatch mode."""
    if isinstance(function, OpOverloadPacket) and function.overloads() == ["default"]:
        function = function.default
    is_composite = isinstance(function, OpOverload) and _has_kernel(function, _COMPOSITES)
    return function if is_composite and not is_written_in_python(function) else None


def call_kernel(op: OpOverload, backend: str, args: Any, kwargs: dict[str, Any]) -> Any:
    keys = torch._C.DispatchKeySet(getattr(torch._C.DispatchKey, backend))
    required, optional, none_by_default = _parameters(op)
    named = dict(zip(optional, args[required:], strict=False)) | kwargs
    # Torch fills in the default of `ScalarType dtype=None`, but refuses that None from a caller.
    given = {name: value for name, value in named.items() if value is not None or name not in none_by_default}
    return op.redispatch(keys, *args[:required], **given)


@functools.cache
def _parameters(op: OpOverload) -> tuple[int, list[str], set[str]]:
    """How many positional ones have no default, the names of the rest, and those whose default is None."""
    parameters = op._schema.arguments
    required = sum(not each.has_default_value() and not each.kwarg_only for each in parameters)
    none_by_default = {each.name for each in parameters if each.has_default_value() and each.default_value is None}
    return required, [each.name for each in parameters[required:]], none_by_default


def _has_kernel(op: OpOverload, keys: tuple[str, ...]) -> bool:
    if op.namespace in ("aten", "prims"):
        return False
    name = op.name().replace("::", "/")
    return any(f"{name}/{key}" in torch.library._impls for key in keys)

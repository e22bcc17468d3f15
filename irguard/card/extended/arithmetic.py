"""Torch's operations as a GPU has them, where the CPU's differ."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._pytree import tree_flatten, tree_leaves, tree_map_only, tree_unflatten

from irguard.card import mixed_devices, placement
from irguard.card.extended import attention, scaled_products
from irguard.card.operators import HALVES, traits_of, without_computing
from irguard.card.tape import tensors_in
from irguard.model import Unsupported

aten = torch.ops.aten
_Kernel = Callable[[Any, tuple[Any, ...], dict[str, Any]], Any]
_PRODUCTS = "mm bmm addmm baddbmm addbmm mv addmv dot convolution convolution_backward"
_REDUCTIONS = """
    _log_softmax _log_softmax_backward_data _softmax_backward_data nll_loss_forward nll_loss2d_forward
    native_group_norm native_group_norm_backward native_layer_norm_backward embedding_dense_backward
"""
"""The CPU rounds their partial sums to halves, and a GPU does not."""


class NoCpuKernel(Unsupported, NotImplementedError):
    """A card may well lack it too, and code that expects that catches torch's own error."""


def compute(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return _kernels().get(op.overloadpacket, as_on_the_cpu)(op, args, kwargs)


def differs(op: Any) -> bool:
    return op.overloadpacket in _kernels()


def as_on_the_cpu(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    try:
        return op(*args, **kwargs)
    except NotImplementedError as error:
        cause = str(error).partition(". ")[0]
    if _is_on_the_card(args):
        from torch._decomp import decomposition_table  # slow to import

        if cause.endswith(("'Half'", "'BFloat16'")) and not traits_of(op).written:
            return _in_f32(op, args, kwargs)
        if "'CPU' backend" in cause and op in decomposition_table:
            return decomposition_table[op](*args, **kwargs)
    raise NoCpuKernel(f"torch's {op}", reason=f"it has no CPU kernel: {cause}")


@functools.cache
def _kernels() -> dict[Any, _Kernel]:
    named: dict[str, _Kernel] = {
        **dict.fromkeys(_PRODUCTS.split(), _product),
        **dict.fromkeys(_REDUCTIONS.split(), _reduction),
        **dict.fromkeys(("_scaled_mm", "_scaled_mm_v2"), _scaled_product),
        **dict.fromkeys(attention.NAMES, attention.compute),
        "_softmax": _softmax,
        "native_layer_norm": _layer_norm,
        "histc": _histogram,
    }
    return {getattr(aten, name): kernel for name, kernel in named.items() if hasattr(aten, name)}


def _is_on_the_card(args: Any) -> bool:
    return not all(map(placement.is_on_host, tensors_in(args)))


def _is_refusable(tensor: torch.Tensor) -> bool:
    """In a block, tensors that count as the card's may be a reference that was written for the CPU."""
    return mixed_devices.side_of(tensor) is mixed_devices.DeviceSide.DEVICE


def _product(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """A GPU sums in f32 too, and most CPUs are a hundred times slower in halves."""
    tensors = tensors_in(args)
    last = tensors[-1]
    if (last.itemsize == 1 or not (last.is_floating_point() or last.is_complex())) and _is_refusable(last):
        raise NotImplementedError(f'"{op.overloadpacket.__name__}_cuda" not implemented for {last.dtype}')
    if op._overloadname.startswith("dtype"):
        dtype = args[len(tensors)]
        if dtype not in (last.dtype, torch.float32) or tensors[-2].dtype != last.dtype:
            raise RuntimeError("out_dtype must be the same as input dtype or fp32 for fp16/bf16 inputs")
    elif (dtype := last.dtype) not in HALVES or any(it.dtype != dtype for it in tensors_in((args, kwargs))):
        return as_on_the_cpu(op, args, kwargs)  # which refuses mixed types, as a GPU does
    if any(tensor.layout is not torch.strided for tensor in tensors):
        return as_on_the_cpu(op, args, kwargs)
    wide = [_widened(arg) for arg in args if not isinstance(arg, torch.dtype)]
    options = {name: value for name, value in kwargs.items() if not isinstance(value, torch.Tensor)}
    result = tree_map_only(torch.Tensor, lambda it: it.to(dtype), op.overloadpacket.default(*wide, **options))
    return kwargs["out"].resize_(result.shape).copy_(result) if "out" in kwargs else result


def _reduction(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    is_narrow = args[0].dtype in HALVES and not traits_of(op).written
    return _in_f32(op, args, kwargs) if is_narrow and _is_on_the_card(args) else as_on_the_cpu(op, args, kwargs)


def _softmax(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    widens = args[2] and op is aten._softmax.default
    return op(args[0].float(), args[1], False) if widens else as_on_the_cpu(op, args, kwargs)


def _layer_norm(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """A GPU keeps the mean and the deviation in f32, and takes no weights of another type."""
    x = args[0]
    if x.dtype not in HALVES or kwargs or not _is_on_the_card(args):
        return as_on_the_cpu(op, args, kwargs)
    if other := next((each.dtype for each in tensors_in(args) if each.dtype != x.dtype and _is_refusable(x)), None):
        raise RuntimeError(f"expected scalar type {x.dtype} but found {other}")
    result, *statistics = op(*map(_widened, args))
    return result.to(x.dtype), *statistics


def _histogram(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if args[0].is_floating_point() or "out" in kwargs:
        return as_on_the_cpu(op, args, kwargs)
    return op(args[0].double(), *args[1:], **kwargs).to(args[0].dtype)


def _scaled_product(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return (scaled_products.compute if _is_on_the_card(args) else as_on_the_cpu)(op, args, kwargs)


def _widened(value: Any) -> Any:
    if isinstance(value, torch.dtype):
        return torch.float32 if value in HALVES else value
    return tree_map_only(torch.Tensor, lambda tensor: tensor.to(_widened(tensor.dtype)), value)


def _in_f32(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Each result is rounded once, to the type that torch's rules for meta tensors give it."""
    metas = tree_leaves(without_computing(op, args, dict(kwargs), lambda meta: meta))
    results, shape = tree_flatten(op(*map(_widened, args), **{name: _widened(it) for name, it in kwargs.items()}))
    pairs = zip(results, metas, strict=True)
    return tree_unflatten([it if it is None or meta is None else it.to(meta.dtype) for it, meta in pairs], shape)

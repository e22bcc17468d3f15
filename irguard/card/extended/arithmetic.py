"""Torch's operations as a GPU has them, where the CPU's differ, and what each costs."""

import math
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from irguard.card.operators import traits_of
from irguard.card.tape import tensors_in
from irguard.model import Unsupported

aten = torch.ops.aten
UNSAFE_VIEW = aten._unsafe_view
_HALVES = (torch.float16, torch.bfloat16)
_MATRIX_PRODUCTS = {aten.mm: 0, aten.bmm: 0, aten._int_mm: 0, aten._scaled_mm: 0, aten.addmm: 1, aten.baddbmm: 1}
"""With the place of the left matrix among the arguments."""
_ATTENTION = (aten._scaled_dot_product_flash_attention_for_cpu,)
_WIDENED = {aten.mm, aten.bmm, aten.addmm, aten.baddbmm, aten.convolution, aten.convolution_backward}
_LOOKUPS = {aten.index, aten.index_select, aten.index_put_, aten.gather, UNSAFE_VIEW}

_SECONDS_PER_CALL = 6e-5
_SECONDS_PER_ELEMENT = 1e-9
_SECONDS_PER_RANDOM_ELEMENT = 8e-9
_SECONDS_PER_MULTIPLY = 3e-11


def compute(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if op.overloadpacket in _WIDENED and args[0].dtype in _HALVES and "out" not in kwargs:
        # A GPU sums in f32 too, and most CPUs are a hundred times slower in halves.
        if op._overloadname == "dtype":
            place = len(tensors_in(args))
            return _in_f32(op.overloadpacket.default, args[:place] + args[place + 1 :], kwargs, args[place])
        return _in_f32(op, args, kwargs, args[0].dtype)
    if op is aten._log_softmax.default and args[0].dtype in _HALVES:
        return _in_f32(op, args, kwargs, args[0].dtype)  # the CPU rounds each row's sum to a half, and a GPU does not
    if op is aten.histc.default and not args[0].is_floating_point():
        return op(args[0].double(), *args[1:], **kwargs).to(args[0].dtype)
    if op is aten._scaled_mm.default:
        return _scaled_product(*args, **kwargs)
    return as_on_the_cpu(op, args, kwargs)


def as_on_the_cpu(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    try:
        return op(*args, **kwargs)
    except NotImplementedError as error:
        raise Unsupported(f"torch's {op}", reason=f"it has no CPU kernel: {str(error).partition('. ')[0]}") from None


def _in_f32(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any], dtype: torch.dtype) -> Any:
    result = op(*tree_map_only(torch.Tensor, torch.Tensor.float, args), **kwargs)
    return tree_map_only(torch.Tensor, lambda tensor: tensor.to(dtype), result)


def _scaled_product(
    a: torch.Tensor,
    b: torch.Tensor,
    scale_a: torch.Tensor,
    scale_b: torch.Tensor,
    bias: torch.Tensor | None = None,
    scale_result: torch.Tensor | None = None,
    out_dtype: torch.dtype | None = None,
    use_fast_accum: bool = False,
) -> torch.Tensor:
    is_plain = scale_a.numel() in (1, a.shape[0]) and scale_b.numel() in (1, b.shape[1]) and scale_result is None
    if not is_plain or scale_a.dtype != torch.float32:
        raise Unsupported("torch._scaled_mm with block scales or a scale for the result")
    product = a.float() @ b.float() * scale_a.reshape(-1, 1) * scale_b.reshape(1, -1)
    return (product if bias is None else product + bias).to(out_dtype or a.dtype)


def elements_made(op: Any, args: tuple[Any, ...]) -> int:
    """The size of the result, where it can be far greater than that of the operands."""
    traits = traits_of(op)
    if (place := traits.size_place) is not None and place < len(args) and op.overloadpacket is not UNSAFE_VIEW:
        return int(math.prod(args[place]))
    if (place := _MATRIX_PRODUCTS.get(op.overloadpacket)) is not None:
        return int(math.prod(args[place].shape[:-1]) * args[place + 1].shape[-1])
    shapes = [arg.shape for arg in args if isinstance(arg, torch.Tensor)]
    if len(shapes) > 1 and traits.is_pointwise:
        axes = max(map(len, shapes))
        return math.prod(max(shape[-axis] for shape in shapes if len(shape) >= axis) for axis in range(1, axes + 1))
    return 0


def seconds(op: Any, args: tuple[Any, ...], made: int) -> float:
    """An estimate that is the same on every machine."""
    packet = op.overloadpacket
    multiplies = 0
    if packet in _MATRIX_PRODUCTS:
        multiplies = made * args[_MATRIX_PRODUCTS[packet]].shape[-1]
    elif packet in _ATTENTION:
        multiplies = 2 * args[0].numel() * args[1].shape[-2]
    elif packet is aten.convolution:
        multiplies = args[0].numel() // max(args[0].shape[1], 1) * args[1].numel() // math.prod(args[3])
    elements = max([made, *(tensor.numel() for tensor in tensors_in(args[packet in _LOOKUPS :]))])
    per_element = _SECONDS_PER_RANDOM_ELEMENT if traits_of(op).is_random else _SECONDS_PER_ELEMENT
    return float(_SECONDS_PER_CALL + elements * per_element + multiplies * _SECONDS_PER_MULTIPLY)


def is_routine(op: Any) -> bool:
    """Whether it is torch's own, runs as on the CPU, and costs `routine_seconds` of its largest operand."""
    traits = traits_of(op)
    is_special = op.overloadpacket in {
        *_WIDENED,
        *_MATRIX_PRODUCTS,
        *_ATTENTION,
        *_LOOKUPS,
        aten.histc,
        aten._log_softmax,
    }
    return op.namespace == "aten" and not is_special and not traits.is_random and traits.size_place is None


def routine_seconds(elements: int) -> float:
    return _SECONDS_PER_CALL + elements * _SECONDS_PER_ELEMENT

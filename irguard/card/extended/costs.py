"""What each of torch's operations costs on the CPU, by an estimate that is the same on every machine."""

import math
from typing import Any

import torch

from irguard.card.operators import traits_of
from irguard.card.tape import tensors_in

aten = torch.ops.aten
UNSAFE_VIEW = aten._unsafe_view
_MATRIX_PRODUCTS = {aten.mm: 0, aten.bmm: 0, aten._int_mm: 0, aten._scaled_mm: 0, aten.addmm: 1, aten.baddbmm: 1}
"""With the place of the left matrix among the arguments."""
_ATTENTION = (aten._scaled_dot_product_flash_attention_for_cpu,)
_LOOKUPS = {aten.index, aten.index_select, aten.index_put_, aten.gather, UNSAFE_VIEW}

_SECONDS_PER_CALL = 6e-5
_SECONDS_PER_ELEMENT = 1e-9
_SECONDS_PER_RANDOM_ELEMENT = 8e-9
_SECONDS_PER_MULTIPLY = 3e-11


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
    """Whether it is torch's own, and costs `routine_seconds` of its largest operand."""
    traits = traits_of(op)
    is_special = op.overloadpacket in {*_MATRIX_PRODUCTS, *_ATTENTION, *_LOOKUPS, aten.convolution}
    return op.namespace == "aten" and not is_special and not traits.is_random and traits.size_place is None


def routine_seconds(elements: int) -> float:
    return _SECONDS_PER_CALL + elements * _SECONDS_PER_ELEMENT

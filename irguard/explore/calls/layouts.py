"""The same values in other places in memory."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch

from irguard.card import placement
from irguard.card.poison import poison
from irguard.card.tape import TensorRef
from irguard.explore.calls.pending import TensorFacts
from irguard.explore.rounding import as_numbers

Strides = tuple[int, ...]

_PADDING = 16
"""Elements. Triton compiles anew for a stride that is no multiple of this."""
_FAR = 3 << 30
"""Elements from the first row to the last: more than an i32 counts."""
_LARGEST_FILLED_BYTES = 1 << 26


@dataclass(frozen=True)
class Layout:
    name: str
    title: str
    """In words that follow the tensor's name."""
    strides: Callable[[TensorFacts, int], Strides | None]
    """From the tensor and its position. None if this layout is nothing new for it."""
    offset: int = 0
    conjugates: bool = False

    def strides_for(self, operand: TensorFacts, position: int) -> Strides | None:
        is_expanded = any(size > 1 and not step for size, step in zip(operand.shape, operand.strides, strict=True))
        return None if math.prod(operand.shape) < 2 or is_expanded else self.strides(operand, position)

    def copy_of(self, tensor: torch.Tensor, position: int) -> torch.Tensor:
        """What lies between its elements is poison."""
        if (strides := self.strides_for(TensorFacts.of(tensor), position)) is None:
            return tensor
        # With room for a kernel that takes it to be contiguous.
        count = self.offset + max(span(tensor.shape, strides), tensor.numel()) + _PADDING * _PADDING
        memory = placement.lazy_bytes(count * tensor.itemsize).view(tensor.dtype)
        if memory.nbytes <= _LARGEST_FILLED_BYTES and not tensor.is_complex():
            poison(memory, 0)
        copy = TensorRef(memory.untyped_storage(), tensor.dtype, self.offset, tuple(tensor.shape), strides).tensor()
        overlaid = tuple(slice(None) if stride else slice(1) for stride in strides)
        as_numbers(copy)[overlaid] = as_numbers(tensor.conj() if self.conjugates else tensor)[overlaid]
        return copy.conj() if self.conjugates else copy

    def code(self, name: str, operand: TensorFacts, position: int) -> str:
        """What does the same in a test."""
        if self.offset:
            return f"{name} = torch.cat([{name}.new_zeros(1), {name}.flatten()])[1:].view({name}.shape)"
        if self.conjugates:
            return f"{name} = {name}.conj_physical().conj()"
        if self is EXPANDED:
            return f"{name} = {name}.new_ones(()).expand({name}.shape)"
        return f"{name} = {name}.new_empty_strided({operand.shape}, {self.strides(operand, position)}).copy_({name})"


def span(shape: tuple[int, ...], strides: Strides) -> int:
    return 1 + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))


def order_of(operand: TensorFacts) -> list[int]:
    """Its dimensions, innermost first."""
    return sorted(range(len(operand.shape)), key=lambda axis: (operand.strides[axis], -axis))


def packed(shape: tuple[int, ...], order: list[int], gaps: dict[int, int] | None = None) -> Strides:
    """`gaps` are the unused elements after a dimension."""
    strides, step = [0] * len(shape), 1
    for axis in order:
        strides[axis] = step
        step = step * max(shape[axis], 1) + (gaps or {}).get(axis, 0)
    return tuple(strides)


def _long_axes(operand: TensorFacts) -> list[int]:
    return [axis for axis in order_of(operand) if operand.shape[axis] > 1]


def _padded(operand: TensorFacts, position: int) -> Strides | None:
    """By another amount for each argument, so that none can borrow another's strides."""
    axes = _long_axes(operand)[:-1]
    return packed(operand.shape, order_of(operand), dict.fromkeys(axes, _PADDING * (position + 1))) if axes else None


def _swapped(operand: TensorFacts, first: int) -> Strides | None:
    if len(axes := _long_axes(operand)[first : first + 2]) < 2:
        return None
    swap = {axes[0]: axes[1], axes[1]: axes[0]}
    return packed(operand.shape, [swap.get(axis, axis) for axis in order_of(operand)])


def _transposed(operand: TensorFacts, position: int) -> Strides | None:
    return _swapped(operand, 0) or tuple(2 * stride for stride in packed(operand.shape, order_of(operand)))


def _far(operand: TensorFacts, position: int) -> Strides | None:
    if len(axes := _long_axes(operand)) < 2:
        return None
    strides = list(packed(operand.shape, order_of(operand)))
    strides[axes[-1]] = _FAR // (operand.shape[axes[-1]] - 1) // _PADDING * _PADDING
    return tuple(strides)


FAR = Layout("far", "stretched past 2 GiB", _far)
EXPANDED = Layout("expanded", "expanded from one element", lambda operand, _: (0,) * len(operand.shape))
CONJUGATED = Layout(
    "conjugated",
    "stored as its conjugate",
    lambda operand, _: packed(operand.shape, order_of(operand)) if operand.dtype.is_complex else None,
    conjugates=True,
)
NEAR = (
    Layout("padded", "in padded rows", _padded),
    Layout("transposed", "transposed, or in every second element", _transposed),
    Layout("swapped", "with two outer dimensions swapped", lambda operand, _: _swapped(operand, 1)),
    Layout("offset", "at an odd offset", lambda operand, _: packed(operand.shape, order_of(operand)), offset=1),
)

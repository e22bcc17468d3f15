"""Other values for the random tensors that a test draws. Changed at the source, they reach its reference too."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import torch

from irguard.model import Frame

_PEAK, _SHIFT = 80, 50
"""An f32 holds the exponential of each value, so a plain softmax passes. It does not hold that of their difference."""
_NORMAL = {torch.randn, torch.randn_like, torch.Tensor.normal_}
DRAWING = {*_NORMAL, torch.rand, torch.rand_like, torch.Tensor.uniform_, torch.randint, torch.randperm}


@dataclass(frozen=True)
class Draw:
    place: Frame
    shape: tuple[int, ...]
    dtype: torch.dtype
    is_unbounded: bool
    """Its distribution has no ends, so the test has not said that a value is too large."""

    @classmethod
    def of(cls, function: object, tensor: torch.Tensor, place: Frame) -> "Draw":
        return cls(place, tuple(tensor.shape), tensor.dtype, function in _NORMAL)


@dataclass(frozen=True)
class Redraw:
    position: int
    """Among the test's draws."""
    name: str
    code: str
    """What it does to a tensor `x`."""
    write: Callable[[torch.Tensor], object]


def redraws(draws: Sequence[Draw]) -> Iterator[Redraw]:
    """Each pattern in turn, for each draw."""
    usable = [(n, it) for n, it in enumerate(draws) if it.dtype.is_floating_point and math.prod(it.shape) > 1]
    patterns = [[*_patterns(position, draw)] for position, draw in usable]
    for turn in range(max(map(len, patterns), default=0)):
        yield from (each[turn] for each in patterns if turn < len(each))


def filling(position: int, where: torch.Tensor, value: float) -> Redraw:
    count, first = int(where.sum()), where.nonzero()[0].tolist()
    code = f"x[unread] = {value}, for the {count:,} elements from {first} on that the reference does not read"
    return Redraw(position, f"unread-{value}", code, lambda tensor: tensor.masked_fill_(where, value))


def _patterns(position: int, draw: Draw) -> Iterator[Redraw]:
    row = tuple(size // 2 for size in draw.shape[:-1])
    longest = max(range(len(draw.shape)), key=lambda axis: (draw.shape[axis], axis))
    early, late = (
        (*[slice(None)] * longest, it)
        for it in (slice(draw.shape[longest] // 2), slice(draw.shape[longest] // 2, None))
    )
    start: tuple[int | slice, ...] = (*row, slice(draw.shape[-1] - 1))
    if draw.is_unbounded:
        code = f"x{_index(early)} += {_SHIFT}; x{_index(late)} -= {_SHIFT}"
        yield Redraw(position, "falling", code, lambda x: (x[early].add_(_SHIFT), x[late].sub_(_SHIFT)))
        yield Redraw(position, "inf", f"x{_index(start)} = -inf", lambda x: x[start].fill_(-math.inf))
    yield Redraw(position, "zeros", f"x{_index(row)} = 0", lambda x: x[row].zero_())
    if draw.is_unbounded:
        yield Redraw(position, "large", f"x *= {_PEAK} / x.abs().max()", lambda x: x.mul_(_PEAK / x.abs().max()))
        yield Redraw(position, "low", f"x -= {_SHIFT}", lambda x: x.sub_(_SHIFT))


def _index(parts: Sequence[int | slice]) -> str:
    texts = (
        f"{part.start or ''}:{'' if part.stop is None else part.stop}" if isinstance(part, slice) else str(part)
        for part in parts
    )
    return f"[{', '.join(texts) or ':'}]"

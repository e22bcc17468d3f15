"""A tensor argument that is only part of its storage."""

from dataclasses import dataclass
from functools import cached_property


@dataclass(frozen=True)
class View:
    address: int
    dtype: str
    """As torch spells it: `int32`."""
    itemsize: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    parent_strides: frozenset[int]
    """In bytes: those of the dimensions that indexing took away, as `x[0]` does the first of `x`."""

    @cached_property
    def layout(self) -> tuple[tuple[tuple[int, int], ...], int]:
        """Its bytes as runs: the count and the stride in bytes of each level, outermost first, and a run's length."""
        levels: list[tuple[int, int]] = []
        run = span = self.itemsize
        for stride, count in sorted(zip(self.strides, self.shape, strict=True)):
            if count == 1 or stride == 0:
                continue
            stride *= self.itemsize
            end = span + (count - 1) * stride
            if stride < span or (stride == span and not levels):
                levels, run = [], end  # where dimensions interleave, the gaps between them count as inside
            elif levels and stride == levels[0][0] * levels[0][1]:
                levels[0] = levels[0][0] * count, levels[0][1]
            else:
                levels.insert(0, (count, stride))
            span = end
        return tuple(levels), run

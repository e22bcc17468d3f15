"""A tensor argument that is only part of its storage."""

from dataclasses import dataclass
from functools import cached_property


@dataclass(frozen=True)
class RemovedDimension:
    """One that indexing took away, as `x[0]` does the first of `x`."""

    stride: int
    """In bytes."""
    size: int
    index: int


@dataclass(frozen=True)
class View:
    address: int
    dtype: str
    """As torch spells it: `int32`."""
    itemsize: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    removed: frozenset[RemovedDimension]
    padded_shape: tuple[int, ...] = ()
    """Its shape, with the room that follows each dimension if that only rounds the size up."""

    @cached_property
    def before_indexing(self) -> "View":
        """Its bytes at every index of the removed dimensions. Its own dimensions keep their sizes."""
        dimensions = [(size, stride * self.itemsize) for size, stride in zip(self.shape, self.strides, strict=True)]
        dimensions += [(each.size, each.stride) for each in self.removed]
        shape, strides = zip((self.itemsize, 1), *dimensions, strict=True)
        address = self.address - sum(each.index * each.stride for each in self.removed)
        return View(address, "uint8", 1, shape, strides, frozenset(), shape)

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

"""A tensor argument that is only part of its storage."""

from collections.abc import Iterator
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
        run = self.itemsize
        for count, stride, span in self._from_the_inside():
            if stride < span or (stride == span and not levels):
                levels, run = [], span + (count - 1) * stride
            elif levels and stride == levels[0][0] * levels[0][1]:
                levels[0] = levels[0][0] * count, levels[0][1]
            else:
                levels.insert(0, (count, stride))
        return tuple(levels), run

    @property
    def interleaves(self) -> bool:
        """Whether its dimensions do, as after `unfold`. Its `layout` then takes in the gaps between them."""
        return any(stride < span for _, stride, span in self._from_the_inside())

    def _from_the_inside(self) -> Iterator[tuple[int, int, int]]:
        """Each dimension that moves: its size, its stride in bytes, and the bytes that those before it span."""
        span = self.itemsize
        for stride, count in sorted(zip(self.strides, self.shape, strict=True)):
            if count != 1 and stride != 0:
                yield count, stride * self.itemsize, span
                span += (count - 1) * stride * self.itemsize

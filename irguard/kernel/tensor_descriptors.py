"""gfx1250's tensor descriptors, and the pieces into which one cuts its tile.

The fields are those of AMD's CDNA5 instruction set guide (10.11), as tensor_dma.h in its rocjitsu reads them.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from irguard.kernel.arrays import Array, compact, concatenate, reinterpret
from irguard.kernel.context import Context

PIECE_SIZES = (16, 4, 2, 1)
_MOST_BYTES = 1 << 20
"""A tile is in LDS, so only a descriptor that is garbage has more."""


def _field(words: Array, first: int, count: int) -> Array:
    pair = words[..., first // 32 : first // 32 + 2].astype(np.int64)
    return compact((pair[..., :1] | pair[..., -1:] << 32) >> first % 32 & (1 << count) - 1)


class TensorDescriptor:
    """Each field has a value for each wave. Dimension 0 is contiguous, and is counted in bytes."""

    def __init__(self, control: Array, second: Array, third: Array, fourth: Array) -> None:
        element = 1 << _field(second, 16, 2)
        self.is_on = _field(control, 0, 2) != 0
        self.gathers = _field(control, 31, 1) != 0
        self.signals = _field(second, 18, 1) != 0
        self.iterates = (_field(second, 19, 1) != 0) & ~self.gathers
        self.pad_interval = 8 << _field(second, 22, 3)
        self.pad_amount = 4 * (_field(second, 25, 7) + 1) * _field(second, 20, 1)
        self.row_bytes = _field(second, 112, 16) * element
        self.bytes_inside = np.minimum(_field(second, 48, 32) * element, self.row_bytes)
        higher = [_field(second, 144, 16), _field(third, 112, 16), _field(fourth, 80, 16)]
        self.tile = [_field(second, 128, 16), *(extent * ~self.gathers for extent in higher)]
        """Along dimensions 1 to 4; 0 where there is no such dimension. A gather has its count of rows first."""
        self.tensor = [_field(second, 80, 32), _field(third, 0, 32), _field(third, 32, 32), _field(fourth, 48, 32)]
        strides = _field(second, 160, 48), _field(second, 208, 48), _field(third, 64, 48), _field(fourth, 0, 48)
        self.strides = [stride * element for stride in strides]
        self._has_wide_indices = _field(control, 30, 1) != 0
        self._indices = third, fourth

    @property
    def size(self) -> Array:
        """The tile's bytes, as a float, since garbage may not fit an integer."""
        size: Array = self.row_bytes * (self.is_on & ~(self.gathers & (self.tile[0] == 0))).astype(np.float64)
        for extent in self.tile:
            size = size * np.maximum(extent, 1)
        return size

    def locate(self, place: Array) -> tuple[Array, Array]:
        """For bytes of the tile: each one's offset in the tensor, and whether it is inside the tensor."""
        row, offset = np.divmod(place, np.maximum(self.row_bytes, 1))
        inside = offset < self.bytes_inside
        for axis, (extent, bound, stride) in enumerate(zip(self.tile, self.tensor, self.strides, strict=True)):
            if extent.any():
                row, index = np.divmod(row, np.maximum(extent, 1))
                if axis == 0 and self.gathers.any():
                    index = np.where(self.gathers, self._gathered(index), index)
                offset, inside = offset + index * stride, inside & ((index < bound) | (extent == 0))
        return offset, inside

    def _gathered(self, row: Array) -> Array:
        words = concatenate(*self._indices)
        wide, narrow = (np.take_along_axis(x, row % x.shape[3], axis=3) for x in (words, reinterpret(words, "u2")))
        return np.where(self._has_wide_indices, wide, narrow)


def pieces(context: Context, groups: Sequence[Array], *, loads: bool) -> Array:
    """Along the lane axis, each piece's offset in the tensor, its offset in LDS, and its size. -1 means none.

    A load fills what is outside the tensor with zeros, and pads LDS. A store does neither.
    """
    descriptor = TensorDescriptor(*groups)
    total = descriptor.size

    def running(x: Array) -> Any:
        return x * (context.active & descriptor.is_on)

    if running(descriptor.signals | descriptor.iterates).any():
        context.unsupported("a descriptor that iterates, or that signals a barrier in LDS")
    if running(total).max() > _MOST_BYTES:
        context.unsupported(f"a tile of {running(total).max():.0f} bytes")
    padding = descriptor.pad_amount * loads
    edges = descriptor.row_bytes | descriptor.bytes_inside | descriptor.pad_interval * (padding != 0)
    size = next(size for size in PIECE_SIZES if not running(edges % size).any())
    place = np.arange(0, max(int(running(total).max()), 1), size).reshape(1, 1, -1, 1)
    offset, inside = descriptor.locate(place)
    inside = inside & (place < total)
    in_lds = np.where(place < total if loads else inside, place + place // descriptor.pad_interval * padding, -1)
    return concatenate(np.where(inside, offset, -1), in_lds, np.full((1, 1, 1, 1), size)).view(np.uint64)

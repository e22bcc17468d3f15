"""The magnitude that an element's rounding error is relative to, when the element itself is near zero.

That is the size of its neighbours, not of the whole tensor: a mask of -1e9, or one large row, says nothing of how
exact the other elements are.
"""

import math
from collections.abc import Iterator

import torch

from irguard.cases.buffers import pieces

_WINDOW = 33
_SHORTEST_AXIS = 4
# With this many medians, ordinary data stays at the scale of the whole tensor.
_MEDIANS = 8
_MASK_GAP = 256
_MOST_MASKS = 4
_GATHERED = 1 << 17


class Magnitudes:
    def __init__(self, values: torch.Tensor, written: torch.Tensor) -> None:
        self._values, self._written = values, written
        self._limit = math.inf
        self.with_masks = self._root_mean_square()
        for _ in range(_MOST_MASKS):
            if (limit := self._below_a_mask()) is None:
                break
            self._limit = limit
        self.whole = self.with_masks if self._limit == math.inf else self._root_mean_square()
        """The root mean square of what was written, without masks."""

    def around(self, places: torch.Tensor) -> torch.Tensor:
        """For each of these flat indices, the scale of its neighbours along whichever axis has the largest."""
        return torch.cat([self._around(some) for some in places.split(_GATHERED)])

    def _around(self, places: torch.Tensor) -> torch.Tensor:
        shape, values, written = self._values.shape, self._values.reshape(-1), self._written.reshape(-1)
        axes = [(size, math.prod(shape[axis + 1 :])) for axis, size in enumerate(shape) if size >= _SHORTEST_AXIS]
        largest = torch.zeros(len(places), dtype=torch.float64, device=places.device)
        for size, stride in axes or [(len(values), 1)]:
            width, index = min(size, _WINDOW), places // stride % size
            first = (index - width // 2).clamp(0, size - width)
            window = places[:, None] + ((first - index)[:, None] + torch.arange(width, device=places.device)) * stride
            sizes = values[window].abs()
            # Negated, so that of two middle values the larger is taken.
            sizes = torch.where(written[window] & (sizes > 0) & (sizes < self._limit), -sizes, math.nan)
            largest = torch.fmax(largest, -sizes.nanmedian(dim=1).values)
        return torch.where(largest > 0, largest * _MEDIANS, self.whole).clamp(max=self.whole)

    def _sizes(self) -> Iterator[torch.Tensor]:
        for _, (values, written) in pieces(self._values, self._written):
            sizes = values.abs()
            yield sizes[written & (sizes < self._limit)]

    def _root_mean_square(self) -> float:
        norms, counts = zip(*((float(sizes.norm()), len(sizes)) for sizes in self._sizes()), strict=True)
        return math.hypot(*norms) / math.sqrt(max(sum(counts), 1))

    def _below_a_mask(self) -> float | None:
        """A mask is a set of nearly equal values, far above all the others, of which there must be a few."""
        top = max((float(sizes.max()) for sizes in self._sizes() if len(sizes)), default=0.0)
        others = 0
        for sizes in self._sizes():
            if ((sizes < top / 2) & (sizes > top / _MASK_GAP)).any():
                return None
            others += int(((sizes < top / 2) & (sizes > 0)).sum())
        return top / 2 if others >= _SHORTEST_AXIS else None

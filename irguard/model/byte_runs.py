"""A set of bytes in one piece of memory, as sorted runs."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from irguard.model.views import View

_Offsets = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class ByteRuns:
    starts: _Offsets
    ends: _Offsets
    """Each is past its run's last byte, and no later than the next start."""

    @classmethod
    def of_view(cls, view: View, base: int = 0) -> "ByteRuns":
        """With offsets from the address `base`."""
        levels, run = view.layout
        starts = np.array([] if 0 in view.shape else [view.address - base], np.int64)
        for count, stride in levels:
            starts = np.add.outer(starts, np.arange(count) * stride).ravel()
        return cls(starts, starts + run)

    @classmethod
    def of_items(cls, offsets: _Offsets, size: int) -> "ByteRuns":
        starts = np.unique(offsets)
        return cls(starts, starts + size)

    @classmethod
    def of_masks(cls, masks: Iterable[tuple[int, NDArray[np.bool_]]]) -> "ByteRuns":
        """From a mask of bytes at each of some rising offsets."""
        edges = [np.empty(0, np.int64)]
        for offset, mask in masks:
            if mask.all():
                edges.append(np.array([offset, offset + len(mask)]))
            else:
                edges.append(np.flatnonzero(np.diff(mask, prepend=False, append=False)) + offset)
        joined = np.concatenate(edges)
        return cls(joined[::2], joined[1::2])

    @classmethod
    def union(cls, parts: Iterable["ByteRuns"]) -> "ByteRuns":
        parts = list(parts)
        if len(parts) == 1:
            return parts[0]
        starts, ends = np.sort(
            [np.concatenate(each) for each in zip(*[(it.starts, it.ends) for it in parts], strict=True)]
        )
        is_gap = starts[1:] > ends[:-1]
        return cls(np.append(starts[:1], starts[1:][is_gap]), np.append(ends[:-1][is_gap], ends[-1:]))

    @property
    def span(self) -> slice:
        """From its first byte to its last."""
        return slice(int(self.starts[0]), int(self.ends[-1]))

    @property
    def has_gaps(self) -> bool:
        return bool((self.starts[1:] != self.ends[:-1]).any())

    def mask(self) -> NDArray[np.bool_]:
        """Of its span."""
        lengths = np.diff(np.stack([self.starts, self.ends], axis=1).ravel())
        return np.repeat(np.arange(len(lengths)) % 2 == 0, lengths)

    def __bool__(self) -> bool:
        return bool(len(self.starts))

    def __and__(self, other: "ByteRuns") -> "ByteRuns":
        first = np.searchsorted(other.ends, self.starts, "right")
        counts = np.maximum(np.searchsorted(other.starts, self.ends, "left") - first, 0)
        mine = np.repeat(np.arange(len(counts)), counts)
        theirs = np.arange(len(mine)) + np.repeat(first - (np.cumsum(counts) - counts), counts)
        starts = np.maximum(self.starts[mine], other.starts[theirs])
        return ByteRuns(starts, np.minimum(self.ends[mine], other.ends[theirs]))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ByteRuns) and np.array_equal((self.starts, self.ends), (other.starts, other.ends))

    def __hash__(self) -> int:
        return hash((len(self.starts), *self.starts[:1].tolist(), *self.ends[-1:].tolist()))

"""Accesses to LDS with the same offsets in every workgroup. A loop repeats a few, so each is analysed only once."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

import numpy as np

from irguard.kernel.arrays import EVERYWHERE, Array

_KEPT = 4096


class Overlap(IntEnum):
    NONE = 0
    WITHIN_WAVES = 1
    """Each byte that both touch, they touch from the same wave."""
    ACROSS_WAVES = 2


@dataclass(eq=False)
class Pattern:
    offset: Array
    """The same for each workgroup."""
    lanes: Array
    """Those that take part in any workgroup."""
    waves: int
    low: int
    high: int
    size: int
    alignment: int
    _overlaps: dict["Pattern", Overlap] = field(default_factory=dict)

    def overlap(self, other: "Pattern") -> Overlap:
        if self.low >= other.high + other.size or other.low >= self.high + self.size:
            return Overlap.NONE
        if other not in self._overlaps:
            self._overlaps[other] = self._compare(other)
        return self._overlaps[other]

    @cached_property
    def is_shared(self) -> bool:
        """Whether two waves touch one byte."""
        offsets, waves = self._sorted
        return bool(np.count_nonzero((offsets[1:] - offsets[:-1] < self.size) & (waves[1:] != waves[:-1])))

    @cached_property
    def _sorted(self) -> tuple[Array, Array]:
        """The offsets in order, and the wave of each."""
        keys = self.offset * self.waves + np.arange(self.waves).reshape(1, -1, 1, 1)
        if self.lanes is not EVERYWHERE:
            keys, lanes = np.broadcast_arrays(keys, self.lanes)
            keys = keys[lanes]
        return np.divmod(np.sort(keys, axis=None), self.waves)

    def _compare(self, other: "Pattern") -> Overlap:
        (mine, my_waves), (theirs, their_waves) = self._sorted, other._sorted
        first, end = theirs.searchsorted(mine - other.size, "right"), theirs.searchsorted(mine + self.size)
        overlapping = np.flatnonzero(first < end)
        if not len(overlapping):
            return Overlap.NONE
        first, last = first[overlapping], end[overlapping] - 1
        changes_of_wave = np.append(0, their_waves[1:] != their_waves[:-1]).cumsum()
        is_own = (their_waves[first] == my_waves[overlapping]) & (changes_of_wave[first] == changes_of_wave[last])
        return Overlap.WITHIN_WAVES if is_own.all() else Overlap.ACROSS_WAVES


class Patterns:
    """Those of one launch, by their contents."""

    def __init__(self) -> None:
        self.known: dict[Hashable, Pattern] = {}
        self._mask, self._lanes = EVERYWHERE, EVERYWHERE

    def lanes(self, mask: Array) -> Array:
        if len(mask) == 1:
            return mask
        if mask is not self._mask:
            lanes = mask.any(axis=0, keepdims=True)
            self._mask, self._lanes = mask, EVERYWHERE if lanes.all() else np.asarray(lanes)
        return self._lanes

    def key(self, address: Array, mask: Array, size: int) -> Hashable:
        lanes = self.lanes(mask)
        return address.tobytes(), address.shape, lanes.tobytes(), lanes.shape, size

    def add(self, key: Hashable, pattern: Pattern) -> None:
        if len(self.known) == _KEPT:
            self.known.clear()
        self.known[key] = pattern

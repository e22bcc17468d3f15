"""Stamps, which say who made an access and when, and tables of them for each cell of memory."""

from enum import IntEnum
from typing import TypeVar

import numpy as np

from irguard.emulator.memory.access import Access
from irguard.emulator.memory.lazy_arrays import lazy_zeros
from irguard.kernel.arrays import Array, rows

Stamps = TypeVar("Stamps", int, Array)

TIME_SHIFT, _WAVE_SHIFT = 33, 3
_LARGEST_CELL = 64


class Manner(IntEnum):
    PLAIN = 0
    COHERENT = 1
    """Goes past the caches."""
    ATOMIC = 2
    """An atomic, or a coherent read of a flag."""
    COPY = 3
    AGREED = 4
    """A write of the same bytes as another wave's, which it was not ordered with."""


def stamp(time: int, waves: Stamps, manner: Manner) -> Stamps:
    """Stamps sort by time, and zero is no access. `waves` are numbered across the whole run."""
    return (waves << _WAVE_SHIFT) + (time << TIME_SHIFT | manner)


def time_of(stamps: Stamps) -> Stamps:
    return stamps >> TIME_SHIFT


def wave_of(stamps: Stamps) -> Stamps:
    return stamps >> _WAVE_SHIFT & ((1 << (TIME_SHIFT - _WAVE_SHIFT)) - 1)


def manner_of(stamps: Stamps) -> Stamps:
    return stamps & ((1 << _WAVE_SHIFT) - 1)


def spread(access: Access, waves: Array, x: Array) -> Array:
    """`x` for each of the access's lanes, as rows. A wave with one address for all has one row: its last lane's."""
    shape = _shape(access, waves)
    return rows(x[:, :, -shape[2] :], access.mask, shape)


def unspread(access: Access, waves: Array, flat: Array) -> Array:
    """The value that `spread` would turn into these rows."""
    shape = _shape(access, waves)
    value = np.zeros((*shape, flat.shape[1]), flat.dtype)
    value[np.broadcast_to(access.mask[..., 0], shape)] = flat
    return value


def bytes_at(access: Access, waves: Array, cells: Array, places: Array) -> Array:
    """For each byte of each lane, whether its cell is at one of these flat indices."""
    chosen = np.zeros(cells.shape, bool)
    chosen.flat[places] = True
    return unspread(access, waves, chosen.repeat(access.size // cells.shape[1], axis=1))


def _shape(access: Access, waves: Array) -> tuple[int, ...]:
    return (*waves.shape[:2], max(access.offset.shape[2], access.mask.shape[2]))


class Tables:
    """Named tables over one storage. Cells start large, and are split when an access first cuts through one."""

    def __init__(self, size: int) -> None:
        self._size = -(-size // _LARGEST_CELL) * _LARGEST_CELL
        self.cell = _LARGEST_CELL
        self._tables: dict[str, Array] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._tables

    def __getitem__(self, name: str) -> Array:
        if name not in self._tables:
            self._tables[name] = lazy_zeros(self._size // self.cell, np.int64)
        return self._tables[name]

    def cells(self, access: Access, waves: Array) -> Array:
        """A row of cells for each row of `spread`. It is valid until the next call."""
        self.fit(access)
        first = spread(access, waves, access.position >> (self.cell.bit_length() - 1))
        return first if access.size == self.cell else first + np.arange(access.size // self.cell)

    def fit(self, access: Access) -> None:
        cell = min(access.alignment, access.size & -access.size)
        if cell < self.cell:
            coarse, self._tables, parts, self.cell = self._tables, {}, self.cell // cell, cell
            for name, table in coarse.items():
                used = np.flatnonzero(table)
                self[name].reshape(-1, parts)[used] = table[used, None]

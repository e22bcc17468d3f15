"""Stamps, which say who made an access and when, and tables of them for each cell of memory."""

from enum import IntEnum
from typing import TypeVar

import numpy as np

from irguard.emulator.memory.access import Access
from irguard.emulator.memory.storage import lazy_zeros
from irguard.kernel.arrays import Array, rows

Stamps = TypeVar("Stamps", int, Array)

TIME_SHIFT, _WAVE_SHIFT = 33, 3
_LARGEST_CELL = 64


class AccessMode(IntEnum):
    PLAIN = 0
    COHERENT = 1
    """Device-wide, so it bypasses the caches."""
    ATOMIC = 2
    """An atomic, or a coherent read of a flag."""
    COPY = 3
    SAME_VALUE = 4
    """A write of the same bytes as another wave's, which it was not ordered with."""
    TENSOR_STORE = 5
    """As a plain write, except that `missing-wait` judges its wait."""


def stamp(time: int, waves: Stamps, mode: AccessMode) -> Stamps:
    """Stamps sort by time, and zero is no access. `waves` are numbered across the whole run."""
    return (waves << _WAVE_SHIFT) + (time << TIME_SHIFT | mode)


def time_of(stamps: Stamps) -> Stamps:
    return stamps >> TIME_SHIFT


def wave_of(stamps: Stamps) -> Stamps:
    return stamps >> _WAVE_SHIFT & ((1 << (TIME_SHIFT - _WAVE_SHIFT)) - 1)


def mode_of(stamps: Stamps) -> Stamps:
    return stamps & ((1 << _WAVE_SHIFT) - 1)


def to_rows(access: Access, waves: Array, x: Array) -> Array:
    """`x` for each of the access's lanes, as rows. A wave with one address for all has one row: its last lane's."""
    shape = _shape(access, waves)
    return rows(x[:, :, -shape[2] :], access.mask, shape)


def from_rows(access: Access, waves: Array, flat: Array) -> Array:
    """The value that `to_rows` would turn into these rows."""
    shape = _shape(access, waves)
    value = np.zeros((*shape, flat.shape[1]), flat.dtype)
    value[np.broadcast_to(access.mask[..., 0], shape)] = flat
    return value


def bytes_at(access: Access, waves: Array, cells: Array, places: Array) -> Array:
    """For each byte of each lane, whether its cell is at one of these flat indices."""
    chosen = np.zeros(cells.shape, bool)
    chosen.flat[places] = True
    return from_rows(access, waves, chosen.repeat(access.size // cells.shape[1], axis=1))


def _shape(access: Access, waves: Array) -> tuple[int, ...]:
    return (*waves.shape[:2], max(access.offset.shape[2], access.mask.shape[2]))


class CellTables:
    """Named tables with an int64 for each cell. Cells start large, and are split when an access covers part of one."""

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

    def cells(self, access: Access, waves: Array, *, lanes: int | None = None) -> Array:
        """A row of cells for each row of `to_rows`, or each active one of `lanes`. It is valid until the next call."""
        if (cell := min(access.alignment, access.size & -access.size)) < self.cell:
            self._split(cell)
        first = access.position >> (self.cell.bit_length() - 1)
        first = rows(first, access.mask, (*waves.shape[:2], lanes)) if lanes else to_rows(access, waves, first)
        return first if access.size == self.cell else first + np.arange(access.size // self.cell)

    def _split(self, cell: int) -> None:
        coarse, self._tables, parts, self.cell = self._tables, {}, self.cell // cell, cell
        for name, table in coarse.items():
            used = np.flatnonzero(table)
            self[name].reshape(-1, parts)[used] = table[used, None]

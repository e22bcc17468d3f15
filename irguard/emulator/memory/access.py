"""One memory instruction's lanes in one piece of storage, and the moving of their bytes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from irguard.emulator.memory.patterns import Pattern
from irguard.emulator.memory.storage import Lds, Mapping, Storage
from irguard.kernel.arrays import EVERYWHERE, Array, reinterpret, rows
from irguard.kernel.operations import Atomic, Load, MemoryOperation


@dataclass(eq=False, slots=True)
class Access:
    operation: MemoryOperation
    storage: Mapping | Lds
    offset: Array
    """Of each lane, from the start of the region or of its workgroup's LDS. Lanes not in `mask` have a safe one."""
    mask: Array
    low: int
    high: int
    """The least and the greatest offset."""
    size: int
    """Bytes for each lane."""
    skip: int
    """Where they are in the lane's value: not 0 only if a descriptor's range splits it."""
    data: Sequence[Array]
    """The operation's data operands."""
    alignment: int
    """The greatest power of two, up to 256, that divides every offset."""
    pattern: Pattern | None = None
    """In LDS, if every workgroup has the same offsets."""
    substitute: Array | None = None
    """Older bytes, which a sanitizer has chosen that an unordered load shall see."""
    repeating: Array | None = None
    """The lanes of a copy that a sanitizer has found to bring the bytes already there, if any."""
    _position: Array | None = field(default=None, init=False)

    @property
    def reads(self) -> bool:
        return isinstance(self.operation, Load | Atomic)

    @property
    def writes(self) -> bool:
        return not isinstance(self.operation, Load)

    def overlaps(self, other: "Access") -> bool:
        """Whether their spans do."""
        return self.low < other.high + other.size and other.low < self.high + self.size

    def only(self, mask: Array) -> "Access":
        return replace(self, mask=mask, pattern=None)

    @property
    def position(self) -> Array:
        """Each lane's offset in `storage.bytes`."""
        if self._position is None:
            self._position = self.offset + self.storage.bases if isinstance(self.storage, Lds) else self.offset
        return self._position

    @property
    def _shift(self) -> int | None:
        """From an offset to an index, if the storage can be read as an array of items of this size."""
        return None if self.size & (self.size - 1) or self.alignment < self.size else self.size.bit_length() - 1

    def gather(self, storage: Storage | None = None) -> Array:
        """Each lane's bytes, from the storage or from a shadow of it."""
        storage, shift = storage or self.storage, self._shift
        if shift is None:
            found = storage.items(self.size)[self.position]
        elif self.pattern and isinstance(self.storage, Lds):
            by_group = storage.items(self.size, self.size).reshape(len(self.storage.bases), -1)
            found = by_group.take(self.offset[0] >> shift, axis=1)
        else:
            found = storage.items(self.size, self.size).take(self.position >> shift)
        return found.view(np.uint8)

    def scatter(self, value: Array, storage: Storage | None = None) -> None:
        """Write this access's part of a value. Where lanes collide, the last wins."""
        shift = self._shift
        items = (storage or self.storage).items(self.size, 1 if shift is None else self.size)
        index, data = self.position >> shift if shift else self.position, self.part_of(value).view(items.dtype)
        if index.shape != data.shape or self.mask is not EVERYWHERE:
            shape = tuple(map(max, index.shape, data.shape, self.mask.shape))
            index, data = rows(index, self.mask, shape), rows(data, self.mask, shape)
        items[index.ravel()] = data.ravel()

    def mark(self, shadow: Storage, byte: int = 1) -> None:
        """Set each of its bytes in a shadow of the storage."""
        self.scatter(np.full((1, 1, 1, self.skip + self.size), byte, np.uint8), shadow)

    def part_of(self, value: Array) -> Array:
        return reinterpret(value, np.uint8)[..., self.skip : self.skip + self.size]

    def update(self, function: Callable[..., Array], shape: tuple[int, int, int]) -> tuple[Array, bool]:
        """Do an atomic for one lane after another. Give the old values, and whether memory changed."""
        shape = (*shape[:2], shape[2] if self.offset.shape[2] == 1 else self.offset.shape[2])  # a tile has more lanes
        mask = np.broadcast_to(self.mask[..., 0], shape)
        position = np.broadcast_to(self.position[..., 0], shape)[mask]
        data = [np.broadcast_to(x, (*shape, x.shape[3]))[mask] for x in self.data]
        items = self.storage.items(self.size)
        before = items[position]
        old = np.zeros((*shape, data[0].shape[1]), data[0].dtype)
        old[mask] = _serially(items, position, function, data)
        return old, before.tobytes() != items[position].tobytes()


def alignment_of(offset: Array) -> int:
    bits = int(np.bitwise_or.reduce(offset, axis=None)) | 256
    return bits & -bits


def _serially(items: Array, position: Array, function: Callable[..., Array], data: Sequence[Array]) -> Array:
    order = np.argsort(position, kind="stable")
    ordered = position[order]
    starts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
    counts = np.diff(np.append(starts, len(order)))
    values = items[ordered[starts]][:, None].view(data[0].dtype)
    old = np.empty_like(data[0])
    if isinstance(function, np.ufunc) and len(starts) < counts.max():
        for place, (start, count) in enumerate(zip(starts, counts, strict=True)):
            lanes = order[start : start + count]
            history = function.accumulate(np.concatenate([values[place, None], data[0][lanes]]), dtype=values.dtype)
            old[lanes], values[place] = history[:-1], history[-1]
    else:
        for turn in range(counts.max()):
            places = np.flatnonzero(counts > turn)
            lanes = order[starts[places] + turn]
            old[lanes] = values[places]
            values[places] = function(values[places], *[x[lanes] for x in data])
    items[ordered[starts]] = values.view(items.dtype)[:, 0]
    return old

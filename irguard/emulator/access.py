"""One memory instruction's lanes in one piece of storage, and the moving of their bytes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from irguard.emulator.arrays import EVERYWHERE, Array, reinterpret
from irguard.emulator.operations import Atomic, Copy, Load, MemoryOperation
from irguard.emulator.storage import Lds, Mapping, Storage


@dataclass(eq=False)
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
    substitute: Array | None = None
    """Older bytes, which a sanitizer has chosen that an unordered load shall see."""

    @property
    def reads(self) -> bool:
        return isinstance(self.operation, Load | Atomic)

    @property
    def writes(self) -> bool:
        return not isinstance(self.operation, Load)

    @property
    def verb(self) -> str:
        return verb(self.operation)

    def overlaps(self, other: "Access") -> bool:
        """Whether their spans do."""
        return self.low < other.high + other.size and other.low < self.high + self.size

    def only(self, mask: Array) -> "Access":
        return replace(self, mask=mask)

    @cached_property
    def alignment(self) -> int:
        """The greatest power of two, up to 256, that divides every offset."""
        bits = int(np.bitwise_or.reduce(self.offset, axis=None)) | 256
        return bits & -bits

    @cached_property
    def position(self) -> Array:
        """Each lane's offset in `storage.bytes`."""
        return self.offset + self.storage.bases if isinstance(self.storage, Lds) else self.offset

    @cached_property
    def _index(self) -> tuple[int, Array]:
        """A stride for `Storage.items`, and each lane's element in that view."""
        if self.size & (self.size - 1) or self.alignment < self.size:
            return 1, self.position
        return self.size, self.position >> (self.size.bit_length() - 1)

    def gather(self, storage: Storage | None = None) -> Array:
        """Each lane's bytes, from the storage or from a shadow of it."""
        stride, index = self._index
        items = (storage or self.storage).items(self.size, stride)
        return (items.take(index) if stride == self.size else items[index]).view(np.uint8)

    def scatter(self, value: Array, storage: Storage | None = None) -> None:
        """Write this access's part of a value. Where lanes collide, the last wins."""
        stride, index = self._index
        items = (storage or self.storage).items(self.size, stride)
        data = self.part_of(value).view(items.dtype)
        if index.shape != data.shape or self.mask is not EVERYWHERE:
            index, data, mask = np.broadcast_arrays(index, data, self.mask)
            if self.mask is not EVERYWHERE:
                index, data = index[mask], data[mask]
        items[index] = data

    def part_of(self, value: Array) -> Array:
        return reinterpret(value, np.uint8)[..., self.skip : self.skip + self.size]

    def update(self, function: Callable[..., Array], shape: tuple[int, int, int]) -> tuple[Array, bool]:
        """Do an atomic for one lane after another. Give the old values, and whether memory changed."""
        mask = np.broadcast_to(self.mask[..., 0], shape)
        position = np.broadcast_to(self.position[..., 0], shape)[mask]
        data = [np.broadcast_to(x, (*shape, x.shape[3]))[mask] for x in self.data]
        items = self.storage.items(self.size)
        before = items[position]
        old = np.zeros((*shape, data[0].shape[1]), data[0].dtype)
        old[mask] = _serially(items, position, function, data)
        return old, before.tobytes() != items[position].tobytes()


def verb(operation: MemoryOperation) -> str:
    if isinstance(operation, Load):
        return "load from"
    return "atomic on" if isinstance(operation, Atomic) else "copy to" if isinstance(operation, Copy) else "store to"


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

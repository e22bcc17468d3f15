"""The bytes that kernels can reach: mapped regions of this process's memory, LDS, and shadows of both."""

import ctypes
import mmap
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Protocol

import numpy as np

from irguard import ir
from irguard.ir import types
from irguard.kernel.arrays import Array
from irguard.model import Region

UNNAMED = "a tensor"
"""The name of a region that no case declared."""
_LAZY_BYTES = 1 << 26
_NO_RESERVE = getattr(mmap, "MAP_NORESERVE", 0x4000)


def lazy_zeros(count: int, dtype: Any) -> Array:
    """For the shadow of a storage. It costs memory only where it is written."""
    size = count * np.dtype(dtype).itemsize
    if size < _LAZY_BYTES:
        return np.zeros(count, dtype)
    return np.frombuffer(mmap.mmap(-1, size, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _NO_RESERVE), dtype)


class Storage:
    """Bytes that can be read and written in items of any size, at any offset."""

    def __init__(self, data: Array) -> None:
        self.bytes = data
        self._items: dict[tuple[int, int], Array] = {}

    def items(self, size: int, stride: int = 1) -> Array:
        """A view in which element `i` is the `size` bytes from `i * stride`."""
        if (size, stride) not in self._items:
            count = (len(self.bytes) - size) // stride + 1
            dtype = f"u{size}" if size in (1, 2, 4, 8) else f"V{size}"
            self._items[size, stride] = np.ndarray((count,), dtype, self.bytes.data, 0, (stride,))
        return self._items[size, stride]


class Mapping(Storage):
    def __init__(self, region: Region) -> None:
        super().__init__(np.ctypeslib.as_array((ctypes.c_ubyte * region.size).from_address(region.address)))
        self.region = region
        self.lead = region.start - region.address
        """The guard bytes that come first, which messages do not count."""

    def __str__(self) -> str:
        name = self.region.name
        return f"{name if name == UNNAMED else f'`{name}`'} ({self.region.description})"


def overlap(tensors: Iterable[Mapping]) -> bool:
    regions = sorted((tensor.region for tensor in tensors), key=lambda region: region.address)
    return any(low.address + low.size > high.address for low, high in pairwise(regions))


class Tensors(Protocol):
    """Memory whose owner maps and unmaps it without telling the machine."""

    def find(self, address: int) -> Mapping | None: ...

    def next_start(self, address: int) -> int | None: ...


class GlobalMemory:
    def __init__(self) -> None:
        self.tensors: Tensors | None = None
        self._mapped: list[Mapping] = []
        self.version = 0
        """Grows whenever memory that another wave could be polling changes."""

    def map(self, region: Region) -> Mapping:
        mapping = Mapping(region)
        self._mapped.insert(self._after(region.address), mapping)
        return mapping

    def find(self, address: int) -> Mapping | None:
        if place := self._after(address):
            region = self._mapped[place - 1].region
            if address < region.address + region.size:
                return self._mapped[place - 1]
        return self.tensors.find(address) if self.tensors else None

    def next_start(self, address: int) -> int | None:
        """Where the first mapping above the address starts."""
        starts = [mapping.region.address for mapping in self._mapped[self._after(address) :][:1]]
        if self.tensors and (start := self.tensors.next_start(address)) is not None:
            starts.append(start)
        return min(starts, default=None)

    def __contains__(self, storage: object) -> bool:
        return isinstance(storage, Mapping)

    def __iter__(self) -> Iterator[Mapping]:
        """Every mapping. A test can have thousands of tensors, so this is not for each launch."""
        address: int | None = 0
        while (address := self.next_start(address or 0)) is not None:
            if mapping := self.find(address):
                yield mapping

    def _after(self, address: int) -> int:
        return bisect_right(self._mapped, address, key=lambda mapping: mapping.region.address)


@dataclass(frozen=True)
class LdsArray:
    title: str
    start: int
    end: int

    def __str__(self) -> str:
        return self.title


class LdsLayout:
    """Static arrays one after another, and then the dynamic bytes, where every unsized array starts."""

    def __init__(self, variables: Iterable[ir.Variable], dynamic: int) -> None:
        shared = [variable for variable in variables if variable.space == types.LDS]
        unsized = [variable for variable in shared if not types.store_size(variable.type)]
        self.arrays: dict[str, LdsArray] = {}
        end = 0
        for variable in shared:
            if variable not in unsized:
                start = types.round_up(end, max(variable.align, types.alignment_of(variable.type)))
                end = start + types.store_size(variable.type)
                self.arrays[variable.name] = LdsArray(f"LDS array `{variable.source_name}`", start, end)
        start = types.round_up(end, max((variable.align for variable in unsized), default=1))
        for variable in unsized:
            self.arrays[variable.name] = LdsArray("dynamic LDS", start, start + dynamic)
        self.size = start + dynamic
        self.whole = LdsArray("LDS", 0, self.size)
        self.static_arrays = len(shared) - len(unsized)

    def find(self, offset: int) -> LdsArray:
        """The array that has this byte, or else all of LDS."""
        return next((array for array in self.arrays.values() if array.start <= offset < array.end), self.whole)


class Lds(Storage):
    """The LDS of each workgroup in a batch, one after another."""

    def __init__(self, layout: LdsLayout, groups: int) -> None:
        self.layout = layout
        self.pitch = types.round_up(layout.size, 256)
        # All ones is a NaN in every float type, so what was never written shows in the results.
        super().__init__(np.full(groups * self.pitch, 0xFF, np.uint8))
        self.bases = np.arange(groups, dtype=np.int64).reshape(-1, 1, 1, 1) * self.pitch

"""The bytes that kernels can reach: mapped regions of this process's memory, LDS, and shadows of both."""

import ctypes
import hashlib
import mmap
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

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

    def digest(self) -> bytes:
        return hashlib.sha256(self.bytes.data).digest()

    def __str__(self) -> str:
        name = self.region.name
        return f"{name if name == UNNAMED else f'`{name}`'} ({self.region.description})"


class GlobalMemory:
    def __init__(self) -> None:
        self.mappings: list[Mapping] = []
        self.version = 0
        """Grows whenever memory that another wave could be polling changes."""

    def map(self, region: Region) -> Mapping:
        mapping = Mapping(region)
        self.mappings.insert(self._after(region.address), mapping)
        return mapping

    def unmap(self, region: Region) -> None:
        self.mappings = [mapping for mapping in self.mappings if mapping.region.address != region.address]

    def find(self, address: int) -> Mapping | None:
        place = self._after(address)
        if place and address < self.mappings[place - 1].region.address + self.mappings[place - 1].region.size:
            return self.mappings[place - 1]
        return None

    def _after(self, address: int) -> int:
        return bisect_right(self.mappings, address, key=lambda mapping: mapping.region.address)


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


def initial_bytes(constant: ir.Operand | None, type: types.Type) -> bytes:
    """What a global variable starts as."""
    data = bytearray(types.allocation_size(type))
    if constant is not None and not isinstance(constant, ir.Constant):
        raise ValueError("its initializer is an address")
    if constant and isinstance(constant.value, int):
        return constant.value.to_bytes(len(data), "little")
    if constant and isinstance(constant.value, tuple):
        for index, member in enumerate(constant.value):
            part = initial_bytes(member, member.type)
            start = types.field_offsets(type)[index] if isinstance(type, types.Struct) else index * len(part)
            data[start : start + len(part)] = part
    return bytes(data)

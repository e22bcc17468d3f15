"""Which bytes of global memory some workgroups touch, to show that others had nothing to do with them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from irguard.emulator.memory.access import Access, page_span
from irguard.emulator.memory.addressing import Request
from irguard.emulator.memory.lazy_arrays import lazy_zeros
from irguard.emulator.memory.storage import Mapping, Storage
from irguard.emulator.observer import Observer
from irguard.kernel.arrays import Array

Page = tuple[int, int]
"""The address of a region, and the number of a page in it."""
Bits = dict[Page, Array]
"""A bit for each byte."""


@dataclass(frozen=True)
class Marks:
    """A trail in a form that can go to another process."""

    sources: set[int]
    """The address of each region that was read."""
    read: Bits
    """Only in regions that the kernel can write."""
    written: Bits

    def meets(self, other: "Marks") -> bool:
        pairs = (self.written, other.written), (self.written, other.read), (self.read, other.written)
        return any((mine[page] & theirs[page]).any() for mine, theirs in pairs for page in mine.keys() & theirs.keys())


class _Plane(Storage):
    def __init__(self, mapping: Mapping) -> None:
        super().__init__(lazy_zeros(mapping.region.size, np.uint8))
        self._address = mapping.region.address
        self._pages: set[int] = set()

    def add(self, access: Access) -> None:
        access.mark(self)
        self._pages |= access.pages()

    def bits(self) -> Iterator[tuple[Page, Array]]:
        for page in self._pages:
            if (packed := np.packbits(self.bytes[page_span(page)])).any():
                yield (self._address, page), packed


class Trail(Observer):
    def __init__(self, writable: Collection[Mapping]) -> None:
        self._writable = writable
        self._sources: set[Mapping] = set()
        self._read: dict[Mapping, _Plane] = {}
        self._written: dict[Mapping, _Plane] = {}

    def ignores(self, load: Access) -> bool:
        return load.storage in self._sources and load.storage not in self._writable

    def request(self, request: Request) -> None:
        for access in request.accesses:
            if not isinstance(mapping := access.storage, Mapping):
                continue
            if access.reads:
                self._sources.add(mapping)
            if access.writes or mapping in self._writable:
                planes = self._written if access.writes else self._read
                if mapping not in planes:
                    planes[mapping] = _Plane(mapping)
                planes[mapping].add(access)

    def marks(self) -> Marks | None:
        """None if a stray write went to a region whose reads were not followed."""
        if any(mapping not in self._writable for mapping in self._written):
            return None
        read, written = (
            {page: bits for plane in planes.values() for page, bits in plane.bits()}
            for planes in (self._read, self._written)
        )
        return Marks({mapping.region.address for mapping in self._sources}, read, written)

"""The card's tensors as the emulator's memory. Each is mapped when it is first touched, for as long as it lives."""

from weakref import WeakKeyDictionary

import torch

from irguard.card import storage_index
from irguard.emulator.memory.storage import UNNAMED, Mapping
from irguard.model import Region


class TensorMemory:
    def __init__(self) -> None:
        self._mappings: WeakKeyDictionary[torch.UntypedStorage, Mapping] = WeakKeyDictionary()
        self.held: set[torch.UntypedStorage] | None = None
        """While it is a set, every storage that is found goes into it, so that none is freed under a kernel."""

    def describe(self, region: Region) -> None:
        if (storage := storage_index.reachable(region.address)) is not None:
            self._mappings[storage] = Mapping(region)

    def find(self, address: int) -> Mapping | None:
        if (storage := storage_index.reachable(address)) is None:
            return None
        if self.held is not None:
            self.held.add(storage)
        start, size = storage.data_ptr(), storage.nbytes()
        extent, mapping = size + storage_index.room_after(storage), self._mappings.get(storage)
        if mapping is None or (mapping.region.address, mapping.region.size) != (start, extent):
            region = Region(UNNAMED, f"{size} bytes", start, extent, start, start + size)
            mapping = self._mappings[storage] = Mapping(region)
        return mapping

    def next_start(self, address: int) -> int | None:
        starts = (index.next_start(address) for index in (storage_index.memory, storage_index.pinned))
        return min(filter(None, starts), default=None)

"""The storages that stand for device memory, by address. The cost of a question does not grow with their number."""

import functools
import threading
import weakref
from bisect import bisect_left, bisect_right, insort
from typing import NamedTuple

import torch


class _StorageSpan(NamedTuple):
    start: int
    end: int
    """Past the room that follows the storage."""
    size: int
    key: int


class StorageIndex:
    """Most storages die before anyone asks for an address, so a change is entered only at the next question."""

    def __init__(self) -> None:
        self.live: dict[int, weakref.ref[torch.UntypedStorage]] = {}
        """By `_cdata`. A `WeakValueDictionary` would cost more than a small operation."""
        self._changed: set[int] = set()
        self._spans: dict[int, _StorageSpan] = {}
        self._disjoint: list[_StorageSpan] = []
        self._aliases: set[_StorageSpan] = set()
        """Those that share bytes with a larger one, as a storage from DLPack or NumPy can."""
        self._size = 0
        self._lock = threading.RLock()

    def add(self, storage: torch.UntypedStorage) -> None:
        """Also for one that is here already, and may have moved or been resized."""
        if (key := storage._cdata) not in self.live:
            self.live[key] = weakref.ref(storage, functools.partial(self._died, key))
        self._changed.add(key)

    def size(self) -> int:
        with self._lock:
            self._update()
            return self._size

    def find(self, address: int) -> torch.UntypedStorage | None:
        """The storage that has this byte, or has it in its room."""
        with self._lock:
            while True:
                self._update()
                place = bisect_left(self._disjoint, (address + 1,))
                spans = (*self._disjoint[max(place - 1, 0) : place], *self._aliases)
                if (span := next((each for each in spans if each.start <= address < each.end), None)) is None:
                    return None
                if (storage := self._storage(span.key)) is not None and _span_of(storage) == span:
                    return storage
                self._changed.add(span.key)

    def next_start(self, address: int) -> int | None:
        """Where the first storage above the address starts."""
        with self._lock:
            self._update()
            place = bisect_left(self._disjoint, (address + 1,))
            spans = (*self._disjoint[place : place + 1], *self._aliases)
            return min((span.start for span in spans if span.start > address), default=None)

    def _storage(self, key: int) -> torch.UntypedStorage | None:
        reference = self.live.get(key)
        return None if reference is None else reference()

    def _died(self, key: int, reference: object) -> None:
        """It can be called between any two lines of the other methods, so it leaves the spans to `_update`."""
        del self.live[key]
        if key in self._spans:
            self._changed.add(key)
        else:
            self._changed.discard(key)

    def _update(self) -> None:
        while self._changed:
            keys = self._changed.copy()
            self._changed -= keys
            storages = {key: self._storage(key) for key in keys}
            moved = []
            for key, storage in storages.items():
                span = _span_of(storage) if storage is not None and storage.nbytes() else None
                if span != self._spans.get(key):
                    moved.append(span)
                    if key in self._spans:
                        self._remove(self._spans.pop(key))
            # Only now, since a new storage may lie where a dead one did.
            for span in filter(None, moved):
                self._insert(span)

    def _insert(self, span: _StorageSpan) -> None:
        self._spans[span.key] = span
        self._size += span.size
        first = bisect_right(self._disjoint, span.start, key=lambda each: each.end)
        last = bisect_left(self._disjoint, (span.end,))
        if any(other.size >= span.size for other in self._disjoint[first:last]):
            self._aliases.add(span)
        else:
            self._aliases.update(self._disjoint[first:last])
            del self._disjoint[first:last]
            insort(self._disjoint, span)

    def _remove(self, span: _StorageSpan) -> None:
        self._size -= span.size
        if span in self._aliases:
            self._aliases.remove(span)
        else:
            del self._disjoint[bisect_left(self._disjoint, span)]


memory = StorageIndex()
pinned = StorageIndex()
"""The host memory that the card can reach."""


def reachable(address: int) -> torch.UntypedStorage | None:
    """The storage that a kernel finds at this address."""
    storage = memory.find(address)
    return pinned.find(address) if storage is None and pinned.live else storage


def note_room(storage: torch.UntypedStorage, size: int) -> None:
    vars(storage)["irguard_room"] = storage.data_ptr(), size


def room_after(storage: torch.UntypedStorage) -> int:
    """The bytes past its end that are safe to touch. A storage that has been resized since has none."""
    address, size = vars(storage).get("irguard_room", (None, 0))
    return int(size) if address == storage.data_ptr() else 0


def _span_of(storage: torch.UntypedStorage) -> _StorageSpan:
    start, size = storage.data_ptr(), storage.nbytes()
    return _StorageSpan(start, start + size + room_after(storage), size, storage._cdata)

"""Records what a run reads and writes in global memory, and can undo its writes."""

import contextlib
from collections.abc import Callable, Container, Iterator

import numpy as np

from irguard.emulator.memory.access import Access
from irguard.emulator.memory.addressing import Request
from irguard.emulator.memory.storage import Mapping, Storage, lazy_zeros
from irguard.emulator.observer import Observer
from irguard.kernel.arrays import Array
from irguard.model.byte_runs import ByteRuns

_PAGE_BYTES = 1 << 16
SMALL_PAGE_BYTES = 4096
"""For undoing a few workgroups. With large pages, writes down the columns of a tensor would have all of it copied."""


class ByteMask(Storage):
    """1 for each byte of a mapping that was accessed. `pages` says where to look for them."""

    def __init__(self, mapping: Mapping) -> None:
        super().__init__(lazy_zeros(mapping.region.size, np.uint8))
        self.pages: set[int] = set()

    def runs(self) -> ByteRuns:
        spans = map(page_span, sorted(self.pages))
        return ByteRuns.of_masks((span.start, self.bytes[span].view(bool)) for span in spans)


class Journal(Observer):
    """It always records which mappings are read. Undo, masks of bytes and digests cost more, and are asked for."""

    def __init__(
        self,
        *,
        undoable: Container[Mapping] = (),
        undo_page_bytes: int = _PAGE_BYTES,
        marks_reads_of: Container[Mapping] = (),
        marks_writes: bool = False,
        digest: Callable[[Mapping], bytes] | None = None,
    ) -> None:
        self.mappings_read: set[Mapping] = set()
        self.bytes_read: dict[Mapping, ByteMask] = {}
        self.bytes_written: dict[Mapping, ByteMask] = {}
        self._runs: dict[bool, dict[Mapping, ByteRuns]] = {False: {}, True: {}}
        self.digests_before: dict[Mapping, bytes] = {}
        """What `digest` gave for each mapping, just before the first access to it."""
        self.has_strays = False
        """Some access was in no mapping. A journal sees that only if it is attached before the sanitizers."""
        self.marks_reads_of = marks_reads_of
        self._undoable, self._undo_page_bytes = undoable, undo_page_bytes
        self._marks_writes, self._digest = marks_writes, digest
        self._old_pages: dict[tuple[Mapping, int], Array] = {}

    def ignores(self, load: Access) -> bool:
        return load.storage in self.mappings_read and load.storage not in self.marks_reads_of

    def request(self, request: Request) -> None:
        self.has_strays = self.has_strays or any(not stray.in_lds for stray in request.strays)
        for access in request.accesses:
            if not isinstance(mapping := access.storage, Mapping):
                continue
            if access.reads:
                self.note_read(mapping)
            if access.writes and mapping in self._undoable:
                for page in _pages(access, self._undo_page_bytes):
                    if (mapping, page) not in self._old_pages:
                        self._old_pages[mapping, page] = mapping.bytes[page_span(page, self._undo_page_bytes)].copy()
            is_marked = self._marks_writes if access.writes else mapping in self.marks_reads_of
            if is_marked:
                mask = self._mask(self.bytes_written if access.writes else self.bytes_read, mapping)
                access.mark(mask)
                mask.pages |= _pages(access, _PAGE_BYTES)

    def undo(self) -> None:
        # The oldest copy goes back last, since two mappings can share bytes.
        for (mapping, page), data in reversed(self._old_pages.items()):
            mapping.bytes[page_span(page, self._undo_page_bytes)] = data

    @contextlib.contextmanager
    def undone(self) -> Iterator[None]:
        """The writes are undone inside this block, and made again after it."""
        pages = [mapping.bytes[page_span(page, self._undo_page_bytes)] for mapping, page in self._old_pages]
        written = [page.copy() for page in pages]
        self.undo()
        try:
            yield
        finally:
            for page, data in zip(pages, written, strict=True):
                page[:] = data

    def note_read(self, mapping: Mapping) -> None:
        self._hash(mapping)
        self.mappings_read.add(mapping)

    def note_page(self, mapping: Mapping, page: int, is_touched: Array, *, writes: bool) -> None:
        """For bytes that another process has read, or whose results are about to be copied in. There is no undo."""
        mask = self._mask(self.bytes_written if writes else self.bytes_read, mapping)
        mask.bytes[page_span(page)] |= is_touched
        mask.pages.add(page)

    def note_runs(self, mapping: Mapping, runs: ByteRuns, *, writes: bool) -> None:
        """All that the native engine has read of a mapping, or is about to write."""
        self._hash(mapping)
        self._runs[writes][mapping] = runs

    def runs(self, *, writes: bool) -> dict[Mapping, ByteRuns]:
        """Call it once the run is over."""
        masks, runs = self.bytes_written if writes else self.bytes_read, self._runs[writes]
        runs.update({mapping: mask.runs() for mapping, mask in masks.items() if mapping not in runs})
        return runs

    def _mask(self, masks: dict[Mapping, ByteMask], mapping: Mapping) -> ByteMask:
        if mapping not in masks:
            self._hash(mapping)
            masks[mapping] = ByteMask(mapping)
        return masks[mapping]

    def _hash(self, mapping: Mapping) -> None:
        if self._digest and mapping not in self.digests_before:
            self.digests_before[mapping] = self._digest(mapping)


def page_span(page: int, page_bytes: int = _PAGE_BYTES) -> slice:
    return slice(page * page_bytes, (page + 1) * page_bytes)


def _pages(access: Access, page_bytes: int) -> set[int]:
    """The pages of its mapping that it may touch. If it moves a KiB for each page that it spans, it gets them all."""
    span = range(access.low // page_bytes, (access.high + access.size - 1) // page_bytes + 1)
    if len(span) <= 2 + access.offset.size * access.size // 1024 or access.size > page_bytes:
        return set(span)
    ends = np.append(access.offset, access.offset + (access.size - 1)) // page_bytes
    return set(ends[np.append(True, ends[1:] != ends[:-1])].tolist())  # neighbouring lanes mostly share one

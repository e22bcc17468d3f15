"""One large launch on several cores.

This process runs the first share of the batches, while forks of it run the others on their own copies of memory. Each
records its reads and writes. The forks' results are taken only if no share had a finding, and none wrote a byte that
another touched. Otherwise this process carries on alone. So results and findings never depend on the number of cores.
"""

import contextlib
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations, pairwise
from math import prod

import numpy as np

from irguard import forks
from irguard.emulator.cost_model import Meter, interpreter_prices
from irguard.emulator.coverage import Paths
from irguard.emulator.execution.dispatch import Dispatch
from irguard.emulator.memory import pointees
from irguard.emulator.memory.journal import ByteMask, Journal, page_span
from irguard.emulator.memory.storage import Mapping
from irguard.emulator.memory.written import WrittenBytes
from irguard.frontends import session
from irguard.kernel.arrays import Array
from irguard.kernel.decoded import Kernel
from irguard.kernel.operations import Atomic

LEAST_SHARE_SECONDS = 0.4
"""Less work than this does not pay for a fork."""
_TIMEOUT_FACTOR = 10
"""How many times as long as its own share this process waits for the others. A fork can hang on an inherited lock."""

_Pages = dict[tuple[int, int], Array]
"""By the address of a mapping and the number of a page in it. A fork cannot send the mapping itself."""


class _UnusableShare(Exception):
    """It had a finding, or wrote out of bounds to a mapping whose reads were not recorded."""


@dataclass(frozen=True)
class _ShareResult:
    mappings_read: list[int]
    read: _Pages
    """A bit for each byte, in the mappings that the kernel can write, or in all if the launch's journal marks all."""
    written: _Pages
    data: _Pages
    """The contents of the written pages."""
    seconds: float
    """As the meter counts them."""
    edges: list[int]
    """Those that were taken, by their place in the kernel."""

    def conflicts_with(self, other: "_ShareResult") -> bool:
        pairs = (self.written, other.written), (self.written, other.read), (self.read, other.written)
        return any((mine[page] & theirs[page]).any() for mine, theirs in pairs for page in mine.keys() & theirs.keys())


@dataclass(frozen=True)
class ParallelRun:
    """It leaves the written bytes, the paths, the meter and the journal as they would be on one core."""

    dispatch: Dispatch
    finish: Callable[[Sequence[Journal | None]], None]
    """Runs the batches that the dispatch has left, with these journals attached."""
    written: WrittenBytes
    paths: Paths
    meter: Meter
    journal: Journal | None

    def run(self, cores: int, is_clean: Callable[[], bool]) -> None:
        """The dispatch is left at the first batch that is still to do."""
        cores = min(cores, count := self.dispatch.batch_count)
        if not self.dispatch.kernel.loops:  # so its cost is known with no estimate
            seconds = sum(interpreter_prices(self.dispatch)) * prod(self.dispatch.launch.grid)
            cores = min(cores, int(seconds / LEAST_SHARE_SECONDS))
        if cores < 2 or _communicates(self.dispatch.kernel):
            return
        first, *others = (range(*ends) for ends in pairwise(round(count * core / cores) for core in range(cores + 1)))
        with contextlib.ExitStack() as stack:
            try:
                started = (forks.RunningFork(partial(self._run_share, share, is_clean, None)) for share in others)
                with session.unwatched():  # these forks make no result unfit for the cache
                    children = [stack.enter_context(contextlib.closing(child)) for child in started]
            except OSError:
                return
            start, results = time.monotonic(), []
            with contextlib.suppress(_UnusableShare, forks.ForkError):
                own = self._run_share(first, is_clean, self.journal)
                timeout = _TIMEOUT_FACTOR * (time.monotonic() - start) + 1
                results = [child.result(timeout) for child in children]
        if results and self._can_merge(own, results):
            for result in results:
                self._merge(result)
            self.dispatch.skip_to(count)
        self.dispatch.stop_before(count)

    def _run_share(self, share: range, is_clean: Callable[[], bool], outer: Journal | None) -> _ShareResult:
        dispatch, kernel, spent = self.dispatch, self.dispatch.kernel, self.meter.spent
        writable = pointees.accessible([(kernel, dispatch.launch)], dispatch.memory, pointees.writes)
        marks_all = self.journal is not None and self.journal.marks_reads_of is dispatch.memory
        journal = Journal(marks_reads_of=dispatch.memory if marks_all else writable, marks_writes=True)
        dispatch.skip_to(share.start)
        for batch in share:
            dispatch.stop_before(batch + 1)
            self.finish([outer, journal])
            if not is_clean() or any(mapping not in writable for mapping in journal.bytes_written):
                raise _UnusableShare
        written = _bits(journal.bytes_written)
        return _ShareResult(
            [mapping.region.address for mapping in journal.mappings_read],
            _bits(journal.bytes_read),
            written,
            {(address, page): self._mapping(address).bytes[page_span(page)] for address, page in written},
            self.meter.spent - spent,
            [place for place, edge in enumerate(kernel.edges) if edge in self.paths.taken[kernel]],
        )

    def _can_merge(self, own: _ShareResult, results: Sequence[_ShareResult]) -> bool:
        is_affordable = self.meter.spent + sum(result.seconds for result in results) <= self.meter.allowance
        return is_affordable and not any(one.conflicts_with(other) for one, other in combinations([own, *results], 2))

    def _merge(self, result: _ShareResult) -> None:
        kernel, journal = self.dispatch.kernel, self.journal
        self.meter.spent += result.seconds
        self.paths.taken[kernel].update(kernel.edges[place] for place in result.edges)
        if journal:
            for address in result.mappings_read:
                journal.note_read(self._mapping(address))
            for (address, page), bits in result.read.items():
                if (mapping := self._mapping(address)) in journal.marks_reads_of:
                    mask = np.unpackbits(bits, count=len(mapping.bytes[page_span(page)]))
                    journal.note_page(mapping, page, mask, writes=False)
        for (address, page), data in result.data.items():
            mapping, span = self._mapping(address), page_span(page)
            mask = np.unpackbits(result.written[address, page], count=len(data)).view(bool)
            if journal:
                journal.note_page(mapping, page, mask, writes=True)
            self.written.of(mapping).record_bytes(span, mask)
            np.copyto(mapping.bytes[span], data, where=mask.all() or mask)

    def _mapping(self, address: int) -> Mapping:
        mapping = self.dispatch.memory.find(address)
        assert mapping is not None
        return mapping


def _bits(masks: dict[Mapping, ByteMask]) -> _Pages:
    return {
        (mapping.region.address, page): bits
        for mapping, mask in masks.items()
        for page in mask.pages
        if (bits := np.packbits(mask.bytes[page_span(page)])).any()
    }


def _communicates(kernel: Kernel) -> bool:
    """Whether its workgroups may wait for one another, or are likely to write the same bytes."""
    has_cluster_barrier = any(block.barrier and block.barrier.is_for_cluster for block in kernel.blocks)
    has_atomics = not all(atomic.is_in_lds for atomic in kernel.operations(Atomic))
    return has_cluster_barrier or has_atomics or any(edge.polls for edge in kernel.edges)

"""One large launch on several cores.

This process runs the first batches as it always would, while forks of it run the later ones on their own copies of
memory. Their results are taken only if nobody found anything, and no share wrote a byte that another touched. Otherwise
this process simply carries on alone. So the results and the findings never depend on the number of cores.
"""

import contextlib
import os
import signal
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations, pairwise
from multiprocessing.connection import Connection, Pipe

import numpy as np

from irguard.emulator import coverage
from irguard.emulator.cost_model import Meter
from irguard.emulator.execution.batch import Batch
from irguard.emulator.execution.dispatch import Dispatch
from irguard.emulator.launch_cache import Footprint
from irguard.emulator.memory.access import page_span
from irguard.emulator.memory.access_set import Marks, Page, Trail
from irguard.emulator.memory.pointees import reachable
from irguard.emulator.memory.storage import GlobalMemory
from irguard.emulator.memory.written import WrittenBytes
from irguard.kernel.arrays import Array
from irguard.kernel.decoded import Kernel
from irguard.kernel.operations import Atomic, Load, MemoryOperation
from irguard.model import LaunchError

Attempt = Callable[[], LaunchError | None]
"""Runs the batches that a dispatch has left."""

_PATIENCE = 10
"""How many times as long as its own share this process waits for the others. A fork can hang on an inherited lock."""


@dataclass(frozen=True)
class _Result:
    marks: Marks
    data: dict[Page, Array]
    seconds: float
    """As the meter counts them."""
    edges: list[int]
    """Those that were taken, by their place in the kernel."""


class Crew:
    """For a run of one launch. It keeps the meter and the footprint as they would be on one core."""

    def __init__(
        self, cores: int, memory: GlobalMemory, written: WrittenBytes, meter: Meter, footprint: Footprint | None
    ) -> None:
        self._cores = cores
        self._memory = memory
        self._written = written
        self._meter = meter
        self._footprint = footprint
        self._trail: Trail | None = None

    def watch(self, batch: Batch) -> None:
        self._meter.watch(batch)
        for observer in (self._footprint, self._trail):
            if observer is not None:
                batch.attach(observer)

    def run(self, dispatch: Dispatch, attempt: Attempt, is_clean: Callable[[], bool]) -> LaunchError | None:
        if self._cores > 1 and not _communicates(dispatch.kernel) and (count := dispatch.batch_count) > 1:
            cores = min(self._cores, count)
            ends = [round(count * core / cores) for core in range(cores + 1)]
            try:
                self._share(dispatch, [range(*pair) for pair in pairwise(ends)], attempt, is_clean)
            except LaunchError as error:
                return error
            self._trail = None
            dispatch.stop_before(count)
        return None if dispatch.is_finished else attempt()

    def _share(
        self, dispatch: Dispatch, shares: Sequence[range], attempt: Attempt, is_clean: Callable[[], bool]
    ) -> None:
        """The dispatch is left at the first batch that is still to do."""
        kernel = dispatch.kernel
        writes = [op for op in kernel.operations(MemoryOperation) if not isinstance(op, Load)]
        trail = self._trail = Trail(set(reachable(writes, kernel, dispatch.launch, self._memory)))

        def run_share(share: range) -> Marks | None:
            for batch in share:
                dispatch.stop_before(batch + 1)
                if error := attempt():
                    raise error
                if not is_clean():
                    return None
            return trail.marks()

        def run_apart(share: range) -> _Result | None:
            self._footprint, before = None, self._meter.spent
            dispatch.skip_to(share.start)
            marks = run_share(share)
            return self._result(kernel, marks, self._meter.spent - before) if marks else None

        with contextlib.ExitStack() as forks:
            try:
                pipes = [forks.enter_context(_forked(partial(run_apart, share))) for share in shares[1:]]
            except OSError:
                return
            start = time.monotonic()
            marks = run_share(shares[0])
            results = _received(pipes, _PATIENCE * (time.monotonic() - start) + 1) if marks else []
        if marks and results and self._can_take(marks, results):
            for result in results:
                self._take(kernel, result)
            dispatch.skip_to(shares[-1].stop)

    def _result(self, kernel: Kernel, marks: Marks, seconds: float) -> _Result:
        mappings = {mapping.region.address: mapping for mapping in self._memory.mappings}
        data = {(address, page): mappings[address].bytes[page_span(page)] for address, page in marks.written}
        taken = coverage.taken_in(kernel)
        return _Result(marks, data, seconds, [place for place, edge in enumerate(kernel.edges) if edge in taken])

    def _can_take(self, own: Marks, results: Sequence[_Result]) -> bool:
        pairs = combinations([own, *(result.marks for result in results)], 2)
        is_affordable = self._meter.has_room_for(sum(result.seconds for result in results))
        return is_affordable and not any(one.meets(other) for one, other in pairs)

    def _take(self, kernel: Kernel, result: _Result) -> None:
        mappings = {mapping.region.address: mapping for mapping in self._memory.mappings}
        self._meter.spent += result.seconds
        coverage.taken_in(kernel).update(kernel.edges[place] for place in result.edges)
        if self._footprint:
            for address in result.marks.sources:
                self._footprint.note_read(mappings[address])
        for (address, page), data in result.data.items():
            mapping, span = mappings[address], page_span(page)
            mask = np.unpackbits(result.marks.written[address, page], count=len(data)).view(bool)
            if self._footprint:
                self._footprint.mask_of(mapping).bytes[span] |= mask
            self._written.of(mapping).record_bytes(span, mask)
            np.copyto(mapping.bytes[span], data, where=mask.all() or mask)


def _communicates(kernel: Kernel) -> bool:
    """Whether its workgroups may wait for one another, or are likely to write the same bytes."""
    meets_in_cluster = any(block.barrier and block.barrier.is_for_cluster for block in kernel.blocks)
    has_atomics = not all(atomic.is_in_lds for atomic in kernel.operations(Atomic))
    return meets_in_cluster or has_atomics or any(edge.polls for edge in kernel.edges)


def _received(pipes: Sequence[Connection], patience: float) -> list[_Result]:
    """All of the results, or none."""
    results = []
    for pipe in pipes:
        try:
            result = pipe.recv() if pipe.poll(patience) else None
        except (EOFError, OSError):
            result = None
        if result is None:
            return []
        results.append(result)
    return results


@contextlib.contextmanager
def _forked(work: Callable[[], object]) -> Iterator[Connection]:
    """The pipe gets what `work` returns, and is only closed if it fails."""
    reader, writer = Pipe(duplex=False)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # about torch's threads, which the fork never calls on
        child = os.fork()
    if not child:
        try:
            reader.close()
            writer.send(work())
        finally:
            os._exit(0)
    writer.close()
    try:
        yield reader
    finally:
        reader.close()
        with contextlib.suppress(ProcessLookupError, ChildProcessError):  # the user's code may reap children itself
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)

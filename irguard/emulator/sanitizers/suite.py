"""All the sanitizers of one machine, and what they remember between batches and between runs."""

from collections.abc import Sequence
from math import prod
from typing import TypeVar

from irguard.emulator.batch import Batch
from irguard.emulator.kernel import Kernel
from irguard.emulator.observer import Observer
from irguard.emulator.operations import Atomic, Load, MemoryOperation
from irguard.emulator.sanitizers.alignment import Alignment
from irguard.emulator.sanitizers.barriers import BarrierDivergence
from irguard.emulator.sanitizers.bounds import Bounds
from irguard.emulator.sanitizers.cluster_order import ClusterOrder
from irguard.emulator.sanitizers.conflicts import Witnesses
from irguard.emulator.sanitizers.dependence import flag_reads
from irguard.emulator.sanitizers.flags import Flag, Flags
from irguard.emulator.sanitizers.hindsight import Hindsight
from irguard.emulator.sanitizers.history import History
from irguard.emulator.sanitizers.ordering import Clocks
from irguard.emulator.sanitizers.overflow import Overflow
from irguard.emulator.sanitizers.provenance import reachable
from irguard.emulator.sanitizers.races import Races
from irguard.emulator.sanitizers.racing_reads import RacingReads
from irguard.emulator.sanitizers.report import Report
from irguard.emulator.sanitizers.sentinels import FAR, Sentinels
from irguard.emulator.sanitizers.suspects import Suspects
from irguard.emulator.sanitizers.timeline import Timeline
from irguard.emulator.sanitizers.undefined import UndefinedValues, promising
from irguard.emulator.sanitizers.uninitialized import Uninitialized, WrittenBytes
from irguard.emulator.sanitizers.waits import MissingWaits
from irguard.emulator.sanitizers.wraps import Wraps
from irguard.emulator.storage import GlobalMemory, Mapping, Storage
from irguard.model import Kind, Launch

Some = TypeVar("Some", bound=Observer)


class Sanitizers:
    """Watches one run."""

    def __init__(
        self,
        launches: Sequence[tuple[Kernel, Launch]],
        memory: GlobalMemory,
        written: WrittenBytes,
        report: Report,
        *,
        sampled: bool,
    ) -> None:
        self._written = written
        self._report = report
        self._sampled = sampled
        self._is_concurrent = len({launch.stream for _, launch in launches}) > 1
        self._writable: list[Mapping] = []
        self._with_flags: list[Mapping] = []
        read: set[Mapping] = set()
        for kernel, launch in launches:
            reads = [op for op in kernel.operations(MemoryOperation) if isinstance(op, Load | Atomic)]
            read.update(reachable(reads, kernel, launch, memory))
            writes = [op for op in kernel.operations(MemoryOperation) if not isinstance(op, Load)]
            self._writable += reachable(writes, kernel, launch, memory)
            self._with_flags += reachable(flag_reads(kernel), kernel, launch, memory)
        for mapping in self._writable if sampled else ():
            written.mark(mapping, mapping.region.start, mapping.region.end, initialized=True)
        self._forget()
        self._hindsight = Hindsight(self._timeline, read)
        self._is_second_look = False

    @property
    def is_clean(self) -> bool:
        """So far, and with no need of a second look."""
        return not self._hindsight.is_needed and not self._report.findings()

    def rewind(self) -> bool:
        """If the run must be watched once more, put memory back as it was and say so."""
        if self._hindsight.is_needed:
            self._hindsight.undo()
            self._forget()
            self._is_second_look = True
        return self._is_second_look

    def watch(self, batch: Batch) -> None:
        if self._is_second_look:
            # The others have had their say, and are here only because they bear on what the run does.
            suspects = _attached(batch, Suspects(batch, self._report, Kind.RACE))
            self._watch_bounds(batch, Report())
            batch.attach(RacingReads(self._watch_order(batch, Report()), suspects))
            return
        report, wraps = self._report, _attached(batch, Wraps(batch))
        if not self._sampled:
            # First, since a wild address is better explained by where it came from.
            uninitialized = _attached(batch, Uninitialized(batch, report, self._written))
            if promising(batch.kernel):
                batch.attach(UndefinedValues(batch, report, uninitialized))
        batch.attach(Overflow(batch, report, wraps))
        self._watch_bounds(batch, report)
        batch.attach(Alignment(batch, report))
        if not self._sampled:
            batch.attach(self._hindsight)
            batch.attach(BarrierDivergence(batch, report))
            batch.attach(Races(self._watch_order(batch, report), report))

    def _forget(self) -> None:
        self._timeline = Timeline(self._is_concurrent, has_flags=bool(self._with_flags))
        self._histories: dict[Storage, History] = {mapping: History(mapping) for mapping in self._writable}
        self._flags: dict[Storage, dict[int, Flag]] = {mapping: {} for mapping in self._with_flags}

    def _watch_bounds(self, batch: Batch, report: Report) -> None:
        suspects = _attached(batch, Suspects(batch, report, Kind.OUT_OF_BOUNDS))
        batch.attach(Bounds(batch, report, suspects))
        if any(mapping.region.size > FAR for mapping in batch.memory.mappings):
            batch.attach(Sentinels(batch, report, suspects))

    def _watch_order(self, batch: Batch, report: Report) -> Witnesses:
        clocks = _attached(batch, Clocks(batch, self._timeline))
        if prod(batch.context.launch.cluster_size) > 1:
            batch.attach(ClusterOrder(batch.context, clocks))
        if batch.kernel.has_copies:
            suspects = _attached(batch, Suspects(batch, report, Kind.MISSING_WAIT))
            batch.attach(MissingWaits(batch, report, clocks, suspects))
        return Witnesses(batch, clocks, Flags(batch, report, clocks, self._flags), self._histories, self._hindsight)


def _attached(batch: Batch, observer: Some) -> Some:
    batch.attach(observer)
    return observer

"""All the sanitizers of one machine, and what they remember between batches and between runs."""

from collections.abc import Sequence
from math import prod

from irguard.analysis.dependence import flag_reads
from irguard.emulator.execution.batch import Batch
from irguard.emulator.memory import pointees
from irguard.emulator.memory.journal import Journal
from irguard.emulator.memory.storage import GlobalMemory, Mapping, Storage
from irguard.emulator.memory.written import WrittenBytes
from irguard.kernel.decoded import Kernel
from irguard.kernel.operations import Atomic, Load, MemoryOperation
from irguard.model import Finding, Kind, Launch
from irguard.sanitizers.alignment import Alignment
from irguard.sanitizers.barriers import BarrierDivergence
from irguard.sanitizers.bounds import Bounds
from irguard.sanitizers.deferred_findings import Suspects
from irguard.sanitizers.overflow.detector import Overflow
from irguard.sanitizers.overflow.wraps import Wraps
from irguard.sanitizers.races.cluster_order import ClusterOrder
from irguard.sanitizers.races.conflicts import Witnesses
from irguard.sanitizers.races.detector import Races
from irguard.sanitizers.races.flags import Flag, Flags
from irguard.sanitizers.races.history import History
from irguard.sanitizers.races.ordering import Clocks
from irguard.sanitizers.races.racing_reads import RacingReads
from irguard.sanitizers.races.second_pass import Hindsight
from irguard.sanitizers.races.timeline import Timeline
from irguard.sanitizers.report import Report
from irguard.sanitizers.sentinels import FAR, Sentinels
from irguard.sanitizers.undefined import UndefinedValues, promising
from irguard.sanitizers.uninitialized import Uninitialized
from irguard.sanitizers.waits.detector import MissingWaits


class Sanitizers:
    """Watches one run."""

    def __init__(
        self,
        launches: Sequence[tuple[Kernel, Launch]],
        memory: GlobalMemory,
        written: WrittenBytes,
        sampled: bool,
    ) -> None:
        self._written = written
        self._report = Report()
        self._sampled = sampled
        self._is_concurrent = len({launch.stream for _, launch in launches}) > 1
        self._writable: list[Mapping] = []
        self._with_flags: list[Mapping] = []
        read: set[Mapping] = set()
        for kernel, launch in launches:
            reads = [op for op in kernel.operations(MemoryOperation) if isinstance(op, Load | Atomic)]
            read.update(pointees.accessible(reads, kernel, launch, memory))
            self._writable += pointees.writable(kernel, launch, memory)
            self._with_flags += pointees.accessible(flag_reads(kernel), kernel, launch, memory)
        for mapping in self._writable if sampled else ():
            written.mark(mapping, mapping.region.start, mapping.region.end, initialized=True)
        self._forget()
        self._hindsight = Hindsight(self._timeline)
        # A second pass simply writes again the tensors that nothing reads.
        self._journal = Journal(undoable=read)
        self._is_second_look = False

    def is_clean(self) -> bool:
        """So far, and with no need of a second look."""
        return not self._hindsight.is_needed and not self._report.findings()

    def findings(self) -> list[Finding]:
        return self._report.findings()

    def rewind(self) -> bool:
        """If the run must be watched once more, put memory back as it was and say so."""
        if self._hindsight.is_needed:
            self._journal.undo()
            self._forget()
            self._is_second_look = True
        return self._is_second_look

    def watch(self, batch: Batch) -> None:
        if self._is_second_look:
            # The others have had their say, and are here only because they bear on what the run does.
            suspects = batch.attach(Suspects(batch, self._report, Kind.RACE))
            self._watch_bounds(batch, Report())
            batch.attach(RacingReads(self._watch_order(batch, Report()), suspects))
            return
        report, wraps = self._report, batch.attach(Wraps(batch))
        if not self._sampled:
            # First, since a wild address is better explained by where it came from.
            uninitialized = batch.attach(Uninitialized(batch, report, self._written))
            if promising(batch.kernel):
                batch.attach(UndefinedValues(batch, report, uninitialized))
        batch.attach(Overflow(batch, report, wraps))
        self._watch_bounds(batch, report)
        batch.attach(Alignment(batch, report))
        if not self._sampled:
            batch.attach(self._journal)
            batch.attach(BarrierDivergence(batch, report))
            batch.attach(Races(self._watch_order(batch, report), report))

    def _forget(self) -> None:
        self._timeline = Timeline(self._is_concurrent, has_flags=bool(self._with_flags))
        self._histories: dict[Storage, History] = {mapping: History(mapping) for mapping in self._writable}
        self._flags: dict[Storage, dict[int, Flag]] = {mapping: {} for mapping in self._with_flags}

    def _watch_bounds(self, batch: Batch, report: Report) -> None:
        suspects = batch.attach(Suspects(batch, report, Kind.OUT_OF_BOUNDS))
        batch.attach(Bounds(batch, report, suspects))
        if any(mapping.region.size > FAR for mapping in batch.memory.mappings):
            batch.attach(Sentinels(batch, report, suspects))

    def _watch_order(self, batch: Batch, report: Report) -> Witnesses:
        clocks = batch.attach(Clocks(batch, self._timeline))
        if prod(batch.context.launch.cluster_size) > 1:
            batch.attach(ClusterOrder(batch.context, clocks))
        if batch.kernel.has_copies:
            suspects = batch.attach(Suspects(batch, report, Kind.MISSING_WAIT))
            batch.attach(MissingWaits(batch, report, clocks, suspects))
        return Witnesses(batch, clocks, Flags(batch, report, clocks, self._flags), self._histories, self._hindsight)

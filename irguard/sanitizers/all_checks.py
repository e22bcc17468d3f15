"""Attaches all the sanitizers to each batch of a run, and holds what they keep between batches."""

from collections.abc import Sequence
from functools import partial
from math import prod

from irguard.analysis.dependence import flag_reads
from irguard.emulator.execution.batch import Batch
from irguard.emulator.machine import Rerun
from irguard.emulator.memory import pointees
from irguard.emulator.memory.journal import SMALL_PAGE_BYTES, Journal
from irguard.emulator.memory.storage import GlobalMemory
from irguard.emulator.memory.written import WrittenBytes
from irguard.kernel.decoded import Kernel
from irguard.model import Finding, Kind, Launch, LaunchError
from irguard.sanitizers.alignment import Alignment
from irguard.sanitizers.barriers import BarrierDivergence
from irguard.sanitizers.bounds import Bounds
from irguard.sanitizers.deferred_findings import DeferredFindings
from irguard.sanitizers.division import DivisionByZero, doubtful_divisions
from irguard.sanitizers.overflow.confirmation import OverflowChecks
from irguard.sanitizers.races.cluster_order import ClusterOrder
from irguard.sanitizers.races.detector import FirstPass
from irguard.sanitizers.races.lanes import LaneRaces
from irguard.sanitizers.races.ordering import WaveClocks
from irguard.sanitizers.races.phase_order import PhaseOrder
from irguard.sanitizers.races.proxy import ProxyFences
from irguard.sanitizers.races.second_pass import SecondPass
from irguard.sanitizers.races.state import RaceState
from irguard.sanitizers.report import Report
from irguard.sanitizers.sentinels import FAR, Sentinels
from irguard.sanitizers.undefined import UndefinedValues, poison_sources
from irguard.sanitizers.uninitialized import Uninitialized
from irguard.sanitizers.views import ViewBounds
from irguard.sanitizers.waits.async_reads import AsyncReads
from irguard.sanitizers.waits.detector import MissingWaits
from irguard.sanitizers.waits.global_side import GlobalSideWaits, global_sides


class Sanitizers:
    """Watches one run. `Checks` in emulator/machine.py says what each method does."""

    def __init__(
        self, launches: Sequence[tuple[Kernel, Launch]], memory: GlobalMemory, written: WrittenBytes, sampled: bool
    ) -> None:
        self._written = written
        self._report = Report()
        self._sampled = sampled
        readable, writable, with_flags = (
            pointees.accessible(launches, memory, chosen) for chosen in (pointees.reads, pointees.writes, flag_reads)
        )
        self._may_be_far = any(
            tensors.is_everything or any(mapping.region.size > FAR for mapping in tensors)
            for tensors in (readable, writable)
        )
        if sampled:
            for mapping in writable:
                written.mark(mapping, mapping.region.start, mapping.region.end, initialized=True)
        self._races = RaceState(writable, with_flags, is_concurrent=len({launch.stream for _, launch in launches}) > 1)
        self._overflows = OverflowChecks(launches, self._report)
        new_journal = partial(Journal, undo_page_bytes=SMALL_PAGE_BYTES) if sampled else Journal
        self._journal = new_journal(undoable=readable)  # a second pass simply writes the other tensors again
        self._rerun_journal = new_journal(undoable=memory)
        self._is_second_pass = False

    @property
    def is_clean(self) -> bool:
        return not self._races.has_racing_reads and not self._overflows.has_suspicions and not self._report.findings()

    def findings(self) -> list[Finding]:
        return [*self._overflows.confirmed, *self._report.findings()]

    def confirm(self, rerun: Rerun, error: LaunchError | None) -> LaunchError | None:
        if not self._overflows.has_suspicions:
            return error
        with self._journal.undone():
            return self._overflows.confirm(
                rerun, self._rerun_journal, partial(self._watch_bounds, report=Report()), error
            )

    def rewind(self) -> bool:
        if self._races.has_racing_reads:
            self._journal.undo()
            self._races.start_second_pass()
            self._is_second_pass = True
        return self._is_second_pass

    def watch(self, batch: Batch) -> None:
        if self._is_second_pass:
            deferred = batch.attach(DeferredFindings(batch, self._report, Kind.RACE))
            # These observers affect execution, so they run again, but their findings are discarded.
            self._watch_bounds(batch, Report())
            batch.attach(SecondPass(batch, self._watch_order(batch, Report(), deferred), self._races, deferred))
            return
        report = self._report
        if batch.context.launch.program.computes_in_masked_lanes and doubtful_divisions(batch.kernel):
            batch.attach(DivisionByZero(batch, report))
        if not self._sampled:
            # Early, since an address from never-written memory explains a fault better than the bounds do.
            uninitialized = batch.attach(Uninitialized(batch, report, self._written))
            if poison_sources(batch.kernel):
                batch.attach(UndefinedValues(batch, report, uninitialized))
        self._overflows.watch(batch)
        self._watch_bounds(batch, report)
        batch.attach(Alignment(batch, report))
        if not self._sampled or self._overflows.can_suspect:
            batch.attach(self._journal)
        if not self._sampled:
            batch.attach(BarrierDivergence(batch, report))
            batch.attach(FirstPass(batch, report, self._watch_order(batch, report), self._races))

    def _watch_bounds(self, batch: Batch, report: Report) -> None:
        deferred = batch.attach(DeferredFindings(batch, report, Kind.OUT_OF_BOUNDS))
        batch.attach(Bounds(batch, report, deferred))
        if batch.context.launch.views:
            batch.attach(ViewBounds(batch, deferred))
        if self._may_be_far:
            batch.attach(Sentinels(batch, deferred))

    def _watch_order(self, batch: Batch, report: Report, racing: DeferredFindings | None = None) -> WaveClocks:
        """`racing` takes the racing reads of the second pass."""
        clocks = batch.attach(WaveClocks(batch, self._races.timeline))
        if prod(batch.context.launch.cluster_size) > 1:
            batch.attach(ClusterOrder(clocks))
        if batch.kernel.has_phases:
            batch.attach(PhaseOrder(clocks))
        if not batch.kernel.memory_model.has_lockstep:
            batch.attach(LaneRaces(batch, report, clocks, self._races, racing))
        if batch.kernel.has_async_reads:
            batch.attach(AsyncReads(batch, report, clocks))
            batch.attach(ProxyFences(batch, clocks, batch.attach(DeferredFindings(batch, report, Kind.RACE))))
        if batch.kernel.has_copies:
            deferred = batch.attach(DeferredFindings(batch, report, Kind.MISSING_WAIT))
            batch.attach(MissingWaits(batch, clocks, deferred))
            if global_sides(batch.kernel):
                batch.attach(GlobalSideWaits(batch, clocks, deferred, self._races.copies))
        return clocks

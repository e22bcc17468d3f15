"""All the sanitizers of one machine, and what they remember between batches and between runs."""

from collections.abc import Sequence

from irguard.emulator.batch import Batch
from irguard.emulator.kernel import Kernel
from irguard.emulator.operations import Load, MemoryOperation
from irguard.emulator.sanitizers.alignment import Alignment
from irguard.emulator.sanitizers.barriers import BarrierDivergence
from irguard.emulator.sanitizers.bounds import Bounds
from irguard.emulator.sanitizers.flags import Flag, Flags, flag_reads
from irguard.emulator.sanitizers.ordering import Clocks, Timeline
from irguard.emulator.sanitizers.overflow import Overflow
from irguard.emulator.sanitizers.provenance import reachable
from irguard.emulator.sanitizers.races import History, Races
from irguard.emulator.sanitizers.report import Report
from irguard.emulator.sanitizers.uninitialized import Uninitialized, WrittenBytes
from irguard.emulator.sanitizers.waits import MissingWaits
from irguard.emulator.sanitizers.wraps import Wraps
from irguard.emulator.storage import GlobalMemory, Storage
from irguard.model import Launch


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
        self._timeline = Timeline(is_concurrent=len({launch.stream for _, launch in launches}) > 1)
        self._histories: dict[Storage, History] = {}
        self._flags: dict[Storage, dict[int, Flag]] = {}
        for kernel, launch in launches:
            writes = [op for op in kernel.operations(MemoryOperation) if not isinstance(op, Load)]
            for mapping in reachable(writes, kernel, launch, memory):
                self._histories[mapping] = History(mapping)
                if sampled:
                    written.mark(mapping, mapping.region.start, mapping.region.end, initialized=True)
            for mapping in reachable(flag_reads(kernel), kernel, launch, memory):
                self._flags[mapping] = {}

    def watch(self, batch: Batch) -> None:
        report, wraps = self._report, Wraps(batch)
        batch.attach(wraps)
        if not self._sampled:
            # First, since a wild address is better explained by where it came from.
            batch.attach(Uninitialized(batch, report, self._written))
        batch.attach(Overflow(batch, report, wraps))
        batch.attach(Bounds(batch, report))
        batch.attach(Alignment(batch, report))
        if self._sampled:
            return
        clocks = Clocks(batch, self._timeline)
        batch.attach(BarrierDivergence(batch, report))
        batch.attach(clocks)
        batch.attach(Races(batch, report, clocks, self._histories))
        batch.attach(Flags(batch, clocks, self._flags))
        if batch.kernel.has_copies:
            batch.attach(MissingWaits(batch, report, clocks))

"""Decides which wraps are the source's own.

An optimiser keeps only the bits that are read: `(i - 1) << 11` may become `(i + 2097151) << 11`, which wraps although
the source does not, and can hide a wrap that it has. So optimised IR only raises a suspicion, by a wrap or by such
large constants. The launch then runs again, as its IR was before the optimiser, and the wraps of that run are the
findings. If that run cannot be made, those of the first are.
"""

from collections.abc import Sequence
from dataclasses import replace

from irguard import frontends
from irguard.emulator.execution.batch import Batch
from irguard.emulator.execution.dispatch import Watch
from irguard.emulator.machine import Rerun
from irguard.emulator.memory.journal import Journal
from irguard.kernel.decoded import Kernel
from irguard.model import Finding, Kind, Launch, LaunchError
from irguard.sanitizers.overflow.detector import Overflow, SuspectedOverflow
from irguard.sanitizers.overflow.wraps import Wraps, has_wrapping_constants
from irguard.sanitizers.report import Report


class OverflowChecks:
    """Those of one run."""

    def __init__(self, launches: Sequence[tuple[Kernel, Launch]], report: Report) -> None:
        self._launches = launches
        self._report = report
        self._suspicions = {id(launch): Report() for _, launch in launches if frontends.is_optimised(launch.program)}
        """By identity, since a run may hold equal launches."""
        self.confirmed: list[Finding] = []
        """The findings that `confirm` has made. Those of IR that is the source's own go straight to the report."""

    @property
    def can_suspect(self) -> bool:
        return bool(self._suspicions)

    @property
    def has_suspicions(self) -> bool:
        return any(self._is_suspected(*each) for each in self._launches)

    def watch(self, batch: Batch) -> None:
        if (suspicions := self._suspicions.get(id(batch.context.launch))) is None:
            batch.attach(Overflow(batch, self._report, batch.attach(Wraps(batch))))
        else:
            batch.attach(SuspectedOverflow(batch, suspicions, batch.attach(Wraps(batch))))

    def confirm(
        self, rerun: Rerun, journal: Journal, watch_bounds: Watch, error: LaunchError | None
    ) -> LaunchError | None:
        """Memory must be as it was before the run, and is left so. From what ended the run, gives what should have."""
        report, launches = Report(), [launch for _, launch in self._launches]
        judged: set[int] = set()

        def watch(batch: Batch) -> None:
            batch.attach(journal)
            if id(batch.context.launch) in judged:
                batch.attach(Overflow(batch, report, batch.attach(Wraps(batch))))
            watch_bounds(batch)

        try:
            for place, (kernel, launch) in enumerate(self._launches):
                if self._is_suspected(kernel, launch):
                    launches[place] = frontends.before_optimiser(launch)
                    judged.add(id(launches[place]))
            rerun(launches, watch)
        except LaunchError as stop:
            if stop.finding.kind is Kind.OFFSET_OVERFLOW:
                error = stop
            elif type(stop) is not type(error):  # a fault, or the budget, may well end both runs
                for suspicions in self._suspicions.values():
                    self.confirmed += [_unconfirmed(each, stop) for each in suspicions.findings()]
        finally:
            journal.undo()
        self.confirmed += report.findings()
        return error

    def _is_suspected(self, kernel: Kernel, launch: Launch) -> bool:
        suspicions = self._suspicions.get(id(launch))
        return suspicions is not None and (has_wrapping_constants(kernel) or bool(suspicions.findings()))


def _unconfirmed(suspicion: Finding, stop: LaunchError) -> Finding:
    remark = f"LLVM's optimiser may have made this wrap, but the IR before it could not be run: {stop.finding.headline}"
    return replace(suspicion, message=f"{suspicion.message}\n{remark}")

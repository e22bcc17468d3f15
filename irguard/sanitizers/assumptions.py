"""`undefined-value`: a false assumption. It watches a variant of the kernel that tests each, and undoes its run."""

from collections.abc import Sequence

from irguard.emulator.execution.batch import Batch
from irguard.emulator.machine import Rerun
from irguard.emulator.memory.addressing import Request, Stray
from irguard.emulator.memory.journal import Journal
from irguard.emulator.memory.storage import GlobalMemory
from irguard.emulator.memory.written import WrittenBytes
from irguard.frontends.protocol import FALSE_ASSUMPTIONS
from irguard.kernel.arrays import Array
from irguard.kernel.decoded import Kernel
from irguard.kernel.operations import Store
from irguard.model import Finding, Kind, Launch, LaunchError
from irguard.sanitizers.base import Sanitizer
from irguard.sanitizers.report import Report

_RULE = "the compiler relies on it, so it may drop a mask or a branch, or compute a wrong address"


class AssumptionChecks:
    """Watches one run. `Checks` in emulator/machine.py says what each method does."""

    def __init__(
        self, launches: Sequence[tuple[Kernel, Launch]], memory: GlobalMemory, written: WrittenBytes, sampled: bool
    ) -> None:
        self._report = Report()
        self._journal = Journal(undoable=memory)

    def watch(self, batch: Batch) -> None:
        batch.attach(self._journal)
        batch.attach(_FalseAssumptions(batch, self._report))

    @property
    def is_clean(self) -> bool:
        return not self._report.findings()

    def confirm(self, rerun: Rerun, error: LaunchError | None) -> LaunchError | None:
        return error

    def rewind(self) -> bool:
        return False

    def findings(self) -> list[Finding]:
        """The run is over, however it ended."""
        self._journal.undo()
        return self._report.findings()


class _FalseAssumptions(Sanitizer):
    def request(self, request: Request) -> None:
        for stray in request.strays:
            if isinstance(request.operation, Store) and (lanes := _signalling(stray)).any():
                self._add(request, lanes)
        request.strays = []  # the others are for the kernel's own run to report

    def _add(self, request: Request, lanes: Array) -> None:
        x, y, z = self.context.group_ids[self.context.first(lanes)[0]]
        message = f"the condition of `tl.assume` is false\nworkgroup ({x}, {y}, {z}): {_RULE}"
        self.report.add(
            Kind.UNDEFINED_VALUE, request.operation.site, self.context.count(lanes), lambda: (message, None)
        )


def _signalling(stray: Stray) -> Array:
    return stray.mask & (stray.address >= FALSE_ASSUMPTIONS.start) & (stray.address < FALSE_ASSUMPTIONS.stop)

"""`misaligned`: an address that breaks the `align` of its instruction, or an atomic that straddles its own size.

The back end picks wide instructions on the strength of `align`, and AMD's ISA guides ("Alignment") require atomics to
be naturally aligned. No instruction needs more than its own width, so a claim beyond that is harmless.
"""

from irguard.emulator.execution.batch import Batch
from irguard.emulator.memory.access import Access
from irguard.emulator.memory.addressing import Request
from irguard.emulator.memory.storage import Mapping
from irguard.emulator.observer import Observer
from irguard.kernel.arrays import at
from irguard.kernel.operations import Atomic
from irguard.model import Kind
from irguard.sanitizers import names
from irguard.sanitizers.report import Account, Report

_WIDEST_INSTRUCTION = 16


class Alignment(Observer):
    def __init__(self, batch: Batch, report: Report) -> None:
        self._batch = batch
        self._context = batch.context
        self._report = report

    def ignores(self, load: Access) -> bool:
        return True

    def request(self, request: Request) -> None:
        operation = request.operation
        align = min(operation.align, _WIDEST_INSTRUCTION, 1 << operation.size.bit_length() - 1)
        for access in request.accesses if align > 1 else ():
            base = access.storage.region.address if isinstance(access.storage, Mapping) else 0
            if access.alignment < align or base % align:
                self._check(access, base, align)

    def _check(self, access: Access, base: int, align: int) -> None:
        excess = (access.offset + (base - access.skip)) % align
        lanes = access.mask & (excess != 0)
        if not lanes.any():
            return
        lane = self._context.first(lanes)
        rule = "this atomic needs" if isinstance(access.operation, Atomic) else "the instruction relies on"
        fact = f"the address is {at(excess, lane)} past a multiple of {align}, but {rule} {align}-byte alignment"

        def describe() -> Account:
            subject, _ = names.locate(self._batch, access, int(at(access.offset, lane)))
            return f"{subject}\n{self._context.describe(*lane)}: {fact}", None

        self._report.add(Kind.MISALIGNED, access.operation.site, self._context.count(lanes), describe)

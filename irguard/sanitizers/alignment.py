"""`misaligned`: an address that breaks the `align` of its instruction, or an atomic that straddles its own size.

The back end picks wide instructions because it trusts `align`, and AMD's ISA guides ("Alignment") require atomics to
be naturally aligned. No instruction needs more than its own width, so a claim beyond that is harmless.
"""

from irguard.emulator.memory.access import Access
from irguard.emulator.memory.addressing import WIDEST_INSTRUCTION, Request
from irguard.emulator.memory.storage import Mapping
from irguard.kernel.arrays import at
from irguard.kernel.operations import Atomic, MemoryOperation
from irguard.model import Kind
from irguard.sanitizers import names
from irguard.sanitizers.base import Sanitizer
from irguard.sanitizers.report import Description


def alignment_needed(operation: MemoryOperation) -> int:
    return max(min(operation.align, WIDEST_INSTRUCTION, 1 << operation.size.bit_length() - 1), 1)


class Alignment(Sanitizer):
    def ignores(self, load: Access) -> bool:
        return True

    def request(self, request: Request) -> None:
        if (align := alignment_needed(request.operation)) <= 1:
            return
        for access in request.accesses:
            base = access.storage.region.address if isinstance(access.storage, Mapping) else 0
            if access.alignment < align or base % align:
                self._check(access, base, align)

    def _check(self, access: Access, base: int, align: int) -> None:
        excess = (access.offset + (base - access.skip)) % align
        lanes = access.mask & (excess != 0)
        if not lanes.any():
            return
        lane = self.context.first(lanes)
        rule = "this atomic needs" if isinstance(access.operation, Atomic) else "the instruction relies on"
        fact = f"the address is {at(excess, lane)} past a multiple of {align}, but {rule} {align}-byte alignment"

        def describe() -> Description:
            subject, _ = names.locate(self.batch, access, int(at(access.offset, lane)))
            return f"{subject}\n{self.context.describe(*lane)}: {fact}", None

        self.report.add(Kind.MISALIGNED, access.operation.site, self.context.count(lanes), describe)

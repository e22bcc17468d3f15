"""`offset-overflow`: 32-bit arithmetic that wrapped on its way to an address, even if that lands in bounds.

Whether a value wrapped depends on its use: a GEP index is signed, and a buffer offset is unsigned. What a descriptor
clips is legal, unless the descriptor's own size wrapped. A wrapped load is reported only if its value is used.
"""

import numpy as np

from irguard.analysis import provenance
from irguard.emulator.execution.batch import Batch
from irguard.emulator.memory import pointees
from irguard.emulator.memory.addressing import Request
from irguard.emulator.memory.storage import Mapping
from irguard.kernel import arrays
from irguard.kernel.arrays import Array
from irguard.kernel.buffer_descriptors import Descriptor
from irguard.kernel.operations import Load, verb
from irguard.model import Kind
from irguard.sanitizers import names
from irguard.sanitizers.overflow.wraps import Wraps, ideal
from irguard.sanitizers.report import Report
from irguard.sanitizers.taint import Origin, Taint


class Overflow(Taint[Origin]):
    def __init__(self, batch: Batch, report: Report, wraps: Wraps) -> None:
        super().__init__(batch, report)
        self._wraps = wraps

    def request(self, request: Request) -> None:
        super().request(request)
        if self._wraps.shadows and (lanes := self._wrapped(request)) is not None and lanes.any():
            self._add_finding(request, lanes)

    def reached(self, origins: list[Origin], use: str, lanes: Array) -> None:
        origin, site = origins[0], self.context.operation.site
        message = f"{origin.subject}\n{origin.detail}\nits value reaches {use} at {site.location}"
        self.report.add(Kind.OFFSET_OVERFLOW, origin.operation.site, self.context.count(lanes), lambda: (message, site))

    def _wrapped(self, request: Request) -> Array | None:
        operation = request.operation
        excesses = [self._wraps.shadows.get(value.slot) for value in operation.address]
        if all(excess is None for excess in excesses) or operation.is_in_lds:
            return None
        if not operation.buffered:
            return self.context.active & (excesses[0] != 0)
        descriptor = np.zeros((1, 1, 1, 4)) if excesses[0] is None else excesses[0]
        offsets = [ideal(offset, excess) for offset, excess in zip(request.args[1:3], excesses[1:], strict=True)]
        wrapped = descriptor[..., :1] != 0
        for offset in offsets:
            wrapped = wrapped | (offset >= 2**32) | (offset < -(2**31))
        actual = Descriptor.of(request.args[0], self.context)
        _, room = actual.locate(*request.args[1:3])
        size, lost = operation.size, descriptor[..., 2:3]
        is_wanted = (offsets[0] >= 0) & (offsets[0] + offsets[1] < actual.records + lost)
        lanes: Array = self.context.active & (
            (wrapped & (room >= min(size, 4))) | ((lost != 0) & (room < size) & is_wanted)
        )
        return lanes

    def _add_finding(self, request: Request, lanes: Array) -> None:
        operation = request.operation
        for stray in request.strays:
            if (fatal := stray.mask & lanes).any():
                origin = self._origin(request, fatal)
                self._left_every_tensor(f"{origin.subject}\n{origin.detail}, and left every tensor", fatal)
        if operation not in self.origins:
            self.add_origin(operation, self._origin(request, lanes))
        origin = self.origins[operation][0]
        if isinstance(operation, Load) and operation.result:
            width, dtype = arrays.width_of(operation.type), f"u{operation.dtype.itemsize}"
            self.shadows[operation.result.slot] = np.negative(lanes, dtype=dtype).repeat(width, axis=3)
        else:
            message = f"{origin.subject}\n{origin.detail}"
            self.report.add(Kind.OFFSET_OVERFLOW, operation.site, self.context.count(lanes), lambda: (message, None))

    def _left_every_tensor(self, message: str, lanes: Array) -> None:
        self.context.fail(Kind.OFFSET_OVERFLOW, message)

    def _origin(self, request: Request, lanes: Array) -> Origin:
        operation, batch = request.operation, self.batch
        tensors = pointees.tensors(provenance.roots(batch.kernel)[operation], self.context.launch, batch.memory)
        tensors += [access.storage for access in request.accesses if isinstance(access.storage, Mapping)]
        name = names.tensor(batch, operation, tensors[0]) if tensors else "global memory"
        lane = self.context.first(lanes)
        detail = f"{self.context.describe(*lane)}: {self._wraps.explain(operation.address, lane)}"
        return Origin(operation, f"{verb(operation)} {name}", detail)


class SuspectedOverflow(Overflow):
    """For optimised IR. It ends no launch, since an access that leaves its tensor may have another cause."""

    def _left_every_tensor(self, message: str, lanes: Array) -> None:
        site = self.context.operation.site
        self.report.add(Kind.OFFSET_OVERFLOW, site, self.context.count(lanes), lambda: (message, None))

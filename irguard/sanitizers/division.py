"""An integer division by zero whose result reaches a stored result, an address or a branch.

This is for code that divides in its masked lanes too, where a load gave zero. In other code, any such division ends the
launch.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from irguard.emulator.execution.batch import Batch
from irguard.kernel.arrays import Array
from irguard.kernel.decoded import Kernel
from irguard.kernel.operations import DIVISIONS, Compute, Operation
from irguard.model import Kind
from irguard.sanitizers.deferred_findings import DeferredFindings
from irguard.sanitizers.report import Description, Report
from irguard.sanitizers.taint import filled


@lru_cache(maxsize=16)
def doubtful_divisions(kernel: Kernel) -> frozenset[Operation]:
    """Those whose divisor may be zero."""
    divisions = (op for op in kernel.operations(Compute) if op.meaning in DIVISIONS)
    return frozenset(op for op in divisions if (divisor := op.inputs[1].constant) is None or not divisor.all())


class DivisionByZero(DeferredFindings):
    def __init__(self, batch: Batch, report: Report) -> None:
        super().__init__(batch, report, Kind.ERROR)
        self.watched = doubtful_divisions(batch.kernel)

    def computed(self, operation: Compute, args: Sequence[Array], result: Array) -> Array | None:
        is_tainted = bool(self.shadows) and any(value.slot in self.shadows for value in operation.inputs)
        taint = super().computed(operation, args, result) if is_tainted else None
        if operation not in self.watched or args[1].all():
            return taint
        context, is_zero = self.context, self.context.active & (args[1] == 0)
        lanes = np.asarray(is_zero.any(axis=3, keepdims=True))

        def describe() -> Description:
            return f"integer division by zero\n{context.describe(*context.first(lanes))}", None

        if not lanes.any() or not self.defer(operation, operation.site, context.count(lanes), describe):
            return taint
        return filled(is_zero, result) if taint is None else taint | filled(is_zero, result)

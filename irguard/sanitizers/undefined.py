"""`undefined-value`: poison, as LLVM's LangRef defines it, that reaches a stored result, an address or a branch.

The emulator computes what the instruction would give without its promise, but the optimiser may fold it to anything.
A conversion to fewer than 32 bits makes no poison here: kernels rely on what the back end makes of it. Nor does
the device library, which relies on the back end in the same way.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import compress

import numpy as np

from irguard.emulator.execution.batch import Batch
from irguard.emulator.observer import Tracker
from irguard.ir import types
from irguard.kernel.arrays import Array, dtype_of
from irguard.kernel.decoded import Kernel
from irguard.kernel.operations import Compute, Operation
from irguard.model import Kind
from irguard.sanitizers.deferred_findings import DeferredFindings
from irguard.sanitizers.report import Description, Report
from irguard.sanitizers.taint import filled

_PROMISES = frozenset(["fast", "nnan", "ninf"])
_CONVERSIONS = ("fptosi", "fptoui")
_PROPAGATING = ("fadd", "fsub", "fmul", "fneg", "select", "llvm.fma.", "llvm.fmuladd.", "llvm.fabs.")
"""Any NaN or infinity that these use shows in their result, so only the result is checked."""


@lru_cache(maxsize=16)
def poison_sources(kernel: Kernel) -> frozenset[Operation]:
    """The operations that can make poison."""
    sources = (op for op in kernel.operations(Compute) if _converts(op) or not _PROMISES.isdisjoint(op.site.flags))
    return frozenset(op for op in sources if not op.site.is_in_library)


def _converts(operation: Compute) -> bool:
    if operation.site.name not in _CONVERSIONS or not operation.result or not operation.site.instruction:
        return False
    is_wide = types.element_of(operation.site.instruction.type).bits >= 32
    return is_wide and isinstance(types.element_of(operation.inputs[0].type), types.Float)


class UndefinedValues(DeferredFindings):
    def __init__(self, batch: Batch, report: Report, uninitialized: Tracker) -> None:
        """Never-written memory reads as NaN here, which is not this sanitizer's to report."""
        super().__init__(batch, report, Kind.UNDEFINED_VALUE)
        self._uninitialized = uninitialized
        self.watched = poison_sources(batch.kernel)

    def computed(self, operation: Compute, args: Sequence[Array], result: Array) -> Array | None:
        is_tainted = bool(self.shadows) and any(value.slot in self.shadows for value in operation.inputs)
        taint = super().computed(operation, args, result) if is_tainted else None
        if operation in self.watched:
            for number, is_broken in _broken_promises(operation, args, result):
                if (fresh := self._new_poison(operation, number, is_broken, result)) is not None:
                    taint = fresh if taint is None else taint | fresh
        return taint

    def _new_poison(self, operation: Compute, number: Array, is_broken: Array, result: Array) -> Array | None:
        context, is_broken = self.context, is_broken & self.context.active
        for shadows in (self.shadows, self._uninitialized.shadows):
            for taint in [shadows[value.slot] for value in operation.inputs if value.slot in shadows]:
                is_broken = is_broken & ~_shaped_like(taint != 0, is_broken)
        lanes = np.asarray(is_broken.any(axis=3, keepdims=True))

        def describe() -> Description:
            value = float(np.broadcast_to(number, is_broken.shape)[is_broken][0])
            name, where = operation.site.name, context.describe(*context.first(lanes))
            if name in _CONVERSIONS:
                return f"`{name}` of a number that its integer cannot hold\n{where}: it converts {value}", None
            flags = " ".join(flag for flag in operation.site.flags if flag in _PROMISES)
            rule = f"the fast-math flag `{flags}` promises that it does not, so the compiler may put anything there"
            return f"`{name}` meets {value}\n{where}: {rule}", None

        if lanes.any() and self.defer(operation, operation.site, context.count(lanes), describe):
            return filled(_shaped_like(is_broken, result), result)
        return None


def integer_range(conversion: Compute) -> tuple[int, int] | None:
    """If it converts to an integer: the least whole number that it may get, and the first that is too large."""
    if conversion.site.name not in _CONVERSIONS or conversion.result is None:
        return None
    bits = 8 * dtype_of(conversion.result.type).itemsize
    low = -(1 << bits - 1) if conversion.site.name == "fptosi" else 0
    return low, low + (1 << bits)


def forbidden(operation: Compute) -> tuple[bool, bool]:
    """Whether its flags forbid NaN, and infinity."""
    flags = operation.site.flags
    return "nnan" in flags or "fast" in flags, "ninf" in flags or "fast" in flags


def checks_operands(operation: Compute) -> bool:
    return not operation.site.name.startswith(_PROPAGATING)


def _broken_promises(operation: Compute, args: Sequence[Array], result: Array) -> list[tuple[Array, Array]]:
    """Each operand or result that may break a promise, with a bool for each element that does."""
    if bounds := integer_range(operation):
        whole = np.trunc(args[0].astype(np.float64))
        fits = (whole >= float(bounds[0])) & (whole < float(bounds[1]))
        return [] if fits.all() else [(args[0], ~fits)]
    numbers = [*args, result] if checks_operands(operation) else [result]
    non_finite = [x for x in numbers if x.dtype.kind not in "ub" and not np.isfinite(x).all()]
    tests = list(compress((np.isnan, np.isinf), forbidden(operation)))
    return [(x, test(x)) for x in non_finite for test in tests]


def _shaped_like(flags: Array, value: Array) -> Array:
    """A bool for each element of the value, or for each of its lanes."""
    return flags if flags.shape[3] == value.shape[3] else np.asarray(flags.any(axis=3, keepdims=True))

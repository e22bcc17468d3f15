"""`out-of-bounds`: a constant offset that is meant for a descriptor to clip, but that the tensor has outgrown."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from irguard.emulator.execution.batch import Batch
from irguard.emulator.memory.access import Access
from irguard.emulator.memory.addressing import Request
from irguard.emulator.observer import Tracker
from irguard.ir import types
from irguard.kernel import graph
from irguard.kernel.arrays import EVERYWHERE, Array, at
from irguard.kernel.decoded import Kernel
from irguard.kernel.operations import Compute, Load, MemoryOperation, Operation, Value
from irguard.model import Kind
from irguard.sanitizers import names
from irguard.sanitizers.deferred_findings import Suspects
from irguard.sanitizers.report import Account, Report

FAR = 1 << 30
"""The least offset in bytes that anyone takes for one that cannot occur."""
_SENTINELS = range(FAR // 16, 2**32 - 2**16)
"""They may count elements. Small negative numbers have other uses."""
_ARITHMETIC = ("add", "sub", "mul", "shl", "or", "step", "sext", "zext", "trunc")


@lru_cache(maxsize=16)
def _choices(kernel: Kernel) -> frozenset[Operation]:
    """The selects between a sentinel and a real offset."""
    offsets = [value for op in kernel.operations(MemoryOperation) if op.buffered for value in op.address[1:]]
    steps = graph.sources(offsets, lambda op: () if isinstance(op, MemoryOperation) else op.inputs)
    return frozenset(op for op in steps if isinstance(op, Compute) and op.meaning == "select" and _has_sentinel(op))


def _has_sentinel(select: Compute) -> bool:
    constants = [number for arm in select.inputs[1:] if (number := _number(arm)) is not None]
    test = select.inputs[0].definition
    limits = [_number(value) for value in test.inputs] if test else []
    return len(constants) == 1 and constants[0] in _SENTINELS and constants[0] not in limits


def _number(value: Value) -> int | None:
    return int(value.constant.item()) if value.constant is not None and value.type in (types.I32, types.I64) else None


class Sentinels(Tracker):
    """A value's shadow says which lanes hold a sentinel, or something computed from one."""

    def __init__(self, batch: Batch, report: Report, suspects: Suspects) -> None:
        self._batch = batch
        self._report = report
        self._suspects = suspects
        self.watched = _choices(batch.kernel)

    def computed(self, operation: Compute, args: Sequence[Array], result: Array) -> Array | None:
        held = [self.shadows.get(value.slot, ~EVERYWHERE) for value in operation.inputs]
        if operation in self.watched:
            held[1 if operation.inputs[1].constant is not None else 2] = EVERYWHERE
        if operation.meaning == "select":
            return np.where(args[0], held[1], held[2])
        return np.asarray(held[0] | held[-1]) if operation.meaning in _ARITHMETIC else None

    def ignores(self, load: Access) -> bool:
        return True

    def request(self, request: Request) -> None:
        offsets = request.operation.address[1:] if self.shadows else ()
        for held in [self.shadows[value.slot] for value in offsets if value.slot in self.shadows]:
            for access in request.accesses:
                if access.high >= FAR and (lanes := access.mask & held & (access.offset >= FAR)).any():
                    self._complain(access, lanes)

    def _complain(self, access: Access, lanes: Array) -> None:
        operation, context = access.operation, self._batch.context

        def describe() -> Account:
            lane = context.first(lanes)
            subject, byte = names.locate(self._batch, access, int(at(access.offset, lane)))
            fact = "a select gave this lane a constant offset, as if for the descriptor to clip"
            return f"{subject}\n{context.describe(*lane)}: {fact}, but byte {byte} is in range", None

        if not isinstance(operation, Load):
            self._report.add(Kind.OUT_OF_BOUNDS, operation.site, context.count(lanes), describe)
        elif self._suspects.accuse(operation, operation.site, context.count(lanes), describe):
            self._suspects.spoil(operation, lanes)

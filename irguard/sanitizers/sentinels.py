"""`out-of-bounds`: a sentinel, a huge constant offset that masks a lane, is in range because the tensor is larger."""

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
from irguard.kernel.operations import Compute, MemoryOperation, Operation, Value
from irguard.sanitizers import names
from irguard.sanitizers.deferred_findings import DeferredFindings
from irguard.sanitizers.report import Description

FAR = 1 << 30
"""The least offset, in bytes, that kernels use as a sentinel for a descriptor to clip."""
_SENTINELS = range(FAR // 16, 2**32 - 2**16)
"""A sentinel may count elements of up to 16 bytes. Small negative numbers have other uses."""
_ARITHMETIC = ("add", "sub", "mul", "shl", "or", "step", "sext", "zext", "trunc")


@lru_cache(maxsize=16)
def sentinel_selects(kernel: Kernel) -> frozenset[Operation]:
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

    def __init__(self, batch: Batch, deferred: DeferredFindings) -> None:
        self._batch = batch
        self._deferred = deferred
        self.watched = sentinel_selects(batch.kernel)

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
        if not self.shadows:
            return
        for held in [self.shadows[value.slot] for value in request.operation.address[1:] if value.slot in self.shadows]:
            for access in request.accesses:
                if access.high >= FAR and (lanes := access.mask & held & (access.offset >= FAR)).any():
                    self._add_finding(access, lanes)

    def _add_finding(self, access: Access, lanes: Array) -> None:
        context = self._batch.context

        def describe() -> Description:
            lane = context.first(lanes)
            subject, byte = names.locate(self._batch, access, int(at(access.offset, lane)))
            fact = "a select gave this lane a constant offset, as if for the descriptor to clip"
            return f"{subject}\n{context.describe(*lane)}: {fact}, but byte {byte} is in range", None

        self._deferred.add(access.operation, context.count(lanes), describe, lanes)

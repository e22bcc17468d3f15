"""Flags: which accesses set and observe them, and the order that this makes.

A write that leaves a flag as it was tells nothing, since its reader cannot tell it from what was there before. That
is what makes a stale flag a race on every run.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from irguard.emulator import graph
from irguard.emulator.access import Access
from irguard.emulator.addressing import Request
from irguard.emulator.arrays import Array
from irguard.emulator.kernel import Kernel
from irguard.emulator.observer import Observer
from irguard.emulator.operations import PLAIN, Atomic, Compute, Load, MemoryOperation, Operation, Store, Value
from irguard.emulator.sanitizers.knowledge import Message, received
from irguard.emulator.sanitizers.ordering import Clocks
from irguard.emulator.sanitizers.provenance import is_in_lds
from irguard.emulator.sanitizers.stamps import spread
from irguard.emulator.storage import Lds, Storage
from irguard.ir import types

_WIDEST_FLAG = 16


@lru_cache(maxsize=16)
def flag_reads(kernel: Kernel) -> frozenset[MemoryOperation]:
    """The atomics and coherent loads that acquire, or that something is decided by."""
    reads = [op for op in kernel.operations(MemoryOperation) if isinstance(op, Load | Atomic) and op.sync != PLAIN]
    if not reads:
        return frozenset()
    tests = [value for op in kernel.operations(Compute) if _is_integer_test(op) for value in op.inputs]
    deciding = set(graph.sources(tests, _within_registers))
    if any(isinstance(op, Load) and is_in_lds(op) for op in deciding):
        relayed = [op.inputs[-1] for op in kernel.operations(Store) if is_in_lds(op) and _is_integer(op.inputs[-1])]
        deciding.update(graph.sources(relayed, _within_registers))
    return frozenset(
        op for op in reads if op.sync.ordering.acquires or op in kernel.polled or (op in deciding and not is_in_lds(op))
    )


def _is_integer(value: Value) -> bool:
    return not isinstance(types.element_of(value.type), types.Float)


def _is_integer_test(operation: Compute) -> bool:
    return (
        operation.result is not None and operation.result.type == types.I1 and all(map(_is_integer, operation.inputs))
    )


def _within_registers(operation: Operation) -> Sequence[Value]:
    return () if isinstance(operation, MemoryOperation) else operation.inputs


class Flags(Observer):
    def __init__(self, kernel: Kernel, clocks: Clocks, watched: dict[Storage, dict[int, Message]], lds: Lds) -> None:
        self._clocks = clocks
        self._reads = flag_reads(kernel)
        self._messages = dict(watched)
        """For each storage in which some kernel of the run reads flags: the message at each position."""
        if any(is_in_lds(op) or op.inputs[0].type == types.Pointer(types.FLAT) for op in self._reads):
            self._messages[lds] = {}

    def request(self, request: Request) -> None:
        operation = request.operation
        if operation.sync == PLAIN:
            return
        for access in request.accesses:
            if access.storage in self._messages and access.size <= _WIDEST_FLAG:
                if access.writes and (operation in self._reads or _is_integer(operation.data[0])):
                    self._write(access)
                elif operation in self._reads:
                    self._read(access)

    def _lanes(self, access: Access, x: Array) -> list[int]:
        return list(spread(access, self._clocks.waves, x).ravel().tolist())

    def _read(self, access: Access) -> None:
        messages = self._messages[access.storage]
        if messages:
            lanes = zip(self._lanes(access, self._clocks.waves), self._lanes(access, access.position), strict=True)
            for wave, position in dict.fromkeys(lanes):
                words = range(position, position + access.size, 4)
                self._observe(access, wave, [messages[word] for word in words if word in messages])

    def _observe(self, access: Access, wave: int, messages: Sequence[Message]) -> None:
        if messages:
            self._clocks.observe(wave, received(self._clocks.inbox(wave), messages))
            if access.operation.sync.ordering.acquires and access.operation.sync.device_wide:
                self._clocks.acquire(wave)

    def _write(self, access: Access) -> None:
        operation, messages, clocks = access.operation, self._messages[access.storage], self._clocks
        releases = operation.sync.ordering.releases and operation.sync.device_wide
        sent: dict[int, Message] = {}
        columns = [self._lanes(access, x) for x in (clocks.waves, access.position, _changes(access))]
        for wave, position, changes in dict.fromkeys(zip(*columns, strict=True)):
            before = messages.get(position) if isinstance(operation, Atomic) else None
            if wave not in sent:
                sent[wave] = Message(clocks.horizons(wave, releases=releases), tuple(clocks.inbox(wave).values()))
            if before and operation in self._reads:
                self._observe(access, wave, [before])
            if changes:
                chained = before and Message({}, (sent[wave], before), before.chain, before.serial + 1)
                messages[position] = chained or Message({}, (sent[wave],))


def _changes(access: Access) -> Array:
    """Whether each lane's write alters the bytes."""
    operation, old = access.operation, access.gather()
    if isinstance(operation, Atomic):
        new = np.ascontiguousarray(operation.function(old.view(access.data[0].dtype), *access.data)).view(np.uint8)
    else:
        new = access.part_of(access.data[0])
    changes: Array = (old != new).any(axis=3, keepdims=True)
    return changes if access.offset.shape[2] > 1 or access.mask.shape[2] > 1 else changes.any(axis=2, keepdims=True)

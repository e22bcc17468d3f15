"""Flags: which accesses set and observe them, and the order that this makes.

A write that leaves a flag as it was tells nothing, since its reader cannot tell it from what was there before. That
is what makes a stale flag a race on every run. For a stale counter, a workgroup's first poll is given the oldest
value that the memory model allows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from irguard.emulator import graph
from irguard.emulator.access import Access
from irguard.emulator.addressing import Request
from irguard.emulator.arrays import Array, reinterpret
from irguard.emulator.batch import Batch
from irguard.emulator.kernel import Kernel
from irguard.emulator.observer import Observer
from irguard.emulator.operations import PLAIN, Atomic, Compute, Load, MemoryOperation, Operation, Store, Value
from irguard.emulator.sanitizers.knowledge import Message, received
from irguard.emulator.sanitizers.ordering import Clocks
from irguard.emulator.sanitizers.provenance import is_in_lds
from irguard.emulator.sanitizers.stamps import spread, unspread
from irguard.emulator.storage import Lds, Storage
from irguard.ir import types

_WORD, _WIDEST_FLAG = 4, 16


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


@dataclass
class Flag:
    since: int
    """When it was first set, in the latest launch to set it."""
    initial: bytes
    """What it held until then."""
    views: dict[int, bytes | None] = field(default_factory=dict)
    """By workgroup: what its own write left there, or `None` once it has polled."""
    message: Message | None = None


class Flags(Observer):
    def __init__(self, batch: Batch, clocks: Clocks, watched: dict[Storage, dict[int, Flag]]) -> None:
        """`watched` has the flags, by position, of each tensor in which some kernel of the run reads flags."""
        self._clocks = clocks
        self._polled = batch.kernel.polled
        self._reads = flag_reads(batch.kernel)
        self._flags = dict(watched)
        if any(is_in_lds(op) or op.inputs[0].type == types.Pointer(types.FLAT) for op in self._reads):
            self._flags[batch.lds] = {}

    def request(self, request: Request) -> None:
        operation = request.operation
        if operation.sync == PLAIN:
            return
        for access in request.accesses:
            if access.storage in self._flags and access.size <= _WIDEST_FLAG:
                if access.writes and (operation in self._reads or _is_integer(operation.data[0])):
                    self._write(access)
                elif operation in self._reads and self._flags[access.storage]:
                    self._read(access)

    def _lanes(self, access: Access) -> list[tuple[int, int]]:
        """The wave and the position of each row of `spread`."""
        waves = self._clocks.waves
        columns = [spread(access, waves, x).ravel().tolist() for x in (waves, access.position)]
        return list(zip(*columns, strict=True))

    def _read(self, access: Access) -> None:
        flags, lanes = self._flags[access.storage], self._lanes(access)
        stale = self._stale_values(access, lanes) if access.operation in self._polled else {}
        if stale:
            rows = spread(access, self._clocks.waves, access.gather()).copy()
            for row, lane in enumerate(lanes):
                if lane in stale:
                    rows[row] = np.frombuffer(stale[lane], np.uint8)
            access.substitute = unspread(access, self._clocks.waves, rows)
        for word in range(0, access.size, _WORD):
            for wave, position in dict.fromkeys(lane for lane in lanes if lane[1] + word in flags):
                if (wave, position) not in stale:
                    self._observe(access, wave, flags[position + word].message)

    def _stale_values(self, access: Access, lanes: Sequence[tuple[int, int]]) -> dict[tuple[int, int], bytes]:
        """What a first poll sees if every other workgroup is late, where nothing yet rules that out."""
        flags, clocks = self._flags[access.storage], self._clocks
        stale: dict[tuple[int, int], bytes] = {}
        if isinstance(access.storage, Lds):
            return stale
        polled = dict.fromkeys(lane for lane in lanes if lane[1] in flags)
        for wave, position in polled:
            flag = flags[position]
            view = flag.views.get(clocks.group_of(wave), flag.initial)
            if view and len(view) == access.size and flag.since > clocks.start and not clocks.inbox(wave):
                stale[wave, position] = view
        for wave, position in polled:
            flags[position].views[clocks.group_of(wave)] = None
        return stale

    def _observe(self, access: Access, wave: int, message: Message | None) -> None:
        if message:
            self._clocks.observe(wave, received(self._clocks.inbox(wave), [message]))
            if access.operation.sync.ordering.acquires and access.operation.sync.device_wide:
                self._clocks.acquire(wave)

    def _write(self, access: Access) -> None:
        operation, clocks = access.operation, self._clocks
        releases = operation.sync.ordering.releases and operation.sync.device_wide
        old = access.gather()
        before, after = (map(bytes, spread(access, clocks.waves, x)) for x in (old, _written(access, old)))
        sent: dict[int, Message] = {}
        for (wave, position), was, becomes in dict.fromkeys(zip(self._lanes(access), before, after, strict=True)):
            flag = self._flag(access.storage, position, was)
            earlier = flag.message if isinstance(operation, Atomic) else None
            if wave not in sent:
                sent[wave] = Message(clocks.horizons(wave, releases=releases), tuple(clocks.inbox(wave).values()))
            if operation in self._reads:
                self._observe(access, wave, earlier)
            flag.views[clocks.group_of(wave)] = None if operation in self._reads else becomes
            if becomes != was:
                chained = earlier and Message({}, (sent[wave], earlier), earlier.chain, earlier.serial + 1)
                flag.message = chained or Message({}, (sent[wave],))

    def _flag(self, storage: Storage, position: int, value: bytes) -> Flag:
        flags = self._flags[storage]
        flag = flags.get(position)
        if flag is None or flag.since < self._clocks.start:
            flag = flags[position] = Flag(self._clocks.timeline.tick(), value, message=flag.message if flag else None)
        return flag


def _written(access: Access, old: Array) -> Array:
    """The bytes that each lane would leave, were it the first."""
    if isinstance(access.operation, Atomic):
        return reinterpret(access.operation.function(old.view(access.data[0].dtype), *access.data), np.uint8)
    return access.part_of(access.data[0])

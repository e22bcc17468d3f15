"""Barriers that count arrivals, and start a new phase when all have come: `mbarrier` and `bar` of the PTX ISA.

A phase also waits for the bytes that it was told to expect. A copy counts its bytes when it is issued, but lands only
when a wave has waited for the phase.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from irguard.emulator.memory.operations import MemoryUnit
from irguard.emulator.observer import Observer
from irguard.kernel import operations as ops
from irguard.kernel.arrays import Array, as_mask, signed, waves_of
from irguard.kernel.context import Context
from irguard.model import Kind


class _Counts:
    """Of one barrier, for each workgroup."""

    def __init__(self, groups: int) -> None:
        self.expected, self.pending, self.bytes, self.phase = np.zeros((4, groups, 1, 1, 1), np.int64)


class PhaseBarriers:
    def __init__(self, context: Context, memory_unit: MemoryUnit, observers: Sequence[Observer]) -> None:
        self._context = context
        self._memory_unit = memory_unit
        self._observers = observers
        self._barriers: dict[int, _Counts] = {}
        self._awaiting: dict[int, Array] = {}
        """By barrier: the waves that have begun to wait for it, and have not gone on yet."""
        self.released: Array = np.ones((1, 1, 1, 1), bool)
        """The waves that wait for no phase."""

    def initialize(self, operation: ops.InitializeBarrier, args: Sequence[Array]) -> None:
        for key, lanes in self._named(args[0]):
            counts, groups = self._counts(key), _groups_of(lanes)
            expected = (args[1] * lanes).max(axis=(1, 2), keepdims=True)
            for field, value in ((counts.expected, expected), (counts.pending, expected), (counts.bytes, 0)):
                np.copyto(field, value, where=groups)
            # The count of phases only grows, since copies in flight are numbered by it.
            counts.phase += groups * (counts.phase & 1)

    def signal(self, operation: ops.Signal, args: Sequence[Array]) -> None:
        for key, lanes in self._named(args[0]):
            waves = waves_of(lanes)
            if operation.expected is None:
                counts = self._initialized(key, lanes)
                arrivals, size = (self._total(signed(x) * lanes) for x in args[1:])
            else:
                counts, arrivals, size = self._counts(key), self._total(waves), self._total(waves) * 0
                np.copyto(counts.expected, operation.expected, where=_groups_of(lanes))
                np.copyto(counts.pending, counts.expected, where=counts.pending == 0)
            counts.pending -= arrivals
            counts.bytes += size
            if (counts.pending < 0).any():
                self._context.unsupported("more threads arrive at once than the barrier's phase still expects")
            if operation.copies:
                self._memory_unit.copies.attach(operation.copies, key, counts.phase + 1, waves)
            for observer in self._observers:
                observer.signal(key, waves)
            if (groups := _groups_of(lanes) & (counts.pending == 0) & (counts.bytes == 0)).any():
                self._complete(key, counts, groups)

    def _complete(self, key: int, counts: _Counts, groups: Array) -> None:
        counts.phase += groups
        np.copyto(counts.pending, counts.expected, where=groups)
        if key in self._awaiting:
            self.released = self.released | (self._awaiting[key] & groups)
        for observer in self._observers:
            observer.complete_phase(key, groups)

    def begin_wait(self, operation: ops.AwaitPhase, args: Sequence[Array]) -> None:
        for key, lanes in self._named(args[0]):
            is_running = lanes & (args[1] & 1 == self._initialized(key, lanes).phase & 1) if args[1:] else lanes
            self._awaiting[key] = self._awaiting.get(key, False) | waves_of(lanes)
            self.released = self.released & ~waves_of(is_running)

    def depart(self, waves: Array) -> None:
        for key, awaiting in list(self._awaiting.items()):
            if (passing := as_mask(awaiting & waves)) is None:
                continue
            self._awaiting[key] = awaiting & ~waves
            if not self._awaiting[key].any():
                del self._awaiting[key]
            copiers = self._memory_unit.land_phase(key, self._barriers[key].phase, _groups_of(passing))
            for observer in self._observers:
                observer.pass_phase(key, passing, copiers)

    def describe_wait(self, group: int, wave: int) -> str:
        """What the barrier lacks for which this wave waits."""
        shape = (*self._context.shape[:2], 1, 1)
        key = next(key for key, waves in self._awaiting.items() if np.broadcast_to(waves, shape)[group, wave].item())
        pending, size = self._barriers[key].pending.item(group), self._barriers[key].bytes.item(group)
        if key < 0:
            return f"barrier {~key} lacks {pending} of its {self._barriers[key].expected.item(group)} waves"
        copied = f", and its copies bring {abs(size)} bytes {'fewer' if size > 0 else 'more'} than it expects"
        return f"the `mbarrier` at byte {key} of LDS lacks {pending} arrivals{copied if size else ''}"

    def _named(self, keys: Array) -> Iterator[tuple[int, Array]]:
        """Each barrier that an active lane names, and those lanes."""
        keys, active = signed(keys), self._context.active
        if keys.size == 1:
            yield keys.item(), active
            return
        every, lanes = np.broadcast_arrays(keys, active)
        for key in np.unique(every[lanes]).tolist():
            yield key, active & (keys == key)

    def _counts(self, key: int) -> _Counts:
        if key not in self._barriers:
            self._barriers[key] = _Counts(self._context.shape[0])
        return self._barriers[key]

    def _initialized(self, key: int, lanes: Array) -> _Counts:
        counts, context = self._counts(key), self._context
        if (early := lanes & (counts.expected == 0)).any():
            where = context.describe(*context.first(early))
            context.fail(
                Kind.UNINITIALIZED, f"use of an `mbarrier` that is not initialised\n{where}: byte {key} of LDS"
            )
        return counts

    def _total(self, x: Array) -> Array:
        """The sum in each workgroup, of a number for each lane, or of a bool for each wave."""
        _, waves, lanes = self._context.shape
        repeats = waves // x.shape[1] * (1 if x.dtype == bool else lanes // x.shape[2])
        return np.asarray(x.sum(axis=(1, 2), keepdims=True, dtype=np.int64) * repeats)


def _groups_of(mask: Array) -> Array:
    return np.asarray(mask.any(axis=(1, 2), keepdims=True))

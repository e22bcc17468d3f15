"""Global-to-LDS copies in flight, and the counters that say when each has landed.

From LLVM's AMDGPUUsage.rst (memory model), AMDGPUAsyncOperations.rst and SIInsertWaitcnts.cpp. A copy lands at the
last moment that the hardware allows: when its wave waits for it.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from irguard.emulator.memory.access import Access
from irguard.kernel.arrays import Array, restrict, waves_of
from irguard.kernel.operations import Copy, Counter, MemoryOperation

_NEVER = np.iinfo(np.int64).max


@dataclass(eq=False)
class _InFlight:
    access: Access
    numbers: dict[Counter | int, Array]
    """For each counter that covers it, its place in each wave's count. For a barrier, the phase that it ends with."""
    tracked: bool
    is_attached: bool = False


class Copies:
    def __init__(self) -> None:
        self._issued = {counter: np.zeros((1, 1, 1, 1), np.int64) for counter in Counter}
        self._in_flight: list[_InFlight] = []

    def count(self, counter: Counter, waves: Array, instructions: int = 1) -> None:
        self._issued[counter] = self._issued[counter] + waves * instructions

    def issue(self, operation: Copy, access: Access) -> None:
        numbers: dict[Counter | int, Array] = {operation.counter: self._issued[operation.counter]}
        if operation.counter is not Counter.BULK_LOAD:
            numbers[Counter.MARK] = self._issued[Counter.MARK] + 1
        self._in_flight.append(_InFlight(access, numbers, operation.tracked))

    def attach(self, counter: Counter, barrier: int, phase: Array, waves: Array) -> None:
        """These waves' copies on the counter end with this phase, if not earlier. A bulk load has just one barrier."""
        for copy in self._in_flight:
            if counter in copy.numbers and not (counter is Counter.BULK_LOAD and copy.is_attached):
                never = copy.numbers.get(barrier, _NEVER)
                copy.numbers[barrier] = np.minimum(never, np.where(waves, phase, _NEVER))
                copy.is_attached = not np.count_nonzero(copy.access.mask & ~waves)

    def wait(self, counter: Counter, allowed: int, waves: Array) -> Iterator[Access]:
        """The copies that land at this wait."""
        if counter is Counter.KNOWN_COPIES:
            return self.compiler_wait(waves, lambda copy: True)
        return self.finish(counter, self._issued[counter] - allowed, waves)

    def compiler_wait(self, waves: Array, awaits: Callable[[MemoryOperation], bool]) -> Iterator[Access]:
        """What lands if the compiler waits for some of the copies that it knows of, and so for all before them."""
        for copy in [copy for copy in self._in_flight if copy.tracked and awaits(copy.access.operation)]:
            yield from self.finish(Counter.VM, copy.numbers[Counter.VM], waves & waves_of(copy.access.mask))

    def finish(self, counter: Counter | int, done: Array, waves: Array) -> Iterator[Access]:
        for copy in list(self._in_flight):
            if counter in copy.numbers:
                yield from self._land(copy, waves & (copy.numbers[counter] <= done))

    def drain(self, waves: Array) -> Iterator[Access]:
        for copy in list(self._in_flight):
            yield from self._land(copy, waves)

    def _land(self, copy: _InFlight, waves: Array) -> Iterator[Access]:
        access = copy.access
        if (landing := restrict(access.mask, waves)) is None:
            return
        if (rest := restrict(access.mask, ~waves)) is None:
            self._in_flight.remove(copy)
            yield access
        else:
            copy.access = access.only(rest)
            yield access.only(landing)

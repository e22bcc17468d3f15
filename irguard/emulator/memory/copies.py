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


@dataclass(eq=False)
class _InFlight:
    access: Access
    numbers: dict[Counter, Array]
    """For each counter that covers it, its place in each wave's count."""
    tracked: bool


class Copies:
    def __init__(self) -> None:
        self._issued = {counter: np.zeros((1, 1, 1, 1), np.int64) for counter in Counter}
        self._in_flight: list[_InFlight] = []

    def count(self, counter: Counter, waves: Array, instructions: int = 1) -> None:
        self._issued[counter] = self._issued[counter] + waves * instructions

    def issue(self, operation: Copy, access: Access) -> None:
        numbers = {operation.counter: self._issued[operation.counter], Counter.MARK: self._issued[Counter.MARK] + 1}
        self._in_flight.append(_InFlight(access, numbers, operation.tracked))

    def wait(self, counter: Counter, allowed: int, waves: Array) -> Iterator[Access]:
        """The copies that land at this wait."""
        if counter is Counter.KNOWN_COPIES:
            return self.compiler_wait(waves, lambda copy: True)
        return self._finish(counter, self._issued[counter] - allowed, waves)

    def compiler_wait(self, waves: Array, awaits: Callable[[MemoryOperation], bool]) -> Iterator[Access]:
        """What lands if the compiler waits for some of the copies that it knows of, and so for all before them."""
        for copy in [copy for copy in self._in_flight if copy.tracked and awaits(copy.access.operation)]:
            yield from self._finish(Counter.VM, copy.numbers[Counter.VM], waves & waves_of(copy.access.mask))

    def _finish(self, counter: Counter, done: Array, waves: Array) -> Iterator[Access]:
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

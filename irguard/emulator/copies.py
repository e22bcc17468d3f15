"""Global-to-LDS copies in flight, and the counters that say when each has landed.

From LLVM's AMDGPUUsage.rst (memory model), AMDGPUAsyncOperations.rst and SIInsertWaitcnts.cpp. A copy lands at the
last moment that the hardware allows: when its wave waits for it.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from irguard.emulator.access import Access
from irguard.emulator.arrays import Array, restrict
from irguard.emulator.operations import Copy, Counter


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
        """What lands."""
        done = self._issued[counter] - allowed
        for copy in list(self._in_flight):
            if counter in copy.numbers:
                # A kernel that counts its copies by hand is taken at its word, and not saved by a later fence.
                copy.tracked &= not (copy.access.mask & waves).any()
                yield from self._land(copy, waves & (copy.numbers[counter] <= done))

    def compiler_wait(self, waves: Array, read: Access | None = None) -> Iterator[Access]:
        """What lands because the compiler waits for it: at a release fence, or before a read of the same LDS."""
        for copy in list(self._in_flight):
            if copy.tracked and (read is None or read.overlaps(copy.access)):
                yield from self._land(copy, waves)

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

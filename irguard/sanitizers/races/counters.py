"""Which of a wave's instructions are over once it has waited for all but the latest few."""

from collections import deque

import numpy as np

from irguard.kernel.arrays import Array, waves_of
from irguard.kernel.operations import MemoryOperation

_WIDEST_INSTRUCTION = 16
_REMEMBERED = 256


class InOrder:
    """The latest instructions that one counter counts."""

    def __init__(self) -> None:
        self._issued: deque[tuple[int, Array, MemoryOperation]] = deque(maxlen=_REMEMBERED)

    def issue(self, time: int, lanes: Array, operation: MemoryOperation) -> None:
        self._issued.append((time, lanes, operation))

    def horizon(self, allowed: int, shape: tuple[int, ...]) -> Array:
        """For each wave, the time before which all is over if `allowed` instructions may be left."""
        horizon, count = np.zeros(shape, np.int64), np.zeros(shape, np.int64)
        for time, lanes, operation in reversed(self._issued):
            count += waves_of(lanes)[:, :, 0, 0] * -(-operation.size // _WIDEST_INSTRUCTION)
            horizon[(count >= allowed) & (horizon == 0)] = time
            if horizon.all():
                break
        return horizon

"""Which of a wave's instructions are complete after a wait such as `vmcnt(2)`, which leaves the latest in flight."""

from collections import deque

import numpy as np

from irguard.emulator.memory.addressing import WIDEST_INSTRUCTION
from irguard.kernel.arrays import Array, waves_of
from irguard.kernel.operations import MemoryOperation

_REMEMBERED = 256


class CounterQueue:
    """The latest instructions that one counter counts."""

    def __init__(self) -> None:
        self._issued: deque[tuple[int, Array, MemoryOperation]] = deque(maxlen=_REMEMBERED)

    def issue(self, time: int, lanes: Array, operation: MemoryOperation) -> None:
        self._issued.append((time, lanes, operation))

    def done_before(self, allowed: int, shape: tuple[int, ...]) -> Array:
        """For each wave, the time before which its instructions are complete, if `allowed` may still be in flight."""
        done_before, count = np.zeros(shape, np.int64), np.zeros(shape, np.int64)
        for time, lanes, operation in reversed(self._issued):
            count += waves_of(lanes)[:, :, 0, 0] * -(-operation.size // WIDEST_INSTRUCTION)
            done_before[(count >= allowed) & (done_before == 0)] = time
            if done_before.all():
                break
        return done_before

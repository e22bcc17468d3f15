"""Decides whether the next piece of work is too large to emulate, and gives the reason in words."""

import gc
import math
import os

from irguard.card.extended import memory
from irguard.emulator.budgeted import RunCost
from irguard.model import Launch

# A tensor needs room beside it for the sanitizers' shadows, and for whatever is computed from it.
_LARGEST_TENSOR_BYTES = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // 8
_MOST_LIVE_BYTES = 2 * _LARGEST_TENSOR_BYTES
_SECONDS_BETWEEN_MEMORY_CHECKS = 0.05
"""Of torch's work. A check costs as much as a small operation does."""
_CHEAP_SECONDS = 0.5


class Budget:
    """Each method takes `spent`, the seconds of earlier work that count against the budget."""

    def __init__(self, seconds: float, counts_memory: bool = True) -> None:
        self.seconds = seconds
        self._counts_memory = counts_memory
        self._since_memory_check = 0.0

    def refusal_of_torch(self, work: str, seconds: float, size: int, spent: float) -> str | None:
        if size > _LARGEST_TENSOR_BYTES:
            return f"{work} would make a tensor of {size / 2**30:.1f} GiB, over an eighth of this machine's memory"
        # Comparing results and tidying up are cheap, and may overdraw.
        if seconds > (2 * self.seconds if seconds < _CHEAP_SECONDS else self.seconds) - spent:
            return f"{work} would take about {_shown(seconds)}{self._limit(spent)}"
        self._since_memory_check += seconds
        if self._since_memory_check <= _SECONDS_BETWEEN_MEMORY_CHECKS or not self._counts_memory:
            return None
        # A benchmark may rotate through gigabytes of small tensors, to defeat the card's caches.
        self._since_memory_check = 0.0
        if memory.allocated() + size > _MOST_LIVE_BYTES:
            gc.collect()  # an earlier test's tensors can linger in its traceback
            if (total := memory.allocated() + size) > _MOST_LIVE_BYTES:
                share = "over a quarter of this machine's memory"
                return f"{work} would bring the card's tensors to {total / 2**30:.1f} GiB, {share}"
        return None

    def refusal_of_launch(self, launch: Launch, cost: RunCost, spent: float) -> str | None:
        if cost.excess is None:
            return None
        time = f"{'more than' if cost.excess.is_partial else 'about'} {_shown(cost.excess.seconds)}"
        checked = "its edge workgroups ran" if cost.is_sample_complete else "only part of it ran"
        kernel = f"`{launch.kernel}` ({math.prod(launch.grid):,} workgroups)"
        reason = f"{kernel} would take {time}{self._limit(spent)}; {checked} under the address checks"
        if (loop := cost.excess.open_ended) and loop.file:
            reason += f"; it was stopped in the loop at {os.path.basename(loop.file)}:{loop.line}, which may never end"
        return reason

    def _limit(self, spent: float) -> str:
        earlier = f", after {_shown(spent)} of other work" if spent > self.seconds / 20 else ""
        return f"{earlier}; the budget is {self.seconds:g} s"


def _shown(seconds: float) -> str:
    return f"{seconds:,.0f} s" if seconds >= 10 else f"{seconds:.2g} s"

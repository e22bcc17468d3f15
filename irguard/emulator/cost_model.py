"""What emulation costs, in estimated seconds. It is counted and never timed, so it is the same on every machine."""

from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from math import prod
from typing import NoReturn

import numpy as np

from irguard.emulator.execution.batch import Batch
from irguard.emulator.execution.dispatch import BATCH_LANES, Dispatch
from irguard.ir import types
from irguard.kernel.arrays import Array
from irguard.kernel.graph import Block
from irguard.kernel.matrix_product import Unpacking
from irguard.kernel.operations import Atomic, Compute, Copy, Load, MemoryOperation
from irguard.model import Finding, Kind, LaunchError

# Fitted to real kernels under the sanitizers: see docs/benchmarks.md.
_PER_BATCH = np.array([2e-6, 5e-5, 8e-4, 8e-5, 1.2e-4, 1e-5, 1.5e-4])
"""For each operation, memory operation, copy to LDS, write to global memory, atomic, exchange of lanes, and barrier.

They add up: an atomic is also a write. They are nearly all that a long loop in a few workgroups costs.
"""
_OPERATIONS_FOR_A_BRANCH = 3
_PER_LANE = np.array([1.5e-9, 8e-8, 1.1e-9, 4e-10])
"""For each element computed, write to global memory, byte moved, and element of a matrix operand."""
_LONGEST_BLOCK_SECONDS = 0.1
RERUN_COST = 4
"""How many times the steps and seconds that a run is allowed its unoptimised code may take."""
NATIVE_LAUNCH_SECONDS = 1e-3
MOST_NATIVE_STEPS = 2_000_000
"""A workgroup that takes more may never end. Only the interpreter can tell, so it is charged at that one's rates."""


class OverAllowance(LaunchError):
    """A meter has stopped a launch half-way."""

    spent = 0.0
    open_ended: Finding | None = None
    """The loop that it was in, if that may never end."""


@lru_cache(maxsize=4096)
def _rates(block: Block) -> tuple[float, float]:
    """Seconds for each batch that runs it, and for each lane."""
    computed = [op for op in block.operations if isinstance(op, Compute) and op.result]
    accesses = [op for op in block.operations if isinstance(op, MemoryOperation)]
    unpacked = {op.result for op in computed if isinstance(op.function, Unpacking)}
    writes = sum(not op.is_in_lds and not isinstance(op, Load) for op in accesses)
    per_batch = [
        len(block.operations) + _OPERATIONS_FOR_A_BRANCH,
        len(accesses),
        sum(isinstance(op, Copy) for op in accesses),
        writes,
        sum(isinstance(op, Atomic) for op in accesses),
        sum(op.contextual and bool(op.inputs) for op in computed),
        block.barrier is not None,
    ]
    per_lane = [
        sum(types.count_of(op.result.type) for op in computed if op.result and op.result not in unpacked),
        writes,
        sum(op.size for op in accesses),
        sum(types.count_of(value.type) for op in computed for value in op.inputs if value in unpacked),
    ]
    return float(_PER_BATCH @ per_batch), float(_PER_LANE @ per_lane)


def seconds(block: Block, batches: float, lanes: float) -> float:
    per_batch, per_lane = _rates(block)
    return batches * per_batch + lanes * per_lane


def interpreter_prices(dispatch: Dispatch) -> list[float]:
    """For one workgroup of the launch to run each block."""
    groups = prod(dispatch.launch.grid)
    lanes = groups * dispatch.lanes_per_group
    return [seconds(block, -(-lanes // BATCH_LANES), lanes) / groups for block in dispatch.kernel.blocks]


class Meter:
    """Counts the cost of the batches that it watches, and stops them when that passes the allowance."""

    def __init__(self, allowance: float) -> None:
        self.spent = 0.0
        self.visits: Counter[Block] = Counter()
        """How often a workgroup has entered each block."""
        self.allowance = allowance
        self.is_clean: Callable[[], bool] = lambda: True
        self.discount = 0.0
        """How much less it has charged for the interpreter's work, because the native engine takes the launch."""

    def watch(self, batch: Batch) -> None:
        groups, lanes, before = batch.context.shape[0], prod(batch.context.shape), self.spent
        discount = 0.0

        def enter(block: Block, mask: Array) -> None:
            nonlocal discount
            entering = groups if len(mask) == 1 else int(mask.any(axis=(1, 2, 3)).sum())
            self.visits[block] += entering
            if batch.prices and batch.steps <= MOST_NATIVE_STEPS:
                self.spent += (price := entering * batch.prices[block.rank])
                saved = max(seconds(block, 1, lanes) - price, 0)
                discount, self.discount = discount + saved, self.discount + saved
            else:
                self.discount -= discount
                self.spent, discount = self.spent + discount + seconds(block, 1, lanes), 0
            # What is known to be wrong is not worth more than the allowance at the interpreter's own rates.
            if self.spent > self.allowance or (self.spent + self.discount > self.allowance and not self.is_clean()):
                self._stop(batch.loops.open_ended(block) if batch.loops and before <= self.spent / 2 else None)

        batch.on_block = enter
        if not batch.prices:
            batch.charge = self._charge

    def stop(self) -> NoReturn:
        """For a run elsewhere that has used up the allowance."""
        self.spent = max(self.spent, self.allowance)
        self._stop(None)

    def _charge(self, seconds: float) -> None:
        self.spent += seconds
        # One access can have this much to be compared with. Otherwise the next block stops it, and can name its loop.
        if self.spent > self.allowance + _LONGEST_BLOCK_SECONDS:
            self._stop(None)

    def _stop(self, open_ended: Finding | None) -> NoReturn:
        stopped = OverAllowance(Finding(Kind.ERROR, "the launch costs more than it is allowed"))
        stopped.spent, stopped.open_ended = self.spent + self.discount, open_ended
        raise stopped

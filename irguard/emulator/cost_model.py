"""What emulation costs, in estimated seconds. It is counted and never timed, so it is the same on every machine."""

from collections import Counter
from functools import lru_cache
from math import prod

import numpy as np

from irguard.emulator.execution.batch import Batch
from irguard.ir import types
from irguard.kernel.arrays import Array
from irguard.kernel.graph import Block
from irguard.kernel.instructions.amdgcn.matrix.product import Unpacking
from irguard.kernel.operations import Compute, Copy, Load, MemoryOperation
from irguard.model import Finding, Kind, LaunchError

# Fitted to real kernels under the sanitizers: see docs/benchmarks.md.
_PER_BATCH = np.array([2e-6, 5e-5, 8e-4])
"""For each operation, memory operation, and copy to LDS."""
_PER_LANE = np.array([1.5e-9, 8e-8, 1.1e-9, 4e-10])
"""For each element computed, write to global memory, byte moved, and element of a matrix operand."""


class OverAllowance(LaunchError):
    """A meter has stopped a launch half-way."""


@lru_cache(maxsize=4096)
def _work(block: Block) -> tuple[Array, Array]:
    computed = [op for op in block.operations if isinstance(op, Compute) and op.result]
    accesses = [op for op in block.operations if isinstance(op, MemoryOperation)]
    unpacked = {op.result for op in computed if isinstance(op.function, Unpacking)}
    per_lane = [
        sum(types.count_of(op.result.type) for op in computed if op.result and op.result not in unpacked),
        sum(not op.is_in_lds and not isinstance(op, Load) for op in accesses),
        sum(op.size for op in accesses),
        sum(types.count_of(value.type) for op in computed for value in op.inputs if value in unpacked),
    ]
    copies = sum(isinstance(op, Copy) for op in accesses)
    return np.array([len(block.operations) + 1, len(accesses), copies]), np.array(per_lane)


def seconds(block: Block, batches: float, lanes: float) -> float:
    per_batch, per_lane = _work(block)
    return float(batches * (per_batch @ _PER_BATCH) + lanes * (per_lane @ _PER_LANE))


class Meter:
    """Counts the cost of the batches that it watches, and stops them when that passes the allowance."""

    def __init__(self, allowance: float) -> None:
        self.spent = 0.0
        self.visits: Counter[Block] = Counter()
        """How often a workgroup has entered each block."""
        self.allowance = allowance

    def watch(self, batch: Batch) -> None:
        groups, lanes = batch.context.shape[0], prod(batch.context.shape)

        def enter(block: Block, mask: Array) -> None:
            self.visits[block] += groups if len(mask) == 1 else int(mask.any(axis=(1, 2, 3)).sum())
            self.spent += seconds(block, 1, lanes)
            if self.spent > self.allowance:
                raise OverAllowance(Finding(Kind.ERROR, "the launch costs more than it is allowed"))

        batch.on_block = enter

"""What emulation costs, in estimated seconds. It is counted and never timed, so it is the same on every machine."""

from collections import Counter
from functools import lru_cache
from math import prod

import numpy as np

from irguard.emulator.arrays import Array
from irguard.emulator.batch import Batch
from irguard.emulator.graph import Block
from irguard.emulator.operations import Compute, MemoryOperation
from irguard.ir import types
from irguard.model import Finding, Kind, LaunchError

# Fitted to real kernels under the sanitizers: see docs/benchmarks.md.
_PER_BATCH = np.array([3e-6, 3.3e-4])
"""For each operation, and each memory operation."""
_PER_LANE = np.array([8e-10, 1.4e-8, 1.1e-9, 1.3e-9])
"""For each element computed, memory operation, byte moved, and byte of a matrix operand."""
_MATRIX = ("mfma", "wmma")


class OverAllowance(LaunchError):
    """A meter has stopped a launch half-way."""


@lru_cache(maxsize=4096)
def _work(block: Block) -> tuple[Array, Array]:
    computed = [op for op in block.operations if isinstance(op, Compute) and op.result]
    accesses = [op for op in block.operations if isinstance(op, MemoryOperation)]
    products = [op for op in computed if op.contextual and len(op.inputs) > 2 and _is_matrix(op)]
    per_lane = [
        sum(op.result.type.count if isinstance(op.result.type, types.Vector) else 1 for op in computed if op.result),
        len(accesses),
        sum(types.store_size(op.type) for op in accesses),
        sum(types.store_size(value.type) for op in products for value in op.inputs),
    ]
    return np.array([len(block.operations) + 1, len(accesses)]), np.array(per_lane)


def _is_matrix(operation: Compute) -> bool:
    return any(word in operation.site.name for word in _MATRIX) or "asm" in operation.site.name


def seconds(block: Block, batches: float, lanes: float) -> float:
    per_batch, per_lane = _work(block)
    return float(batches * (per_batch @ _PER_BATCH) + lanes * (per_lane @ _PER_LANE))


class Meter:
    """Counts the cost of the batches that it watches, and stops them when that passes the allowance."""

    def __init__(self, allowance: float) -> None:
        self.spent = 0.0
        self.visits: Counter[Block] = Counter()
        """How often a workgroup has entered each block."""
        self._allowance = allowance

    def watch(self, batch: Batch) -> None:
        groups, lanes = batch.context.shape[0], prod(batch.context.shape)

        def enter(block: Block, mask: Array) -> None:
            self.visits[block] += groups if len(mask) == 1 else int(mask.any(axis=(1, 2, 3)).sum())
            self.spent += seconds(block, 1, lanes)
            if self.spent > self._allowance:
                raise OverAllowance(Finding(Kind.ERROR, "the launch costs more than it is allowed"))

        batch.on_block = enter

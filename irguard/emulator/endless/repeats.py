"""Finds the lanes that are back where they were in an earlier round of a loop, in all that decides its exits."""

from collections.abc import Sequence

import numpy as np

from irguard.analysis.loop_exits import LoopExits
from irguard.emulator.execution.batch import Batch
from irguard.emulator.execution.lane_groups import LaneGroup
from irguard.emulator.memory.storage import Mapping
from irguard.kernel.arrays import Array, reinterpret, waves_of
from irguard.kernel.graph import Loop


class Snapshot:
    """What is compared depends on who can change it: a lane, its workgroup through LDS, or all through a tensor."""

    def __init__(
        self, batch: Batch, loop: Loop, exits: LoopExits, lanes: LaneGroup, tensors: Sequence[Mapping]
    ) -> None:
        """`tensors` are those that the exits read and that may change. With any, nothing but the batch may run."""
        self._batch, self._loop, self._mask = batch, loop, lanes.mask
        self._values = {value.slot: lanes.registers[value.slot] for value in exits.carried}
        self._tensors = {tensor: tensor.bytes.copy() for tensor in tensors}
        self._lds = batch.lds.bytes.copy() if any(read.is_in_lds for read in exits.reads) else None
        self._is_shared = bool(tensors) or self._lds is not None
        self._axes = (0, 1, 2) if tensors else (1, 2) if self._is_shared else (2,) if exits.crosses_lanes else ()
        self._elsewhere = self._lanes_elsewhere(lanes.mask)
        self._polls = not batch.kernel.polled.isdisjoint(exits.reads)
        self._repeated = np.zeros((1, 1, 1, 1), bool)

    def repeating(self, lanes: LaneGroup) -> Array:
        """They must have stayed in the loop since the snapshot."""
        same = self._same(lanes)
        if self._polls:  # the race detector may give a first poll an older value than memory has
            same, self._repeated = same & self._repeated, same | self._repeated
        return same

    def _same(self, lanes: LaneGroup) -> Array:
        differs = self._mask != lanes.mask
        for slot, then in self._values.items():
            if (now := lanes.registers[slot]) is not then:
                changed = (reinterpret(now, np.uint8) != reinterpret(then, np.uint8)).any(axis=3, keepdims=True)
                differs = differs | (changed & lanes.mask)
        if self._axes:
            differs = (differs | self._elsewhere | self._lanes_elsewhere(lanes.mask)).any(self._axes, keepdims=True)
        same: Array = lanes.mask & ~differs
        if self._lds is not None and same.any():
            groups = self._batch.context.shape[0]
            same = same & (self._lds == self._batch.lds.bytes).reshape(groups, 1, 1, -1).all(axis=3, keepdims=True)
        return same & bool(same.any() and all(np.array_equal(now.bytes, then) for now, then in self._tensors.items()))

    def _lanes_elsewhere(self, mask: Array) -> Array:
        """Those that may yet act on the loop. One that has left it waits for the rest of its wave."""
        lanes = np.zeros((1, 1, 1, 1), bool)
        for other in self._batch.waiting if self._axes else ():
            lanes = lanes | (other.mask if other.block in self._loop.blocks else other.mask & ~waves_of(mask))
        return lanes

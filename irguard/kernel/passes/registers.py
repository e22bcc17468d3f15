"""Gives each value a slot in the emulator's registers, and each block the steps that the emulator runs."""

from collections.abc import Sequence
from operator import itemgetter

import numpy as np

from irguard.kernel import graph
from irguard.kernel.arrays import NOTHING, Array, binary
from irguard.kernel.graph import Block
from irguard.kernel.named import Named
from irguard.kernel.operations import Compute, Value

_DISCARD = 0
"""The slot for operations that have no result."""


class RegisterAllocation:
    """A value that is last read in the block that made it passes its slot to a later one, which frees its array."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        self.registers: list[Array] = [NOTHING]
        self._free: list[int] = []
        live = _live_values(blocks)
        for block in blocks:
            leaving = {value for edge in block.edges for value in _needed(edge, live)} | set(block.branch.inputs)
            self._assign(block, leaving, live[block])
            block.live = tuple(map(self._slot, live[block]))
            for edge in block.edges:
                for phi, source in edge.moves:
                    self._slot(phi)
                    self._slot(source)
                dead = (live[block] | leaving) - live[edge.target]
                edge.dead = tuple(self._slot(value) for value in dead if value.constant is None)

    def _assign(self, block: Block, leaving: set[Value], entering: set[Value]) -> None:
        last_use = {value: operation for operation in block.operations for value in operation.inputs}
        for operation in block.operations:
            slots = [self._slot(value) for value in operation.inputs]
            result = operation.result
            if result and result not in leaving and self._free:
                result.slot = self._free.pop()
            function = operation.function if isinstance(operation, Compute) and not operation.contextual else None
            if isinstance(function, Named):
                function = function.function
            if isinstance(function, np.ufunc) and function.nin == 2:
                function = binary(function)
            block.steps.append(
                (operation, function, _fetcher(slots), slots, self._slot(result) if result else _DISCARD)
            )
            for value in dict.fromkeys(operation.inputs):
                if (
                    last_use[value] is operation
                    and value.constant is None
                    and not (value in leaving or value in entering)
                ):
                    self._free.append(value.slot)
        for value in block.branch.inputs:
            self._slot(value)

    def _slot(self, value: Value) -> int:
        if value.slot < 0:
            value.slot = len(self.registers)
            self.registers.append(NOTHING if value.constant is None else value.constant)
        return value.slot


def _fetcher(slots: Sequence[int]) -> graph.Fetch:
    if len(slots) > 1:
        return itemgetter(*slots)
    return itemgetter(slice(slots[0], slots[0] + 1) if slots else slice(0))


def _needed(edge: graph.Edge, live: dict[Block, set[Value]]) -> set[Value]:
    """The values that must be in registers when the edge is taken."""
    phis = {phi for phi, _ in edge.moves}
    return (live[edge.target] - phis) | {source for _, source in edge.moves if source.constant is None}


def _live_values(blocks: Sequence[Block]) -> dict[Block, set[Value]]:
    """For each block, the values that it or a later block reads, and that exist on entry. Its phis are among them."""
    defined = {block: {op.result for op in block.operations if op.result} for block in blocks}
    live = {
        block: {value for op in (*block.operations, block.branch) for value in op.inputs if value.constant is None}
        - defined[block]
        for block in blocks
    }
    changed = True
    while changed:
        changed = False
        for block in reversed(blocks):
            before = len(live[block])
            for edge in block.edges:
                live[block] |= _needed(edge, live) - defined[block]
            changed |= len(live[block]) > before
    return live

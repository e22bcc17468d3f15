"""Which lanes run next.

A lane group is a set of lanes at one block, with registers of its own. A divergent branch splits a group, and groups
that reach one block are merged. The lowest rank runs first, and no lane passes a waiting lane of its wave: lockstep.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from irguard.emulator.observer import Shadows
from irguard.kernel.arrays import EVERYWHERE, NOTHING, Array, as_mask, choose, restrict, waves_of
from irguard.kernel.graph import Block, Edge
from irguard.kernel.operations import Depart


@dataclass(eq=False)
class LaneGroup:
    block: Block
    mask: Array
    registers: list[Array]
    shadows: list[Shadows]
    """One set for each tracker."""
    parked: bool = False
    """Whether it is polling, and has yielded until the batch's next turn."""
    seen_version: int = -1
    spins: int = 0

    def split(self, mask: Array) -> "LaneGroup":
        shadows = [dict(shadows) for shadows in self.shadows]
        return LaneGroup(self.block, mask, list(self.registers), shadows, self.parked, self.seen_version, self.spins)

    def take(self, edge: Edge) -> None:
        registers = self.registers
        if edge.moves:
            for slot, value in [(phi.slot, registers[source.slot]) for phi, source in edge.moves]:
                registers[slot] = value
        for slot in edge.dead:
            registers[slot] = NOTHING
        for shadows in filter(None, self.shadows):
            moved = {phi.slot: shadows[source.slot] for phi, source in edge.moves if source.slot in shadows}
            for slot in (*edge.dead, *[phi.slot for phi, _ in edge.moves]):
                shadows.pop(slot, None)
            shadows.update(moved)
        self.block = edge.target

    def merge(self, other: "LaneGroup") -> None:
        for slot in self.block.live:
            mine, theirs = self.registers[slot], other.registers[slot]
            if mine is not theirs:
                self.registers[slot] = choose(other.mask, theirs, mine)
        for ours, others in zip(self.shadows, other.shadows, strict=True):
            if not ours and not others:
                continue
            for slot in (ours.keys() | others.keys()).intersection(self.block.live):
                if ours.get(slot) is not others.get(slot):
                    zero = np.zeros((), (ours[slot] if slot in ours else others[slot]).dtype)
                    ours[slot] = np.where(other.mask, others.get(slot, zero), ours.get(slot, zero))
        merged = as_mask(self.mask | other.mask)
        assert merged is not None
        self.mask = merged


class LaneScheduler:
    def __init__(self) -> None:
        self.waiting: list[LaneGroup] = []

    def add(self, group: LaneGroup) -> None:
        # Waves at one barrier may be a phase apart, so they merge only once they are released together.
        for other in self.waiting:
            if other.block is group.block and group.block.barrier is None and other.parked == group.parked:
                other.merge(group)
                return
        self.waiting.append(group)

    def next(self, released: Callable[[Depart], Array]) -> LaneGroup | None:
        """Remove the lanes that should run now, if any can. `released` gives the waves that may pass a barrier."""
        if len(self.waiting) == 1 and not self.waiting[0].parked and not self.waiting[0].block.barrier:
            return self.waiting.pop()
        self.waiting.sort(key=lambda group: group.block.rank)
        free = EVERYWHERE
        chosen: LaneGroup | None = None
        for group in list(self.waiting):
            if chosen and group.block is not chosen.block:
                break
            barrier = group.block.barrier
            if (part := self._detach(group, free & released(barrier) if barrier else free)) is None:
                free = free & ~waves_of(group.mask)
            elif chosen:
                chosen.merge(part)
            else:
                chosen = part
        return chosen

    def _detach(self, group: LaneGroup, free: Array) -> LaneGroup | None:
        if group.parked:
            return None
        if free is not EVERYWHERE and (rest := restrict(group.mask, ~free)) is not None:
            if (mask := restrict(group.mask, free)) is None:
                return None
            group.mask = rest
            return group.split(mask)
        self.waiting.remove(group)
        return group

"""Which lanes run next.

A strand is a set of lanes at one block, with registers of its own. A divergent branch splits a strand, and strands
that meet are merged. The lowest rank runs first, and no lane overtakes a waiting lane of its wave: that is lockstep.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from irguard.emulator.observer import Shadows
from irguard.kernel.arrays import EVERYWHERE, NOTHING, Array, as_mask, choose, restrict, waves_of
from irguard.kernel.graph import Block, Edge
from irguard.kernel.operations import Depart


@dataclass(eq=False)
class Strand:
    block: Block
    mask: Array
    registers: list[Array]
    shadows: list[Shadows]
    """One set for each tracker."""
    parked: bool = False
    """Whether it is spinning, and has given way until the batch's next turn."""
    seen_version: int = -1
    spins: int = 0

    def fork(self, mask: Array) -> "Strand":
        shadows = [dict(shadows) for shadows in self.shadows]
        return Strand(self.block, mask, list(self.registers), shadows, self.parked, self.seen_version, self.spins)

    def take(self, edge: Edge) -> None:
        registers = self.registers
        for slot, value in [(phi.slot, registers[source.slot]) for phi, source in edge.moves] if edge.moves else ():
            registers[slot] = value
        for slot in edge.dead:
            registers[slot] = NOTHING
        for shadows in filter(None, self.shadows) if any(self.shadows) else ():
            moved = {phi.slot: shadows[source.slot] for phi, source in edge.moves if source.slot in shadows}
            for slot in (*edge.dead, *[phi.slot for phi, _ in edge.moves]):
                shadows.pop(slot, None)
            shadows.update(moved)
        self.block = edge.target

    def absorb(self, other: "Strand") -> None:
        for slot in self.block.live:
            mine, theirs = self.registers[slot], other.registers[slot]
            if mine is not theirs:
                self.registers[slot] = choose(other.mask, theirs, mine)
        for ours, others in zip(self.shadows, other.shadows, strict=True):
            for slot in (ours.keys() | others.keys()).intersection(self.block.live) if ours or others else ():
                if ours.get(slot) is not others.get(slot):
                    zero = np.zeros((), (ours[slot] if slot in ours else others[slot]).dtype)
                    ours[slot] = np.where(other.mask, others.get(slot, zero), ours.get(slot, zero))
        merged = as_mask(self.mask | other.mask)
        assert merged is not None
        self.mask = merged


class Strands:
    def __init__(self) -> None:
        self.waiting: list[Strand] = []

    def add(self, strand: Strand) -> None:
        # Waves at one barrier may be a phase apart, so they merge only once they are released together.
        for other in self.waiting if strand.block.barrier is None else ():
            if other.block is strand.block and other.parked == strand.parked:
                other.absorb(strand)
                return
        self.waiting.append(strand)

    def next(self, released: Callable[[Depart], Array]) -> Strand | None:
        """Remove the lanes that should run now, if any can. `released` gives the waves that may pass a barrier."""
        if len(self.waiting) == 1 and not self.waiting[0].parked and not self.waiting[0].block.barrier:
            return self.waiting.pop()
        self.waiting.sort(key=lambda strand: strand.block.rank)
        free = EVERYWHERE
        chosen: Strand | None = None
        for strand in list(self.waiting):
            if chosen and strand.block is not chosen.block:
                break
            barrier = strand.block.barrier
            if (part := self._detach(strand, free & released(barrier) if barrier else free)) is None:
                free = free & ~waves_of(strand.mask)
            elif chosen:
                chosen.absorb(part)
            else:
                chosen = part
        return chosen

    def _detach(self, strand: Strand, free: Array) -> Strand | None:
        if strand.parked:
            return None
        if free is not EVERYWHERE and (rest := restrict(strand.mask, ~free)) is not None:
            if (mask := restrict(strand.mask, free)) is None:
                return None
            strand.mask = rest
            return strand.fork(mask)
        self.waiting.remove(strand)
        return strand

"""Lays a kernel's blocks out as one list of instructions, and gives planes that are not live together one place."""

import ctypes
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np

from irguard.kernel.arrays import Array
from irguard.kernel.decoded import Kernel
from irguard.kernel.decoder import without_collection
from irguard.kernel.graph import Block, Loop
from irguard.model import Target
from irguard.native import prices
from irguard.native.assembler import Assembler, Lacking, Plane, VmInstruction
from irguard.native.lowering import LoweredBlock, Lowering
from irguard.vm.structures import INSTRUCTION


@lru_cache(maxsize=16)
def bytecode_of(kernel: Kernel, target: Target) -> "Bytecode | Lacking":
    """It needs no C compiler, so every machine agrees on which kernels have one."""
    try:
        with without_collection():
            return Bytecode(kernel, target)
    except Lacking as lacking:
        return Lacking(*lacking.args)  # without the frames


class Bytecode:
    def __init__(self, kernel: Kernel, target: Target) -> None:
        _require_simple_loops(kernel)
        lowering = Lowering(kernel, target)
        self.assembler, self.pointees = lowering.assembler, lowering.accesses.pointees
        _keep_for_leaving_lanes(lowering.blocks, kernel.loops, self.assembler)
        self.instructions, starts = _laid_out(lowering.blocks, kernel)
        spans = pairwise(starts)
        self.rates = np.array([prices.rates(self.instructions[start:end], target.wave_size) for start, end in spans])
        """For each block: seconds for a workgroup that runs it, and for each of its lanes."""
        ranks = [[block.rank for block in loop.blocks] for loop in kernel.loops]
        self._loops = [(starts[min(each)], starts[max(each) + 1] - 1) for each in ranks]
        a = self.assembler
        self.fixed = [*a.constants, *a.lane_constants, *(plane for value in a.launch_values for plane in value.planes)]
        """The planes that are filled before the launch, in the order of their places."""

    @cached_property
    def places(self) -> dict[Plane, int]:
        return _allocated(self.instructions, self.fixed, self._loops)

    @cached_property
    def plane_count(self) -> int:
        return max(self.places.values()) + 1

    @cached_property
    def tables(self) -> Array:
        return np.array(self.assembler.tables, np.int32)

    @lru_cache(maxsize=16)  # noqa: B019 (no more are kept than `bytecode_of` keeps)
    def encoded(self, vm: ctypes.CDLL) -> tuple[Array, Array]:
        """The instructions, and the operands into which they point."""
        numbers: list[int] = []
        functions, place = dict[str, int](), self.places.__getitem__
        rows = []
        for name, outputs, inputs, own in self.instructions:
            if name not in functions:
                functions[name] = ctypes.cast(vm[f"op_{name}"], ctypes.c_void_p).value or 0
            rows.append((functions[name], 4 * len(numbers), len(outputs), len(inputs)))
            numbers += (*map(place, outputs), *map(place, inputs), *own)
        code, operands = np.array(rows, INSTRUCTION), np.array(numbers, np.int64).astype(np.int32)
        code["operands"] += np.uint64(operands.ctypes.data)
        return code, operands


def _require_simple_loops(kernel: Kernel) -> None:
    """The engine goes back only at a loop's end. That is the interpreter's order if no other block goes back."""
    lasts = [max(loop.blocks, key=lambda block: block.rank) for loop in kernel.loops]
    back = [(block, edge.target) for block in kernel.blocks for edge in block.edges if edge.target.rank <= block.rank]
    expected = {(last, loop.header) for last, loop in zip(lasts, kernel.loops, strict=True)}
    if set(back) != expected or len(set(lasts)) != len(lasts):
        raise Lacking("a loop with more than one way back")
    for loop, last in zip(kernel.loops, lasts, strict=True):
        entries = {each for block in kernel.blocks if block not in loop.blocks for each in block.successors}
        if entries & loop.blocks != {loop.header} or last.rank - loop.header.rank + 1 != len(loop.blocks):
            raise Lacking("a loop with more than one way in")


def _keep_for_leaving_lanes(blocks: Sequence[LoweredBlock], loops: Sequence[Loop], a: Assembler) -> None:
    """A later round overwrites a whole plane, so lanes that leave the loop take a copy of what is used after it."""
    innermost = {block: loop for loop in loops for block in loop.blocks}
    made_in = {
        plane: innermost[each.block]
        for each in blocks
        if each.block in innermost
        for instruction in each.instructions
        for plane in instruction.outputs
    }
    copies: dict[Plane, Plane] = {}

    def seen_from(block: Block, planes: Iterable[Plane]) -> list[Plane]:
        for plane in planes:
            if plane in made_in and block not in made_in[plane].blocks and plane not in copies:
                copies[plane] = a.new_planes(4)[0]
        return [plane if plane not in copies or block in made_in[plane].blocks else copies[plane] for plane in planes]

    for each in blocks if made_in else ():
        for place, instruction in enumerate(each.instructions):
            if not made_in.keys().isdisjoint(instruction.inputs):
                each.instructions[place] = instruction._replace(inputs=seen_from(each.block, instruction.inputs))
        for exit in each.exits:
            exit.condition = seen_from(each.block, exit.condition)
            exit.moves = dict(zip(exit.moves, seen_from(each.block, exit.moves.values()), strict=True))
    for loop in loops:
        kept = {copy: plane for plane, copy in copies.items() if made_in[plane] is loop}
        for exit in (exit for block in loop.blocks for exit in blocks[block.rank].exits):
            if exit.edge.target not in loop.blocks:
                exit.moves.update(kept)


def _laid_out(blocks: Sequence[LoweredBlock], kernel: Kernel) -> tuple[list[VmInstruction], list[int]]:
    """Also where each block starts, and where the last ends."""
    code: list[VmInstruction] = []
    starts, edges = [], {edge: place for place, edge in enumerate(kernel.edges)}
    for each in blocks:
        block = each.block
        starts.append(len(code))
        code += [VmInstruction("block", (), ()), *each.instructions]
        for exit in each.exits:
            after = len(code) + (2 if exit.moves else 1)
            code.append(VmInstruction("edge", (), exit.condition, (edges[exit.edge], exit.edge.target.rank, after)))
            if exit.moves:
                code.append(VmInstruction("move", list(exit.moves), list(exit.moves.values())))
        for header in {target for target in block.successors if target.rank <= block.rank}:
            code.append(VmInstruction("repeat", (), (), (header.rank, starts[header.rank])))
        code[starts[-1]] = VmInstruction("block", (), (), (block.rank, len(code), len(block.steps) + 1))
    return code, [*starts, len(code)]


def _allocated(
    code: Sequence[VmInstruction], fixed: Sequence[Plane], loops: Sequence[tuple[int, int]]
) -> dict[Plane, int]:
    """By a linear scan. A plane that is live across either end of a loop is live in all of it."""
    places = {plane: place for place, plane in enumerate(fixed)}
    last = {plane: at for at, it in enumerate(code) for planes in (it.outputs, it.inputs) for plane in planes}
    first = {plane: at for at in range(len(code) - 1, -1, -1) for planes in code[at][1:3] for plane in planes}
    planes = [plane for plane in first if plane not in places]
    firsts, lasts = (np.array([ends[plane] for plane in planes], np.int64) for ends in (first, last))
    for start, end in reversed(loops):
        is_across = ((firsts < start) & (lasts >= start)) | ((firsts <= end) & (lasts > end))
        firsts[is_across], lasts[is_across] = np.minimum(firsts[is_across], start), np.maximum(lasts[is_across], end)
    free: list[int] = []
    ending: defaultdict[int, list[int]] = defaultdict(list)
    count, done = len(places), 0
    for start, end, plane in sorted(zip(firsts.tolist(), lasts.tolist(), planes, strict=True)):
        for at in range(done, start):
            free += ending.pop(at, ())
        done = start
        if not free:
            free.append(count)
            count += 1
        places[plane] = free.pop()
        ending[end].append(places[plane])
    return places

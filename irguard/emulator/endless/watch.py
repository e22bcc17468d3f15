"""Counts the rounds of each loop, examines a few of them, and ends the launch if they show that the loop never ends.

An examination starts at round 4, and then only at a round four times as late, so an ordinary loop pays for very few.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NoReturn

import numpy as np

from irguard.analysis.loop_exits import LoopExits, exits_of
from irguard.emulator.endless.counters import CounterRecord, Lane
from irguard.emulator.endless.repeats import Snapshot
from irguard.emulator.execution.batch import Batch
from irguard.emulator.execution.dispatch import Dispatch
from irguard.emulator.execution.lane_groups import LaneGroup
from irguard.emulator.memory import pointees
from irguard.emulator.memory.pointees import MappingSet
from irguard.emulator.memory.storage import Mapping
from irguard.ir import types
from irguard.kernel.arrays import Array
from irguard.kernel.graph import Block, Loop, Step
from irguard.kernel.operations import Load, MemoryOperation, Operation
from irguard.model import Finding, Kind, LaunchError

_FIRST_EXAMINED_ROUND = 4
_SPACING = 4
_COMPARED_IF_COUNTED = 1 / 64
"""A snapshot is kept for as many rounds as came before it, or this share of them. A counter seldom comes round."""
_MOST_COMPARED_BYTES = 1 << 22


@dataclass(slots=True)
class _Examination:
    exits: LoopExits
    first_round: int
    snapshot: Snapshot
    record: CounterRecord | None


@dataclass(slots=True)
class _Rounds:
    loop: Loop
    count: int = 0
    """Since a lane last entered the loop."""
    entered_at: int = 0
    """In the batch's steps."""
    next_examined: int = _FIRST_EXAMINED_ROUND
    misses_its_bounds: bool = False
    """A lane's counters will never end the loop, though something else may."""


def watch_loops(dispatches: Sequence[Dispatch], batch: Batch) -> None:
    """`dispatches` are all those of the run."""
    if batch.kernel.loops:
        batch.loops = LoopWatch(batch, dispatches)


class LoopWatch:
    """`Loops` in execution/batch.py says what each method does."""

    def __init__(self, batch: Batch, dispatches: Sequence[Dispatch]) -> None:
        self._batch, self._kernel, launch = batch, batch.kernel, batch.context.launch
        self._own = next(each for each in dispatches if each.identifies(batch))
        self._concurrent = [each for each in dispatches if each.launch.stream != launch.stream]
        self._rounds = {loop.header: _Rounds(loop) for loop in batch.kernel.loops}
        self._examinations: dict[Block, _Examination] = {}
        self._bounds: dict[Block, CounterRecord] = {}

    def enter(self, header: Block) -> None:
        rounds = self._rounds[header]
        rounds.count, rounds.entered_at = 0, self._batch.steps
        if any([self._examinations.pop(header, None), self._bounds.pop(header, None)]):
            self._attach_records()

    def begin_round(self, lanes: LaneGroup) -> None:
        rounds = self._rounds[lanes.block]
        rounds.count += 1
        if lanes.block in self._bounds:
            self._follow_bounds(rounds, lanes)
        if lanes.block in self._examinations:
            self._go_on(rounds, lanes, self._examinations[lanes.block])
        elif rounds.count >= rounds.next_examined:
            rounds.next_examined *= _SPACING
            self._start(rounds, lanes)
            self._start_on_bounds(rounds, lanes)

    def open_ended(self, block: Block) -> Finding | None:
        for rounds in self._rounds.values():
            is_most_of_the_work = block in rounds.loop.blocks and rounds.entered_at <= self._batch.steps / 2
            exits = exits_of(self._kernel, rounds.loop)
            if is_most_of_the_work and (rounds.misses_its_bounds or not exits.bounds):
                message = f"`{self._kernel.name}` was stopped in a loop that may never end"
                return exits.site.finding(Kind.UNVALIDATED, f"{message}\nit was in round {rounds.count:,}")
        return None

    def _start(self, rounds: _Rounds, lanes: LaneGroup) -> None:
        batch, loop = self._batch, rounds.loop
        exits, tensors = self._with_memory(loop)
        # In a sampled run, memory lacks what the workgroups that were left out would have written.
        if not exits.is_understood or (self._own.is_sampled and exits.depends_on_memory):
            return
        if tensors and (not self._is_alone() or sum(each.region.size for each in tensors) > _MOST_COMPARED_BYTES):
            return
        reads_lds = any(read.is_in_lds for read in exits.reads)
        if any(map(_is_flat, exits.reads)) or (reads_lds and self._kernel.has_copies):
            return
        record = None
        if not (tensors or reads_lds) and exits.counters and exits.counters.tests:
            record = CounterRecord(exits.counters, batch.context, _first_and_last(lanes.mask, batch.context.shape))
            record.begin_round(lanes.mask, lanes.registers)
        snapshot = Snapshot(batch, loop, exits, lanes, tensors)
        self._examinations[loop.header] = _Examination(exits, rounds.count, snapshot, record)
        self._attach_records()

    def _go_on(self, rounds: _Rounds, lanes: LaneGroup, examination: _Examination) -> None:
        exits, record, period = examination.exits, examination.record, rounds.count - examination.first_round
        if (repeating := examination.snapshot.repeating(lanes)).any():
            how = "are the same in every round" if period == 1 else f"repeat after {period:,} rounds"
            reason = f"the values that decide whether it ends {how}" if exits.branches else "the loop has no way out"
            self._fail(exits, self._batch.context.first(repeating), reason)
        if record:
            record.begin_round(lanes.mask, lanes.registers)
            if not record.is_complete:
                return
            for lane, reason in record.stuck_lanes(rounds.count):
                self._fail(exits, lane, reason)
            examination.record = None
            self._attach_records()
        if period >= examination.first_round * (_COMPARED_IF_COUNTED if exits.bounds else 1):
            del self._examinations[lanes.block]

    def _start_on_bounds(self, rounds: _Rounds, lanes: LaneGroup) -> None:
        """Where the counters are all that decides, the examination itself judges them."""
        exits, context = exits_of(self._kernel, rounds.loop), self._batch.context
        examination = self._examinations.get(lanes.block)
        is_judged = examination and examination.record and exits.counters and not exits.counters.others
        if exits.bounds and not is_judged:
            self._bounds[lanes.block] = CounterRecord(exits.bounds, context, _first_and_last(lanes.mask, context.shape))
            self._follow_bounds(rounds, lanes)
            self._attach_records()

    def _follow_bounds(self, rounds: _Rounds, lanes: LaneGroup) -> None:
        record = self._bounds[lanes.block]
        record.begin_round(lanes.mask, lanes.registers)
        if record.is_complete:
            rounds.misses_its_bounds |= any(record.stuck_lanes(rounds.count))
            del self._bounds[lanes.block]
            self._attach_records()

    def _attach_records(self) -> None:
        records = [*(each.record for each in self._examinations.values() if each.record), *self._bounds.values()]
        self._batch.steps_of = partial(_noting_steps, records) if records else None

    def _with_memory(self, loop: Loop) -> tuple[LoopExits, list[Mapping]]:
        """What decides the exits, also by way of memory, and the tensors that it reads and a launch may change."""
        writes: frozenset[Operation] = frozenset()
        while (exits := exits_of(self._kernel, loop, writes)).reads:
            read, reads_lds = self._tensors(exits.reads), any(each.is_in_lds for each in exits.reads)
            seen = {
                op
                for op in loop.operations
                if isinstance(op, MemoryOperation) and not isinstance(op, Load)
                if (reads_lds and (op.is_in_lds or _is_flat(op))) or _overlapping(read, self._tensors([op]))
            }
            if seen <= writes:
                running = [(each.kernel, each.launch) for each in (self._own, *self._concurrent)]
                writable = pointees.accessible(running, self._own.memory, pointees.writes)
                return exits, _overlapping(read, writable)
            writes |= seen
        return exits, []

    def _tensors(self, operations: Iterable[MemoryOperation]) -> MappingSet:
        return pointees.accessible([(self._kernel, self._own.launch)], self._own.memory, lambda kernel: operations)

    def _is_alone(self) -> bool:
        return self._own.has_only(self._batch) and all(each.is_finished for each in self._concurrent)

    def _fail(self, exits: LoopExits, lane: Lane, reason: str) -> NoReturn:
        kind, what = Kind.ENDLESS_LOOP, "is stuck in a loop"
        if not self._kernel.polled.isdisjoint(exits.reads):
            kind, what = Kind.DEADLOCK, "spins, and nothing will end the wait"
        message = f"`{self._kernel.name}` {what}\n{self._batch.context.describe(*lane)}: {reason}"
        raise LaunchError(exits.site.finding(kind, message))


def _noting_steps(records: Sequence[CounterRecord], block: Block) -> Sequence[Step]:
    steps = block.steps
    for record in records:
        steps = list(map(record.noting, steps))
    return steps


def _is_flat(access: MemoryOperation) -> bool:
    """Such a pointer may lead to a tensor or to LDS."""
    return access.inputs[0].type == types.Pointer(types.FLAT)


def _overlapping(tensors: MappingSet, others: MappingSet) -> list[Mapping]:
    if others.is_everything:
        return list(tensors)
    spans = {(other.region.start, other.region.end) for other in others}
    return [it for it in set(tensors) if any(start < it.region.end and it.region.start < end for start, end in spans)]


def _first_and_last(mask: Array, shape: tuple[int, int, int]) -> list[Lane]:
    lanes = np.broadcast_to(mask[..., 0], shape).ravel()
    places = sorted({int(lanes.argmax()), len(lanes) - 1 - int(lanes[::-1].argmax())})
    return [(place // (shape[1] * shape[2]), place // shape[2] % shape[1], place % shape[2]) for place in places]

"""A kernel made ready to run: decoded once, pruned, and given registers."""

import gc
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from operator import itemgetter
from typing import TypeVar

import numpy as np

from irguard import ir
from irguard.kernel import graph
from irguard.kernel import operations as ops
from irguard.kernel.arrays import NOTHING, Array, binary
from irguard.kernel.decoder import Decoder, split_at_barriers
from irguard.kernel.graph import Block
from irguard.kernel.operations import Compute, Operation, Value
from irguard.kernel.passes import rewrite
from irguard.model import Target, Unsupported

Some = TypeVar("Some", bound=Operation)

DISCARD = 0
"""The slot for results that do not exist."""


@lru_cache(maxsize=8)
def load_module(text: str) -> ir.Module:
    return ir.Module(text)


@lru_cache(maxsize=16)
def load_kernel(text: str, name: str, target: Target, shortcuts: bool = True) -> "Kernel":
    # Decoding makes many objects and no garbage, and the collector would take more than half of its time.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        return Kernel(load_module(text), name, target, shortcuts)
    except ir.ParseError as error:
        raise Unsupported("LLVM IR syntax", reason=str(error)) from error
    finally:
        if was_collecting:
            gc.enable()


class Kernel:
    def __init__(self, module: ir.Module, name: str, target: Target, shortcuts: bool) -> None:
        self.module = module
        self.name = name
        entry = Decoder(module, target).kernel(name)
        blocks = list(split_at_barriers(graph.reverse_postorder(entry, lambda block: block.successors)))
        rewrite(blocks, shortcuts)
        loops = graph.find_loops(blocks)
        self.blocks = graph.rank(blocks, loops)
        self.used = _prune(self.blocks)
        """The values that something reads."""
        self.in_loops = frozenset(op for body in loops.values() for block in body for op in block.operations)
        self.polled: set[Operation] = set()
        """The reads on which some loop spins."""
        for header, body in loops.items():
            self._find_polling(header, body)
        self.registers = _Allocator(self.blocks).registers

    def operations(self, kind: type[Some]) -> Iterator[Some]:
        return (operation for block in self.blocks for operation in block.operations if isinstance(operation, kind))

    @cached_property
    def variables(self) -> list[ir.Variable]:
        """The global variables that it uses, in the module's order."""
        used = {operation.variable.name for operation in self.operations(ops.AddressOf)}
        return [variable for name, variable in self.module.variables.items() if name in used]

    @cached_property
    def edges(self) -> list[graph.Edge]:
        return [edge for block in self.blocks for edge in block.edges]

    @cached_property
    def has_copies(self) -> bool:
        return any(self.operations(ops.Copy))

    def _find_polling(self, header: Block, body: set[Block]) -> None:
        inside = {operation for block in body for operation in block.operations}
        shared = {operation for operation in inside if _is_shared_read(operation) and operation.result in self.used}
        back = [edge for block in body for edge in block.edges if edge.target is header]
        conditions = [value for block in body for value in block.branch.inputs]
        deciding = set(graph.sources(conditions, _data_inputs)) if shared else set()
        # One lane often polls for the workgroup, and tells the others through LDS.
        relayed = any(isinstance(op, ops.Load) and op.is_in_lds for op in deciding)
        if relayed or shared & deciding or not any(edge.moves for edge in back):
            self.polled |= set(filter(_is_shared_read, deciding))
            header.is_unbounded = not _keeps_state(back, conditions, inside)
            for edge in back:
                edge.polls = True


def _keeps_state(back: Sequence[graph.Edge], conditions: Sequence[Value], inside: set[Operation]) -> bool:
    """Whether a loop's branches can depend on how often it has gone round."""

    def needs(values: Sequence[Value]) -> set[Operation]:
        return set(graph.sources(values, lambda operation: operation.inputs))

    deciding = needs(conditions)
    counts = any(phi.definition in deciding & needs([source]) for edge in back for phi, source in edge.moves)
    return counts or any(isinstance(operation, ops.Store) for operation in inside)


def _is_shared_read(operation: Operation) -> bool:
    return isinstance(operation, ops.Load | ops.Atomic) and operation.sync != ops.PLAIN


def _data_inputs(operation: Operation) -> Sequence[Value]:
    return () if isinstance(operation, ops.MemoryOperation) else operation.inputs


def _is_removable(operation: Operation) -> bool:
    return isinstance(operation, Compute | ops.Parameter | ops.AddressOf)


def _prune(blocks: Sequence[Block]) -> set[Value]:
    """Delete what no effect depends on, and give the values that are read."""
    effects = [op for block in blocks for op in (*block.operations, block.branch) if not _is_removable(op)]
    used = {value for operation in effects for value in operation.inputs}
    for operation in graph.sources(list(used), lambda operation: operation.inputs):
        used.update(operation.inputs)
    for block in blocks:
        block.operations = [op for op in block.operations if op.result in used or not _is_removable(op)]
        for edge in block.edges:
            edge.moves = [(phi, source) for phi, source in edge.moves if phi in used]
    return used


class _Allocator:
    """Gives each value a slot. One that dies in the block that made it hands its slot on, which frees its array."""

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
            if isinstance(function, np.ufunc) and function.nin == 2:
                function = binary(function)
            block.steps.append((operation, function, _fetcher(slots), slots, self._slot(result) if result else DISCARD))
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
    """What must be at hand to take an edge."""
    phis = {phi for phi, _ in edge.moves}
    return (live[edge.target] - phis) | {source for _, source in edge.moves if source.constant is None}


def _live_values(blocks: Sequence[Block]) -> dict[Block, set[Value]]:
    """The values that matter on entry to each block, its phis among them."""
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

"""A decoded kernel's control-flow graph: its blocks, their order, its loops, and what a value depends on."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import and_
from typing import TypeVar

from irguard.ir import types
from irguard.kernel.arrays import Array
from irguard.kernel.operations import Branch, Compute, Depart, MemoryOperation, Operation, Phi, Value

Node = TypeVar("Node", bound=Hashable)
Fetch = Callable[[list[Array]], Sequence[Array]]
Step = tuple[Operation, Callable[..., Array] | None, Fetch, Sequence[int], int]
"""An operation, its function if it is pure, what reads its inputs from the registers, their slots, and its result's."""


@dataclass(eq=False)
class Edge:
    target: "Block"
    moves: list[tuple[Value, Value]] = field(default_factory=list)
    """Each phi of the target, and what it becomes."""
    dead: tuple[int, ...] = ()
    """Slots that nothing reads any more."""
    polls: bool = False
    """Whether it repeats a loop that may be waiting for another wave."""
    enters_loop: bool = False
    """Whether it leads to a loop's header from outside that loop."""

    def move(self, phi: Value, source: Value) -> None:
        if phi.definition:
            phi.definition.inputs += (source,)
            self.moves.append((phi, source))
        for member, part in zip(phi.members or (), source.members or (), strict=True):
            self.move(member, part)


@dataclass(eq=False)
class Block:
    operations: list[Operation] = field(default_factory=list)
    branch: Branch = field(init=False)
    edges: list[Edge] = field(default_factory=list)
    barrier: Depart | None = None
    """The barrier at which a wave waits before it enters."""
    heads_loop: bool = False
    is_unbounded: bool = False
    """Whether it heads a polling loop that nothing but a write by another wave can end."""
    rank: int = 0
    """Lanes at the lowest rank run first, which makes them reconverge."""
    live: tuple[int, ...] = ()
    """The slots that are live on entry."""
    steps: list[Step] = field(default_factory=list)

    @property
    def successors(self) -> list["Block"]:
        return [edge.target for edge in self.edges]


@dataclass(eq=False)
class Loop:
    header: Block
    blocks: set[Block]
    """The header is among them, and so are the blocks of inner loops."""

    @property
    def operations(self) -> list[Operation]:
        return operations(self.blocks)

    @property
    def edges(self) -> list[Edge]:
        """Those that stay in the loop."""
        return [edge for block in self.blocks for edge in block.edges if edge.target in self.blocks]

    @property
    def back_edges(self) -> list[tuple[Block, Edge]]:
        """Each edge that starts another round, and the block that it leaves."""
        return [(block, edge) for block in self.blocks for edge in block.edges if edge.target is self.header]


def operations(blocks: Iterable[Block]) -> list[Operation]:
    return [operation for block in blocks for operation in block.operations]


def replace(blocks: Sequence[Block], replacements: dict[Operation, Operation]) -> None:
    for operation in replacements.values():
        if operation.result:
            operation.result.definition = operation
    for block in blocks:
        block.operations = [replacements.get(operation, operation) for operation in block.operations]


def reverse_postorder(entry: Node, successors: Callable[[Node], Sequence[Node]]) -> list[Node]:
    order, seen = [], {entry}
    stack = [(entry, reversed(successors(entry)))]
    while stack:
        for node in stack[-1][1]:
            if node not in seen:
                seen.add(node)
                stack.append((node, reversed(successors(node))))
                break
        else:
            order.append(stack.pop()[0])
    return order[::-1]


def find_loops(blocks: Sequence[Block]) -> list[Loop]:
    """Outer loops first. `blocks` are in reverse postorder."""
    place = {block: index for index, block in enumerate(blocks)}
    predecessors: dict[Block, list[Block]] = {block: [] for block in blocks}
    for block in blocks:
        for successor in block.successors:
            predecessors[successor].append(block)

    def loop_at(header: Block) -> Loop:
        def earlier(block: Block) -> list[Block]:
            return [each for each in predecessors[block] if place[each] >= place[header]]

        return Loop(header, set(reverse_postorder(header, earlier)))

    return [loop_at(block) for block in blocks if any(place[each] >= place[block] for each in predecessors[block])]


def mark_headers(blocks: Sequence[Block], loops: Sequence[Loop]) -> None:
    by_header = {loop.header: loop for loop in loops}
    for block in blocks:
        block.heads_loop = block in by_header
        for edge in block.edges:
            edge.enters_loop = edge.target in by_header and block not in by_header[edge.target].blocks


def rank(blocks: Sequence[Block], loops: Sequence[Loop]) -> list[Block]:
    """Order the blocks so that each follows all that lead to it, and a loop's exits follow its whole body."""
    place = {block: index for index, block in enumerate(blocks)}
    nest: dict[Block, list[int]] = {block: [] for block in blocks}
    for loop in loops:
        for block in loop.blocks:
            nest[block].append(place[loop.header])
    ordered = sorted(blocks, key=lambda block: (*nest[block], place[block]))
    for index, block in enumerate(ordered):
        block.rank = index
    return ordered


def immediate_post_dominators(successors: Mapping[Node, Sequence[Node]]) -> dict[Node, Node | None]:
    """For each node, the first that all paths from it lead to; None where they meet only by ending."""
    bit = {node: 1 << index for index, node in enumerate(successors)}
    after, before = dict.fromkeys(successors, sum(bit.values())), None
    while after != before:
        before = dict(after)
        for node in reversed(bit):
            after[node] = bit[node] | reduce(and_, [after[each] for each in successors[node]] or [0])
    by_post_dominators = {nodes: node for node, nodes in after.items()}
    return {node: by_post_dominators.get(after[node] & ~bit[node]) for node in successors}


def blocks_before(
    join: Block | None, starts: Sequence[Block], successors: Callable[[Block], Sequence[Block]]
) -> set[Block]:
    """Those that can be reached from `starts` without passing `join`."""

    def onward(block: Block) -> list[Block]:
        return [each for each in successors(block) if each is not join]

    return {block for start in starts if start is not join for block in reverse_postorder(start, onward)}


def pointer_origins(pointer: Value) -> list[Value]:
    """The pointers that it is computed or chosen from, where they first appear in its address space."""
    queue, origins = [pointer], []
    seen = {pointer}
    for value in queue:
        operation = value.definition
        is_derived = isinstance(operation, Phi) or (isinstance(operation, Compute) and operation.meaning != "read")
        earlier = [it for it in operation.inputs if _is_wide_pointer(it)] if operation and is_derived else []
        if not earlier:
            origins.append(value)
        queue += [it for it in dict.fromkeys(earlier) if it not in seen]
        seen.update(earlier)
    return origins


def _is_wide_pointer(value: Value) -> bool:
    element = value.type.element if isinstance(value.type, types.Vector) else value.type
    return isinstance(element, types.Pointer) and element.bits == 64


def within_registers(operation: Operation) -> Sequence[Value]:
    """For `sources`: do not follow a loaded value back to its address."""
    return () if isinstance(operation, MemoryOperation) else operation.inputs


def sources(
    values: Iterable[Value], through: Callable[[Operation], Iterable[Value]] = lambda operation: operation.inputs
) -> Iterator[Operation]:
    """The operations that the values depend on, nearest first; `through` says which inputs of each to follow."""
    queue, seen = list(values), set()
    for value in queue:
        operation = value.definition
        if operation is not None and operation not in seen:
            seen.add(operation)
            yield operation
            queue += through(operation)

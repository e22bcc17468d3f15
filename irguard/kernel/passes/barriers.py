"""Starts a new block after each barrier, so that waves only ever wait between blocks."""

from collections.abc import Iterator

from irguard.kernel.graph import Block, Edge
from irguard.kernel.operations import Branch, Depart


def split(blocks: list[Block]) -> Iterator[Block]:
    for block in blocks:
        operations, branch, edges = block.operations, block.branch, block.edges
        block.operations = []
        for operation in operations:
            if isinstance(operation, Depart):
                block.branch, block.edges = Branch(operation.site, ()), [Edge(Block(barrier=operation))]
                yield block
                block = block.edges[0].target
            else:
                block.operations.append(operation)
        block.branch, block.edges = branch, edges
        yield block

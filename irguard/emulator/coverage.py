"""Notes which ways through each kernel are taken, for coverage."""

import contextlib
from collections.abc import Iterator

from irguard.kernel.decoded import Kernel
from irguard.kernel.graph import Edge
from irguard.model.coverage import Coverage


class Paths:
    def __init__(self) -> None:
        self.taken: dict[Kernel, set[Edge]] = {}

    def drain(self) -> Coverage:
        """Of the kernels that have run since the last call."""
        taken, self.taken = self.taken, {}
        return Coverage.of(_coverage(kernel, edges) for kernel, edges in taken.items())


active: Paths | None = None


def taken_in(kernel: Kernel) -> set[Edge]:
    """For a batch to add to."""
    return active.taken.setdefault(kernel, set()) if active else set()


@contextlib.contextmanager
def tracing(paths: Paths) -> Iterator[None]:
    """Every emulated launch in this process counts meanwhile."""
    global active
    outer, active = active, paths
    try:
        yield
    finally:
        active = outer


def _coverage(kernel: Kernel, taken: set[Edge]) -> Coverage:
    coverage, entered = Coverage(), {kernel.blocks[0], *(edge.target for edge in taken)}
    for block in kernel.blocks:
        is_choice = len(block.edges) > 1
        for operation in (*block.operations, *[block.branch] * is_choice):
            for frame in operation.site.stack:
                coverage.lines[frame] = block in entered or coverage.lines.get(frame, False)
        for frame in block.branch.site.stack[:1] if is_choice else ():
            for way, edge in enumerate(block.edges):
                coverage.branches[frame, way] = edge in taken or coverage.branches.get((frame, way), False)
    return coverage

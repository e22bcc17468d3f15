"""Records which edges of each kernel are taken, and turns them into line and branch coverage."""

from irguard.emulator.execution.batch import Batch
from irguard.kernel.decoded import Kernel
from irguard.kernel.graph import Edge
from irguard.model.coverage import Coverage


class Paths:
    def __init__(self) -> None:
        self.taken: dict[Kernel, set[Edge]] = {}

    def watch(self, batch: Batch) -> None:
        batch.taken = self.taken.setdefault(batch.kernel, set())

    def drain(self) -> Coverage:
        """Of the kernels that have run since the last call."""
        taken, self.taken = self.taken, {}
        return Coverage.of(_coverage(kernel, edges) for kernel, edges in taken.items())


def _coverage(kernel: Kernel, taken: set[Edge]) -> Coverage:
    coverage, entered = Coverage(), {kernel.blocks[0], *(edge.target for edge in taken)}
    for block in kernel.blocks:
        is_choice = len(block.edges) > 1 and not block.branch.site.is_in_library
        for operation in (*block.operations, block.branch) if is_choice else block.operations:
            for frame in operation.site.stack:
                coverage.lines[frame] = block in entered or coverage.lines.get(frame, False)
        if is_choice and block.branch.site.stack:
            frame = block.branch.site.stack[0]
            for way, edge in enumerate(block.edges):
                coverage.branches[frame, way] = edge in taken or coverage.branches.get((frame, way), False)
    return coverage

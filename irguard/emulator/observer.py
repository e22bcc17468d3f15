"""The hooks through which sanitizers watch a batch of workgroups."""

from collections.abc import Container, Sequence

from irguard.emulator.access import Access
from irguard.emulator.addressing import Request
from irguard.emulator.arrays import Array
from irguard.emulator.graph import Block
from irguard.emulator.operations import Branch, Compute, Counter, Operation, Sync

Shadows = dict[int, Array]
"""By register slot: an array that says something of each element of the value, and is left out if all zero."""


class Observer:
    """Each hook is called with the batch's `Context` at the operation. `waves` is a mask with no lane axis."""

    def request(self, request: Request) -> None:
        """A memory operation is about to happen."""

    def fence(self, sync: Sync, waves: Array) -> None: ...

    def wait(self, counter: Counter, allowed: int, waves: Array) -> None: ...

    def landed(self, access: Access) -> None:
        """A copy has been written to LDS."""

    def arrive(self, waves: Array) -> None:
        """At a barrier."""

    def depart(self, waves: Array) -> None:
        """From a barrier."""

    def signal_cluster(self, waves: Array) -> None:
        """These waves signal the barrier of their cluster, each for its workgroup."""

    def leave_cluster_barrier(self, waves: Array) -> None: ...

    def branch(self, branch: Branch) -> None:
        """A conditional one."""

    def retire(self, waves: Array) -> None: ...


class Tracker(Observer):
    """An observer with a shadow for some values, which follows them through phis and divergence."""

    shadows: Shadows
    """Those of the lanes that are running."""
    watched: frozenset[Operation] = frozenset()
    """Where `computed` is called even though no input has a shadow."""
    awaited: Container[Block] = frozenset()
    """Where `enter` is called."""

    def enter(self, block: Block) -> None:
        """The block's phis have their values and shadows, and nothing else of it has run."""

    def computed(self, operation: Compute, args: Sequence[Array], result: Array) -> Array | None:
        """The result's shadow."""
        raise NotImplementedError

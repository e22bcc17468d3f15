"""The hooks through which sanitizers watch a batch of workgroups."""

from collections.abc import Callable, Container, Sequence

from irguard.emulator.memory.access import Access
from irguard.emulator.memory.addressing import Request
from irguard.kernel.arrays import Array
from irguard.kernel.graph import Block
from irguard.kernel.operations import Branch, Compute, Counter, MemoryOperation, Operation, Sync

Shadows = dict[int, Array]
"""By register slot: what a tracker knows of each element of the value, such as its taint. Left out if all zero."""


class Observer:
    """Each hook is called with the batch's `Context` at the operation. `waves` is a mask with no lane axis."""

    def issue(self, operation: MemoryOperation) -> None:
        """A memory operation is about to happen."""

    def request(self, request: Request) -> None:
        """After `issue`, with the bytes that it will touch. A load that every observer ignores may skip this."""

    def ignores(self, load: Access) -> bool:
        """Whether `request` would do nothing, for the rest of the batch, for this plain load of global memory.

        It may then read anywhere in the same tensor, at a multiple of its size, with no shadow on its address.
        """
        return type(self).request is Observer.request

    def fence(self, sync: Sync, waves: Array) -> None: ...

    def wait(self, counter: Counter, allowed: int, waves: Array) -> None: ...

    def landed(self, access: Access) -> None:
        """A copy has been written to LDS."""

    def arrive(self, waves: Array) -> None:
        """These waves arrive at their workgroup's barrier."""

    def depart(self, waves: Array) -> None:
        """These waves pass their workgroup's barrier."""

    def signal_cluster(self, waves: Array) -> None:
        """These waves signal the barrier of their cluster, each for its workgroup."""

    def leave_cluster_barrier(self, waves: Array) -> None: ...

    def signal_named_barrier(self, group: int, wave: int, phase: tuple[int, int]) -> None:
        """`phase` is the barrier's number, and a number for this use of it."""

    def pass_named_barrier(self, group: int, wave: int, phase: tuple[int, int]) -> None: ...

    def branch(self, branch: Branch) -> None:
        """A conditional branch is about to be taken. Not called while no value has a shadow."""

    def retire(self, waves: Array) -> None: ...


def listening(observers: Sequence[Observer], hook: str) -> list[Callable[..., None]]:
    """That method of each observer that overrides it."""
    return [getattr(each, hook) for each in observers if getattr(type(each), hook) is not getattr(Observer, hook)]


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

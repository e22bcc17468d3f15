"""NVIDIA's rules, after "Memory Consistency Model" in the PTX ISA, and LLVM's NVPTXUsage.rst."""

from irguard.kernel.builder import Builder
from irguard.kernel.operations import COHERENT, PLAIN, Counter, Ordering, Sync, Value
from irguard.kernel.vendors.protocol import LaunchLimits, MemoryModel, Vendor, ordering_of
from irguard.model import Target

_MODEL = MemoryModel(
    Counter.STORE,
    barrier_completes_global_stores=True,
    barrier_completes_lds_stores=True,
    has_lockstep=False,
    flags_need_fences=True,
    faults_past_lds=True,
    device_scope="`gpu`",
)
_WITHIN_WORKGROUP = ("cta", "cluster", "block", "singlethread")
"""Scopes, in the words of PTX and of LLVM. No cluster of several workgroups is emulated."""


class _Nvidia(Vendor):
    def memory_model(self, target: Target) -> MemoryModel:
        return _MODEL

    def launch_limits(self, target: Target) -> LaunchLimits:
        return LaunchLimits("CUDA", False, largest_cluster=16 if target.capability >= (9, 0) else 1)

    def before_access(self, b: Builder) -> Sync:
        if ordering_of(b) is Ordering.NONE:
            return COHERENT if "volatile" in b.instruction.flags else PLAIN
        return release(b, at_scope(ordering_of(b), b.instruction.scope))

    def after_access(self, b: Builder, pointer: Value) -> None:
        acquire(b, at_scope(ordering_of(b), b.instruction.scope))

    def fence(self, b: Builder) -> None:
        acquire(b, release(b, at_scope(ordering_of(b), b.instruction.scope)))


NVIDIA = _Nvidia()


def at_scope(ordering: Ordering, scope: str) -> Sync:
    return Sync(ordering, device_wide=scope not in _WITHIN_WORKGROUP)


def release(b: Builder, sync: Sync) -> Sync:
    """Emit the half of an ordering that comes before its access. It is complete at once, with no wait of the user's."""
    if sync.ordering.releases:
        b.fence(Sync(Ordering.RELEASE, sync.device_wide))
        b.wait(Counter.STORE, 0)
    return sync


def acquire(b: Builder, sync: Sync) -> None:
    if sync.ordering.acquires:
        b.fence(Sync(Ordering.ACQUIRE, sync.device_wide))

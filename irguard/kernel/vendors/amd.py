"""AMD's rules, after LLVM's AMDGPUUsage.rst and SIMemoryLegalizer.cpp, and HIP's `hipDeviceProp_t`.

tests/sanitizers/test_machine_code.py holds these rules to the code that each flavor emits.
"""

from irguard.ir import types
from irguard.kernel.builder import Builder
from irguard.kernel.operations import COHERENT, PLAIN, Counter, Ordering, Sync, Value
from irguard.kernel.vendors.protocol import LaunchLimits, MemoryModel, Vendor, ordering_of
from irguard.model import Target, targets

_WITHIN_WAVE = ("singlethread", "wavefront")
_WITHIN_WORKGROUP = (*_WITHIN_WAVE, "workgroup")


class _Amd(Vendor):
    def memory_model(self, target: Target) -> MemoryModel:
        is_cdna = target.wave_size == 64
        return MemoryModel(
            Counter.VM if is_cdna else Counter.STORE,
            barrier_completes_global_stores=is_cdna,  # its waves share one queue to one cache
            barrier_completes_lds_stores=False,
            has_lockstep=True,
            flags_need_fences=False,
            faults_past_lds=False,
            device_scope="agent",
        )

    def launch_limits(self, target: Target) -> LaunchLimits:
        return LaunchLimits("HIP", True, largest_cluster=16 if target.arch in targets.GFX1250 else 1)

    def before_access(self, b: Builder) -> Sync:
        ordering = ordering_of(b)
        if ordering is Ordering.NONE:
            return COHERENT if "volatile" in b.instruction.flags else PLAIN
        if ordering.releases:
            _release_and_wait(b)
        return sync_at_scope(b, ordering)

    def after_access(self, b: Builder, pointer: Value) -> None:
        _acquire(b)
        is_volatile = ordering_of(b) is Ordering.NONE and "volatile" in b.instruction.flags
        if is_volatile and pointer.type != types.Pointer(types.LDS):
            b.wait(Counter.VM if b.name == "load" else _store_counter(b), 0)

    def fence(self, b: Builder) -> None:
        _release_and_wait(b)
        _acquire(b)


AMD = _Amd()


def sync_at_scope(b: Builder, ordering: Ordering = Ordering.NONE) -> Sync:
    """What an access promises that has the cache policy of its scope."""
    is_device_wide = _is_device_wide(b) or _compiles_as_agent_scope(b)
    return Sync(ordering, device_wide=is_device_wide, ends_at_cluster=_ends_at_cluster(b))


def _is_device_wide(b: Builder) -> bool:
    return not b.instruction.scope.startswith(_WITHIN_WORKGROUP)


def _ends_at_cluster(b: Builder) -> bool:
    """Where there are no clusters, that scope is compiled as the agent's."""
    return b.instruction.scope.startswith("cluster") and b.target.arch in targets.GFX1250


def _compiles_as_agent_scope(b: Builder) -> bool:
    """Older architectures have fewer cache policies than there are scopes."""
    if b.name == "load":
        return b.target.arch in targets.RDNA3 and not b.instruction.scope.startswith(_WITHIN_WAVE)
    return b.target.arch in (targets.CDNA2 if b.name == "store" else targets.CDNA) + targets.RDNA3


def _store_counter(b: Builder) -> Counter:
    return Counter.VM if b.target.arch in targets.CDNA else Counter.STORE


def _covers(b: Builder, space: str) -> bool:
    """A fence may be annotated with the address spaces that it is for."""
    named = {'!"local"', '!"global"'}.intersection(b.site.attached("mmra", nested=True))
    return not b.instruction.scope.startswith(_WITHIN_WAVE) and (not named or f'!"{space}"' in named)


def _release_and_wait(b: Builder) -> None:
    """An acquiring fence has the waits too."""
    releases = ordering_of(b).releases
    if _covers(b, "global") and releases and _is_device_wide(b) and not _ends_at_cluster(b):
        b.fence(Sync(Ordering.RELEASE, device_wide=True))
    # The waves of a CDNA workgroup share one queue to one cache, so none need wait for the others' sake.
    if _covers(b, "global") and (_is_device_wide(b) or b.target.arch not in targets.CDNA):
        b.wait(_store_counter(b), 0)
    if _covers(b, "local") and releases:
        b.wait(Counter.KNOWN_COPIES, 0)
    if _covers(b, "local") and not b.instruction.scope.endswith("one-as"):
        b.wait(Counter.LDS, 0)


def _acquire(b: Builder) -> None:
    if ordering_of(b).acquires and _is_device_wide(b) and _covers(b, "global"):
        b.fence(Sync(Ordering.ACQUIRE, device_wide=True, ends_at_cluster=_ends_at_cluster(b)))

"""The rules that a vendor must give."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

from irguard.kernel.builder import Builder
from irguard.kernel.operations import Counter, Ordering, Sync, Value
from irguard.kernel.registry import Registry
from irguard.model import Target

_ORDERINGS = {
    "unordered": Ordering.RELAXED,
    "monotonic": Ordering.RELAXED,
    "acquire": Ordering.ACQUIRE,
    "release": Ordering.RELEASE,
    "acq_rel": Ordering.BOTH,
    "seq_cst": Ordering.BOTH,
}


@dataclass(frozen=True)
class MemoryModel:
    """What the hardware promises beyond the waits and fences into which instructions are decoded."""

    store_counter: Counter
    """What a wave waits on for its global stores."""
    barrier_completes_global_stores: bool
    barrier_completes_lds_stores: bool
    has_lockstep: bool
    """Whether an access by one lane comes before the later accesses of the other lanes of its wave."""
    flags_need_fences: bool
    """Whether a flag between workgroups orders nothing without a release and an acquire, not even coherent accesses."""
    faults_past_lds: bool
    device_scope: str
    """The name of the scope that covers one GPU, for messages."""


@dataclass(frozen=True)
class LaunchLimits:
    runtime: str
    """Its name, for messages."""
    counts_threads_in_32_bits: bool
    largest_cluster: int
    """1 if the architecture has no clusters."""


class Vendor(ABC):
    def __init__(self) -> None:
        self.instructions: Registry[Callable[[Builder], Value | None]] = Registry()
        """Handlers for its targets alone. They come before the common ones, and no outline uses them."""
        self.instruction = self.instructions.register

    @abstractmethod
    def memory_model(self, target: Target) -> MemoryModel: ...

    @abstractmethod
    def launch_limits(self, target: Target) -> LaunchLimits: ...

    @abstractmethod
    def before_access(self, b: Builder) -> Sync:
        """Emit what LLVM's ordering puts before a load, store or atomic, and give what the access itself promises."""

    @abstractmethod
    def after_access(self, b: Builder, pointer: Value) -> None: ...

    @abstractmethod
    def fence(self, b: Builder) -> None:
        """Emit LLVM's `fence`."""


def ordering_of(b: Builder) -> Ordering:
    """Of an LLVM instruction."""
    return next((_ORDERINGS[flag] for flag in b.instruction.flags if flag in _ORDERINGS), Ordering.NONE)

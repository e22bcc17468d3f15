"""The few operations that every instruction is decoded into. Passes and sanitizers see only these."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any

import numpy as np

from irguard.findings import OF_AN_ACCESS, Finding, Frame, Kind, LoadOrStore, Unsupported
from irguard.ir import Instruction, Location, Module, Variable, types
from irguard.ir.model import FROM_LIBRARY
from irguard.ir.types import Type
from irguard.kernel.arrays import Array, dtype_of


@dataclass(eq=False, slots=True)
class Value:
    """An SSA value, as the decoder sees it."""

    type: Type
    constant: Array | None = None
    members: tuple["Value", ...] | None = None
    """Structs and arrays exist only while decoding, as their members."""
    origins: tuple[tuple["Value", int], ...] | None = None
    """If it was picked or put together from other values: for each element, which value and which element of it."""
    definition: "Operation | None" = None
    slot: int = -1
    """Its place in the register file."""


@dataclass(frozen=True, slots=True)
class Site:
    """The instruction that an operation came from."""

    name: str
    module: Module
    debug: str | None
    instruction: Instruction | None = field(default=None, compare=False)
    access: LoadOrStore | None = None
    """Of a memory operation. One instruction can make both."""

    @property
    def flags(self) -> tuple[str, ...]:
        return self.instruction.flags if self.instruction else ()

    @property
    def is_in_library(self) -> bool:
        """Whether it was inlined from the vendor's device library, which is right for every argument."""
        return self.instruction is not None and FROM_LIBRARY in dict(self.instruction.attachments)

    def attached(self, name: str, *, nested: bool = False) -> list[str]:
        """The members of the instruction's metadata of that name. `nested` adds their members."""
        node = dict(self.instruction.attachments).get(name) if self.instruction else None
        members = self.module.members(node) if node else []
        return members + [inner for member in members if nested for inner in self.module.members(member)]

    @property
    def location(self) -> Location:
        return self.module.location(self.debug)

    @property
    def stack(self) -> tuple[Frame, ...]:
        return self.module.debug.stack(self.debug)

    def finding(self, kind: Kind, message: str, other: "Site | None" = None) -> Finding:
        file, line = self.location.file, self.location.line
        access = self.access if kind in OF_AN_ACCESS else None
        if kind is Kind.RACE and other is not None and other.access == "load":
            access = "load"
        other_stack = other.stack if other else ()
        return Finding(kind, message, file, line, stack=self.stack, other_stack=other_stack, access=access)

    def unsupported(self, reason: str) -> Unsupported:
        error = Unsupported(self.name, self.location.file, self.location.line, reason)
        error.finding = self.finding(Kind.UNSUPPORTED, error.finding.message)
        return error


class Spread(Enum):
    """How far taint in an operand spreads in the result."""

    ELEMENT = auto()
    """To the same element; to the whole lane if the operand has another number of elements."""
    LANE = auto()
    WAVE = auto()
    """From any active lane to every lane."""


@dataclass(frozen=True)
class Moves:
    """The function only moves the bits of these operands, or makes zeros, so it can be run on their taint."""

    operands: tuple[int, ...] = (0,)


Rule = Callable[[Sequence[Array], Sequence[Array]], Array]
"""From the operands and their tainted bits (unsigned, zero where clean) to the result's, or to a bool per element."""

Flow = Spread | Moves | Rule


class Ordering(Enum):
    NONE = auto()
    RELAXED = auto()
    ACQUIRE = auto()
    RELEASE = auto()
    BOTH = auto()

    @property
    def acquires(self) -> bool:
        return self in (Ordering.ACQUIRE, Ordering.BOTH)

    @property
    def releases(self) -> bool:
        return self in (Ordering.RELEASE, Ordering.BOTH)


@dataclass(frozen=True)
class Sync:
    """What an access or a fence promises to other waves."""

    ordering: Ordering = Ordering.NONE
    device_wide: bool = False
    """Whether it reaches other workgroups: agent scope or wider, `volatile`, or the `sc1` or `glc` cache policy."""
    ends_at_cluster: bool = False
    """It reaches only the workgroups of its own cluster."""


PLAIN = Sync()
COHERENT = Sync(device_wide=True)
RELAXED = Sync(Ordering.RELAXED, device_wide=True)


class Counter(Enum):
    """What a wave can wait on."""

    VM = auto()
    """`vmcnt` and `loadcnt`: vector memory instructions, in order."""
    STORE = auto()
    """`vscnt` and `storecnt`, on the targets that count stores separately."""
    LDS = auto()
    """`lgkmcnt` and `dscnt`: LDS instructions, in order."""
    KNOWN_COPIES = auto()
    """Not a hardware counter: the copies that the compiler tracks, and waits for at a release."""
    ASYNC = auto()
    """`asynccnt`."""
    TENSOR = auto()
    """`tensorcnt`: copies of whole tiles, in either direction."""
    MARK = auto()
    """Groups of copies, each closed by `asyncmark` or `cp.async.commit_group`."""
    BULK_LOAD = auto()
    """Not a counter: TMA's copies to LDS, each of which ends with a phase of a barrier."""
    BULK_STORE = auto()
    """Groups of TMA's copies from LDS."""
    MATRIX = auto()
    """Groups of `wgmma`."""


ASYNC_READERS = {Counter.BULK_STORE: 1, Counter.MATRIX: 4}
"""The counters of what reads LDS until it is waited for, with how many waves issue one such read together."""


@dataclass(frozen=True)
class BufferAddress:
    descriptor: Value
    """Four 32-bit words: `ptr addrspace(8)`, `<4 x i32>` or `i128`."""
    offset: Value
    """`voffset`, with any immediate added."""
    scalar_offset: Value


Address = Value | BufferAddress


@dataclass(eq=False, slots=True)
class Operation:
    site: Site
    inputs: tuple[Value, ...]
    result: Value | None = field(default=None, kw_only=True)
    is_predicated: bool = field(default=False, kw_only=True)
    """If so, it has one more input at the end, and only the lanes in which that is true take part."""


@dataclass(eq=False, slots=True)
class Compute(Operation):
    function: Callable[..., Array]
    flow: Flow
    contextual: bool
    """Whether `function` takes the `Context` first."""
    meaning: str
    """The integer or pointer arithmetic that it is, such as `mul`, for the passes that follow addresses."""
    stride: int = 1
    """If it is a `step`, which adds an index to a pointer: the bytes that one unit of the index adds."""


DIVISIONS = ("udiv", "sdiv", "urem", "srem")
"""The meanings that use the `Context` only to end the launch at a divisor of zero."""


@dataclass(eq=False, slots=True)
class Phi(Operation):
    """Its inputs are the values that the edges into its block give it."""


@dataclass(eq=False, slots=True)
class Parameter(Operation):
    index: int
    offset: int

    @property
    def field_name(self) -> str:
        """Empty unless it is part of a `byref` argument. The IR has no names for those parts."""
        return f"argument {self.index}, byte {self.offset}" if self.site.name == "load" else ""


@dataclass(eq=False, slots=True)
class AddressOf(Operation):
    variable: Variable


@dataclass(eq=False, slots=True)
class MemoryOperation(Operation):
    """Its inputs are a pointer or the three parts of a `BufferAddress`, and then any data."""

    buffered: bool
    type: Type
    align: int
    sync: Sync
    size: int = field(init=False)
    """Bytes for each lane."""
    dtype: np.dtype[Any] = field(init=False)
    is_in_lds: bool = field(init=False)
    """By its pointer's type. A flat pointer can lead there too."""

    def __post_init__(self) -> None:
        self.size, self.dtype = types.store_size(self.type), dtype_of(self.type)
        self.is_in_lds = self.inputs[0].type == types.Pointer(types.LDS)
        self.site = replace(self.site, access="load" if isinstance(self, Load) else "store")

    @property
    def address(self) -> tuple[Value, ...]:
        return self.inputs[: 3 if self.buffered else 1]

    @property
    def data(self) -> tuple[Value, ...]:
        return self.inputs[3 if self.buffered else 1 : -1 if self.is_predicated else None]

    @property
    def is_async_read(self) -> bool:
        return isinstance(self, Load) and self.counter in ASYNC_READERS


@dataclass(eq=False, slots=True)
class Load(MemoryOperation):
    counter: Counter | None
    """What it counts towards, if it reads global memory."""

    @property
    def reads_library_table(self) -> bool:
        """AMD's tables are in constant memory and NVIDIA's in global. A library reads a tensor only with an atomic."""
        return self.site.is_in_library and self.sync == PLAIN and not self.is_in_lds


@dataclass(eq=False, slots=True)
class Store(MemoryOperation):
    pass


@dataclass(eq=False, slots=True)
class Atomic(MemoryOperation):
    function: Callable[..., Array]
    """From the old value and the data to the new value."""


@dataclass(eq=False, slots=True)
class Copy(MemoryOperation):
    """The LDS half of a global-to-LDS copy: a store that lands when it is waited for."""

    counter: Counter
    tracked: bool
    """Whether the compiler waits for it: at a release, and before the LDS accesses that aliasing.py names."""


@dataclass(eq=False, slots=True)
class Wait(Operation):
    counter: Counter
    allowed: int


@dataclass(eq=False, slots=True)
class Mark(Operation):
    """Adds one to a counter."""

    counter: Counter = Counter.MARK


@dataclass(eq=False, slots=True)
class Fence(Operation):
    """Invalidates the caches, or starts a write-back that ends at the next wait for stores."""

    sync: Sync


@dataclass(eq=False, slots=True)
class Arrive(Operation):
    """The first half of a barrier. With an input, only the waves for which that is true arrive."""

    is_for_cluster: bool = False


@dataclass(eq=False, slots=True)
class Depart(Operation):
    """The second half of a barrier: blocks until every live wave of the workgroup has arrived."""

    is_for_cluster: bool = False
    is_named: bool = False
    """It blocks instead until the named barrier that the wave has joined completes."""
    is_for_phase: bool = False
    """It blocks instead until the phase that the wave's last `AwaitPhase` named is complete."""


@dataclass(eq=False, slots=True)
class PhaseOperation(Operation):
    """On a barrier that counts arrivals in phases. Its first input names that: an address in LDS, or `~number`."""


@dataclass(eq=False, slots=True)
class InitializeBarrier(PhaseOperation):
    """Its second input is how many arrivals complete a phase. With 0 the barrier is no longer one."""


@dataclass(eq=False, slots=True)
class Signal(PhaseOperation):
    """Its other inputs are each lane's arrivals, and the bytes that it adds to those that the phase expects."""

    copies: Counter | None = None
    """The wave's copies in flight on this counter end with the phase."""
    expected: int | None = None
    """For a numbered barrier, which has no other inputs and counts each wave once: how many complete a phase."""


@dataclass(eq=False, slots=True)
class AwaitPhase(PhaseOperation):
    """Names the phase whose parity is its second input, or without one the current phase."""


@dataclass(eq=False, slots=True)
class Converge(Operation):
    """The lanes of each wave meet, which orders their earlier loads before their later accesses."""

    orders_stores: bool


@dataclass(eq=False, slots=True)
class ProxyFence(Operation):
    """Lets asynchronous reads of LDS see the stores that are ordered before it."""


class BarrierAction(Enum):
    INIT = auto()
    JOIN = auto()
    SIGNAL = auto()
    LEAVE = auto()


@dataclass(eq=False, slots=True)
class UseBarrier(Operation):
    """Its inputs are the number of a named barrier, and how many waves that is to expect, or zero."""

    action: BarrierAction


@dataclass(eq=False, slots=True)
class Effect(Operation):
    """Calls `function` with the `Context` and the inputs."""

    function: Callable[..., Any]


@dataclass(eq=False, slots=True)
class Branch(Operation):
    """Ends a block. With no input it takes the block's only edge, or ends the lanes if there is none."""

    cases: tuple[int, ...] = ()
    """For a switch: the value that selects each edge after the first. An `i1` takes the first edge if true."""


def new_phi(site: Site, type: Type) -> Value:
    """`Edge.move` adds its inputs. A struct or an array gets a phi for each member."""
    if isinstance(type, types.Struct | types.Array):
        return Value(type, members=tuple(new_phi(site, member) for member in type.fields))
    value = Value(type)
    value.definition = Phi(site, (), result=value)
    return value


def verb(operation: MemoryOperation) -> str:
    if isinstance(operation, Load):
        return "load from"
    return "atomic on" if isinstance(operation, Atomic) else "copy to" if isinstance(operation, Copy) else "store to"

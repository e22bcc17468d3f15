"""Operands, instructions and functions."""

from dataclasses import dataclass, field

from irguard.ir import types
from irguard.ir.types import VOID, Type

FROM_LIBRARY = "irguard.library"
"""The metadata with which a front end marks an instruction that was inlined from the device library."""


class ParseError(ValueError):
    """Text that is not LLVM IR as this package knows it."""

    def __init__(self, message: str, location: "Location | None" = None) -> None:
        super().__init__(message)
        self.location = location or Location()


@dataclass(frozen=True, slots=True)
class Local:
    """`%name`."""

    type: Type
    name: str


@dataclass(frozen=True, slots=True)
class Symbol:
    """`@name`."""

    type: Type
    name: str


@dataclass(frozen=True, slots=True)
class Constant:
    """A scalar's bits as an unsigned integer, or the members of a vector or aggregate.

    `0` also stands for `zeroinitializer` and `null`, and `None` for `undef`, `poison` and metadata.
    """

    type: Type
    value: "int | tuple[Operand, ...] | None"


@dataclass(frozen=True, slots=True)
class Expression:
    """A constant expression, such as `ptrtoint (ptr @x to i32)`."""

    type: Type
    instruction: "Instruction"


Operand = Local | Symbol | Constant | Expression


@dataclass(frozen=True, slots=True)
class InlineAsm:
    text: str
    constraints: str


@dataclass(eq=False, slots=True)
class Instruction:
    opcode: str
    type: Type = VOID
    """Of the result."""
    operands: tuple[Operand, ...] = ()
    flags: tuple[str, ...] = ()
    """Bare words: `nsw`, `volatile`, a predicate, an atomic's operation and orderings."""
    result: str | None = None
    callee: str | None = None
    asm: InlineAsm | None = None
    labels: tuple[str, ...] = ()
    """A branch's targets (a switch's default first), or where each operand of a phi comes from."""
    indices: tuple[int, ...] = ()
    """Of `extractvalue` and `insertvalue`."""
    pointee: Type = VOID
    """What a `getelementptr` steps over."""
    align: int = 1
    scope: str = ""
    """The `syncscope`; empty for the system."""
    debug: str | None = None
    """The `!dbg` node, for `Module.location`."""
    attachments: tuple[tuple[str, str], ...] = ()
    """The names and nodes of its other metadata."""
    position: int = 0
    """Rises in the order in which its function is printed."""
    text: str = ""
    """As it is printed, without its metadata."""


@dataclass(frozen=True)
class Location:
    file: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.file else "an unknown line"


@dataclass(frozen=True)
class Variable:
    """A global variable."""

    name: str
    type: Type
    space: int
    align: int
    constant: bool
    initializer: Operand | None
    source_name: str
    """What the source calls it, if that is known, or else its name."""


@dataclass
class Function:
    name: str
    result: Type
    parameters: tuple[Local, ...]
    parameters_text: str
    """As they are printed, with their attributes."""
    by_reference: dict[int, Type] = field(default_factory=dict)
    """By position, the type of each `byref` parameter: the launch passes that, and the kernel gets its address."""
    blocks: dict[str, list[Instruction]] = field(default_factory=dict)
    """By label, the entry first."""


def initial_bytes(constant: Operand | None, type: Type) -> bytes:
    """What a global variable starts as."""
    data = bytearray(types.allocation_size(type))
    if constant is not None and not isinstance(constant, Constant):
        raise ValueError("its initializer is an address")
    if constant and isinstance(constant.value, int):
        return constant.value.to_bytes(len(data), "little")
    if constant and isinstance(constant.value, tuple):
        for index, member in enumerate(constant.value):
            part = initial_bytes(member, member.type)
            start = types.field_offsets(type)[index] if isinstance(type, types.Struct) else index * len(part)
            data[start : start + len(part)] = part
    return bytes(data)

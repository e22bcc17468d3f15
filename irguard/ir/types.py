"""LLVM's types, with the sizes that the AMDGPU data layout gives them."""

from dataclasses import dataclass
from functools import cache

FLAT, GLOBAL, LDS, CONSTANT, PRIVATE, BUFFER_RESOURCE = 0, 1, 3, 4, 5, 8
FLOAT_BITS = {"half": 16, "bfloat": 16, "float": 32, "double": 64}
MANTISSA_BITS = {"half": 10, "bfloat": 7, "float": 23, "double": 52}
_POINTER_BITS = {2: 32, LDS: 32, PRIVATE: 32, 6: 32, 7: 160, BUFFER_RESOURCE: 128, 9: 192, 15: 32}


@dataclass(frozen=True)
class Int:
    bits: int

    def __str__(self) -> str:
        return f"i{self.bits}"


@dataclass(frozen=True)
class Float:
    name: str

    @property
    def bits(self) -> int:
        return FLOAT_BITS[self.name]

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Pointer:
    space: int = FLAT

    @property
    def bits(self) -> int:
        return _POINTER_BITS.get(self.space, 64)

    def __str__(self) -> str:
        return f"ptr addrspace({self.space})" if self.space else "ptr"


Scalar = Int | Float | Pointer


@dataclass(frozen=True)
class Vector:
    element: Scalar
    count: int

    def __str__(self) -> str:
        return f"<{self.count} x {self.element}>"


@dataclass(frozen=True)
class Array:
    element: "Type"
    count: int

    @property
    def fields(self) -> tuple["Type", ...]:
        return (self.element,) * self.count

    def __str__(self) -> str:
        return f"[{self.count} x {self.element}]"


@dataclass(frozen=True)
class Struct:
    fields: tuple["Type", ...]
    packed: bool = False

    def __str__(self) -> str:
        body = f"{{ {', '.join(map(str, self.fields))} }}" if self.fields else "{}"
        return f"<{body}>" if self.packed else body


@dataclass(frozen=True)
class Opaque:
    """A type with no storage, such as `void` or `metadata`."""

    name: str

    def __str__(self) -> str:
        return self.name


Type = Int | Float | Pointer | Vector | Array | Struct | Opaque

I1, I8, I16, I32, I64 = Int(1), Int(8), Int(16), Int(32), Int(64)
F16, BF16, F32, F64 = Float("half"), Float("bfloat"), Float("float"), Float("double")
VOID = Opaque("void")


class UnsizedType(TypeError):
    """The size of an `Opaque` type was needed, such as `fp128` or a target's own type."""


def element_of(type: Type) -> Scalar:
    """A vector's element type; a scalar is its own."""
    if isinstance(type, Vector):
        return type.element
    if isinstance(type, Scalar):
        return type
    if isinstance(type, Opaque):
        raise UnsizedType(f"the size of {type} is not known")
    raise TypeError(f"{type} is neither a scalar nor a vector")


def is_float(type: Type) -> bool:
    """Whether it is a float, or a vector of floats."""
    return isinstance(type.element if isinstance(type, Vector) else type, Float)


def count_of(type: Type) -> int:
    return type.count if isinstance(type, Vector) else 1


def bits_of(type: Type) -> int:
    return element_of(type).bits * count_of(type)


def with_element(type: Type, element: Scalar) -> Type:
    """`element`, or a vector of it as long as `type`."""
    return Vector(element, type.count) if isinstance(type, Vector) else element


@cache
def alignment_of(type: Type) -> int:
    if isinstance(type, Struct):
        return 1 if type.packed else max(map(alignment_of, type.fields), default=1)
    if isinstance(type, Array):
        return alignment_of(type.element)
    natural = 1 << (store_size(type) - 1).bit_length()
    return min(natural, 8) if isinstance(type, Int) else natural


@cache
def store_size(type: Type) -> int:
    """The bytes that a store writes."""
    if isinstance(type, Array):
        return type.count * allocation_size(type.element)
    if isinstance(type, Struct):
        end = field_offsets(type)[-1] + allocation_size(type.fields[-1]) if type.fields else 0
        return round_up(end, alignment_of(type))
    return (bits_of(type) + 7) // 8


@cache
def allocation_size(type: Type) -> int:
    """The distance between neighbours in an array."""
    return round_up(store_size(type), alignment_of(type))


@cache
def field_offsets(type: Struct | Array) -> tuple[int, ...]:
    offsets, end = [], 0
    for field in type.fields:
        packed = isinstance(type, Struct) and type.packed
        offsets.append(end if packed else round_up(end, alignment_of(field)))
        end = offsets[-1] + allocation_size(field)
    return tuple(offsets)


def round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple

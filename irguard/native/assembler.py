"""Makes the engine's instructions, over planes that are not yet allocated.

A value is a tuple that says in which plane, and which byte of it, each of its bytes is. So picking elements and
bitcasts take no instruction. Bytes are put together only when an instruction needs them in one word.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from irguard.kernel.arrays import Array
from irguard.kernel.operations import Operation

Plane = int
Bytes = tuple[int, ...]
"""Four times a plane's number, plus a byte of it."""

ZERO: Plane = 0
"""All its bytes are zero, so 0 also stands for a zero among `Bytes`."""


class Lacking(Exception):
    """The native engine has no such operation, or not a check that it needs."""


class VmInstruction(NamedTuple):
    name: str
    """`op_NAME` is its function in C."""
    outputs: Sequence[Plane]
    inputs: Sequence[Plane]
    numbers: Sequence[int] = ()


@dataclass(frozen=True)
class LaunchValue:
    """An operation that the interpreter computes as the launch starts, and the planes that get its words."""

    operation: Operation
    planes: Sequence[Plane]


def bytes_of(planes: Iterable[Plane], size: int) -> Bytes:
    """The first bytes of the planes."""
    return tuple([byte for plane in planes for byte in range(4 * plane, 4 * plane + 4)][:size])


class Assembler:
    def __init__(self) -> None:
        self.instructions: list[VmInstruction] = []
        """Of the current block."""
        self.constants: dict[Plane, int] = {ZERO: 0}
        self.lane_constants: dict[Plane, Array] = {}
        """The same in each wave."""
        self.launch_values: list[LaunchValue] = []
        self.tables: list[int] = []
        self.numpy_loops: dict[tuple[np.ufunc, str], int] = {}
        """The place of each function, with a signature such as `ff->f`."""
        self._planes_of: dict[int, Plane] = {0: ZERO}
        self._widths = [0]
        """For each plane, how many of its low bytes may be other than zero."""
        self._table_starts: dict[bytes, int] = {}
        self._known: dict[object, Plane] = {}

    def start_block(self) -> None:
        self.instructions, self._known = [], {}

    def new_planes(self, size: int) -> list[Plane]:
        """For so many bytes. Whoever fills them must put zeros after those."""
        first = len(self._widths)
        self._widths += [min(size - start, 4) for start in range(0, size, 4)]
        return list(range(first, len(self._widths)))

    def constant(self, word: int) -> Plane:
        word &= 0xFFFFFFFF
        if word not in self._planes_of:
            (plane,) = self.new_planes((word.bit_length() + 7) // 8)
            self._planes_of[word], self.constants[plane] = plane, word
        return self._planes_of[word]

    def constant_bytes(self, data: bytes) -> Bytes:
        words = (int.from_bytes(data[start : start + 4], "little") for start in range(0, len(data), 4))
        return bytes_of(map(self.constant, words), len(data))

    def table(self, numbers: Array) -> int:
        """Where it starts among the tables."""
        numbers = numbers.astype(np.int32).ravel()
        if (key := numbers.tobytes()) not in self._table_starts:
            self._table_starts[key] = len(self.tables)
            self.tables += numbers.tolist()
        return self._table_starts[key]

    def emit(self, name: str, inputs: Sequence[Plane] = (), numbers: Sequence[int] = (), size: int = 0) -> Bytes:
        """An instruction with a result of `size` bytes."""
        outputs = self.new_planes(size)
        self.instructions.append(VmInstruction(name, outputs, inputs, numbers))
        return bytes_of(outputs, size)

    def compute(self, name: str, *inputs: Plane, numbers: tuple[int, ...] = (), size: int = 4) -> Plane:
        """One with no effect and one output, which is made only once in a block."""
        key = name, inputs, numbers
        if (plane := self._known.get(key)) is None:
            plane = self._known[key] = len(self._widths)
            self._widths.append(size)
            self.instructions.append(VmInstruction(name, (plane,), inputs, numbers))
        return plane

    def check(self, name: str, *inputs: Plane) -> None:
        if (key := (name, inputs)) not in self._known:
            self._known[key] = ZERO
            self.instructions.append(VmInstruction(name, (), inputs))

    def word(self, value: Bytes) -> Plane:
        """A plane with up to four bytes, and zeros after them."""
        first, size = value[0], len(value)
        if not first & 3 and self._widths[first >> 2] <= size and value == tuple(range(first, first + size)):
            return first >> 2
        known, masks = 0, dict[tuple[Plane, int], int]()
        for place, byte in enumerate(value):
            plane, index = divmod(byte, 4)
            if plane in self.constants:
                known |= (self.constants[plane] >> 8 * index & 0xFF) << 8 * place
            elif index < self._widths[plane]:
                key = plane, 8 * (place - index) % 32
                masks[key] = masks.get(key, 0) | 0xFF << 8 * place
        word = self.constant(known)
        for (plane, turn), mask in masks.items():
            is_whole = word == ZERO and turn == 0 and mask == 256 ** self._widths[plane] - 1
            word = plane if is_whole else self.compute("insert", word, plane, numbers=(turn, mask), size=size)
        return word

    def words(self, value: Bytes) -> list[Plane]:
        return [self.word(value[start : start + 4]) for start in range(0, len(value), 4)]

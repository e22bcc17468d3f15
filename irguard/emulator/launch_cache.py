"""Remembers what a launch read and wrote, so that one which would do the same need not be computed.

Benchmarks rotate among copies of their arguments, and wrappers allocate new outputs. So a tensor is known by its place
among the arguments and by its contents, not by its address.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from weakref import WeakKeyDictionary

import numpy as np

from irguard.emulator.memory.journal import Journal
from irguard.emulator.memory.storage import GlobalMemory, Mapping, Storage
from irguard.emulator.memory.written import WrittenBytes
from irguard.kernel.arrays import Array
from irguard.model import Launch, Program

SECONDS_PER_BYTE = 1e-9
"""To hash or copy a tensor."""
_DIFFERS_EACH_TIME = re.compile(r"dispatch\.(id|ptr)|cyclecounter|steadycounter|mem(real)?time|sendmsg\.rtn|getreg")
_ADDRESS_BITS = np.uint64((1 << 48) - 1)
_KEPT_FOR_A_SIGNATURE = 8
_SMALL_BYTES = 1 << 18
_KEPT_BYTES = 1 << 30


@lru_cache(maxsize=64)
def can_repeat(program: Program) -> bool:
    return _DIFFERS_EACH_TIME.search(program.device_ir) is None


class Arguments:
    """A launch, with each address in its arguments as a place in `tensors` and an offset."""

    def __init__(self, launch: Launch, memory: GlobalMemory) -> None:
        self.tensors: list[Mapping] = []
        words = [arg[start : start + 8] for arg in launch.args for start in range(0, len(arg), 8)]
        relocatable = tuple(self._relocatable(word, memory) for word in words)
        shape = launch.grid, launch.block, launch.dynamic_lds, launch.cluster
        self.signature = launch.program, launch.kernel, shape, relocatable

    def _relocatable(self, word: bytes, memory: GlobalMemory) -> object:
        address = int.from_bytes(word, "little")
        if (mapping := memory.find(address)) is None:
            return word
        if mapping not in self.tensors:
            self.tensors.append(mapping)
        base = mapping.region.address
        return self.tensors.index(mapping), address - base, mapping.region.end - base


@dataclass(frozen=True)
class _Write:
    tensor: int
    runs: Array
    """The start and end of each stretch of written bytes."""
    mask: Array | slice
    data: Array


@dataclass(frozen=True)
class _KeptLaunch:
    """Tensors are numbered: first the arguments, and then `others`, such as those reached through a table."""

    others: tuple[Mapping, ...]
    fixed_arguments: tuple[Mapping, ...] | None
    """The arguments, if some tensor holds a pointer into one. The launch then repeats only at the same addresses."""
    digests: dict[int, bytes]
    writes: tuple[_Write, ...]


@dataclass
class _TensorState:
    """What is known of a large tensor since it was last written."""

    digest: bytes | None = None
    holds: _Write | None = None
    """The last write that was repeated into it."""


class LaunchCache:
    def __init__(self, memory: GlobalMemory, written: WrittenBytes) -> None:
        self._memory = memory
        self._written = written
        self._kept: dict[object, list[_KeptLaunch]] = {}
        self._kept_bytes = 0
        self._states: WeakKeyDictionary[Mapping, _TensorState] = WeakKeyDictionary()
        self.bytes_handled = 0
        """Hashed or copied, so far."""

    def changed(self, mappings: Iterable[Mapping]) -> None:
        """Must be told of every write, by the host or by a launch that is computed."""
        for mapping in mappings:
            self._states.pop(mapping, None)

    def forget(self) -> None:
        self._kept, self._kept_bytes = {}, 0

    def remember(self, arguments: Arguments, journal: Journal) -> None:
        """The journal must have marked the launch's writes, and hashed its tensors."""
        others = tuple(mapping for mapping in journal.digests_before if mapping not in arguments.tensors)
        tensors = [*arguments.tensors, *others]
        has_addresses = any(_points_into(mapping, arguments.tensors) for mapping in journal.digests_before)
        writes = tuple(_write(tensors.index(mapping), mapping, mask) for mapping, mask in journal.bytes_written.items())
        if self._kept_bytes > _KEPT_BYTES:
            self.forget()
        self._kept_bytes += sum(2 * write.data.nbytes for write in writes)
        digests = {tensors.index(mapping): journal.digests_before[mapping] for mapping in journal.mappings_read}
        kept = self._kept.setdefault(arguments.signature, [])
        kept.append(_KeptLaunch(others, tuple(arguments.tensors) if has_addresses else None, digests, writes))
        del kept[:-_KEPT_FOR_A_SIGNATURE]

    def repeat(self, arguments: Arguments) -> bool:
        """Write what an earlier launch wrote, if there was one with the same arguments that read the same bytes."""
        for kept in self._matching(arguments):
            for write in kept.writes:
                mapping = (*arguments.tensors, *kept.others)[write.tensor]
                if self._state(mapping).holds is write:
                    continue
                self.changed([mapping])
                self._state(mapping).holds = write
                self.bytes_handled += write.data.nbytes
                mapping.bytes[write.mask] = write.data
                for start, end in (write.runs + mapping.region.address).tolist():
                    self._written.mark(mapping, start, end, initialized=True)
            return True
        return False

    def _state(self, mapping: Mapping) -> _TensorState:
        """A small tensor is hashed each time, which also catches the few writes that torch does not declare."""
        is_large = mapping.region.size > _SMALL_BYTES
        return self._states.setdefault(mapping, _TensorState()) if is_large else _TensorState()

    def _current_digest(self, mapping: Mapping) -> bytes:
        state = self._state(mapping)
        if state.digest is None:
            state.digest = mapping.digest()
            self.bytes_handled += mapping.region.size
        return state.digest

    def _matching(self, arguments: Arguments) -> Iterator[_KeptLaunch]:
        digest = lru_cache(maxsize=None)(self._current_digest)
        for kept in reversed(self._kept.get(arguments.signature, ())):
            tensors = (*arguments.tensors, *kept.others)
            if (
                kept.fixed_arguments in (None, tuple(arguments.tensors))
                and all(other in self._memory.mappings and other not in arguments.tensors for other in kept.others)
                and all(digest(tensors[index]) == before for index, before in kept.digests.items())
            ):
                yield kept


def _write(tensor: int, mapping: Mapping, written: Storage) -> _Write:
    mask = written.bytes.view(bool)
    runs = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
    where = slice(*runs[0]) if len(runs) == 1 else mask
    return _Write(tensor, runs, where, mapping.bytes[where].copy())


def _points_into(mapping: Mapping, tensors: Sequence[Mapping]) -> bool:
    if not tensors:
        return False
    words = mapping.bytes[: len(mapping.bytes) // 8 * 8].view(np.uint64) & _ADDRESS_BITS
    bounds = [(tensor.region.address, tensor.region.address + tensor.region.size) for tensor in tensors]
    words = words[(words >= min(bounds)[0]) & (words <= max(bounds)[1])]
    return any(((words >= start) & (words <= end)).any() for start, end in bounds)

"""Remembers what a launch read and wrote, so that one which would do the same need not be computed.

Benchmarks rotate among copies of their arguments, and wrappers allocate new outputs. So a tensor is known by its place
among the arguments and by its contents, and by its address only if the kernel could tell.

The host can write a tensor through NumPy, DLPack or ctypes, unseen. So all that a launch read is compared each time.
"""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache

from irguard.analysis.relocation import is_relocatable
from irguard.emulator.memory import pointees
from irguard.emulator.memory.addressing import WIDEST_INSTRUCTION
from irguard.emulator.memory.footprint import Footprint, Touch, footprint_in
from irguard.emulator.memory.journal import Journal
from irguard.emulator.memory.storage import GlobalMemory, Mapping, overlap
from irguard.emulator.memory.written import WrittenBytes
from irguard.kernel.arrays import Array
from irguard.kernel.decoded import Kernel
from irguard.kernel.operations import Parameter
from irguard.model import Launch, Program, sha256
from irguard.model.byte_runs import ByteRuns
from irguard.store import DiskStore

SECONDS_PER_BYTE = 1e-9
"""To hash a tensor."""
_SECONDS_PER_COPIED_BYTE = 2e-10
"""Or compared."""
_DIFFERS_EACH_TIME = re.compile(
    r"dispatch\.(id|ptr)|cyclecounter|steady(counter|ctr)|mem(real)?time|sendmsg\.rtn|getreg|@__ockl_printf_begin"
)
_KEPT_FOR_A_SIGNATURE = 8
_KEPT_BYTES = 1 << 30
_STORED_BYTES_PER_SECOND = 2e8
"""A launch that writes more is not worth its room on disk."""
_DECODING_SECONDS_PER_CHARACTER = 1e-6


@lru_cache(maxsize=64)
def can_repeat(program: Program) -> bool:
    return _DIFFERS_EACH_TIME.search(program.device_ir) is None


@lru_cache(maxsize=64)
def _digest_of(program: Program, annotated_ir: str) -> str:
    return sha256(repr((annotated_ir, program.options, program.binary_digest)))


class Arguments:
    """A launch, with each address in its arguments as a place in `tensors` and an offset."""

    def __init__(self, launch: Launch, memory: GlobalMemory, marks_every_read: bool) -> None:
        self.launch = launch
        self.tensors: list[Mapping] = []
        words = [arg[start : start + 8] for arg in launch.args for start in range(0, len(arg), 8)]
        relocatable = tuple(self._relocatable(word, memory) for word in words)
        shape = launch.grid, launch.block, launch.dynamic_lds, launch.cluster, launch.is_cooperative, launch.variables
        # Programs are equal if their code is, but findings are at source lines.
        code = launch.program, launch.program.annotated_ir, launch.kernel
        self._given = shape, relocatable, marks_every_read
        self.signature = code, self._given

    @cached_property
    def key(self) -> str:
        """The signature, for other processes."""
        return sha256(
            repr((_digest_of(self.launch.program, self.launch.program.annotated_ir), self.launch.kernel, self._given))
        )

    def _relocatable(self, word: bytes, memory: GlobalMemory) -> object:
        address = int.from_bytes(word, "little")
        if (mapping := memory.find(address)) is None:
            return word
        if mapping not in self.tensors:
            self.tensors.append(mapping)
        region, base = mapping.region, mapping.region.address
        layout = region.start - base, region.end - base, region.size, base % WIDEST_INSTRUCTION
        views = frozenset(replace(view, address=0) for view in self.launch.views if view.address == address)
        return self.tensors.index(mapping), address - base, layout, views


@dataclass(frozen=True)
class _Write:
    tensor: int
    span: slice
    """From the first byte written to the last."""
    mask: Array | None
    """The bytes of the span that were written, unless all were."""
    data: Array


@dataclass(frozen=True)
class _KeptLaunch:
    fixed: tuple[Mapping, ...] | None
    """If it repeats only at the same addresses: the arguments, and then the other tensors that it touched."""
    digests: dict[int, bytes]
    """Of each tensor that it read, by its place."""
    writes: tuple[_Write, ...]
    footprint: tuple[tuple[int, Touch], ...]


@dataclass(frozen=True)
class Charge:
    """What a launch cost. It is charged again when it is recalled, so that the cache decides no test's verdict."""

    seconds: float
    least_allowance: float
    """With less, the launch might have been too large."""


class LaunchCache:
    def __init__(self, memory: GlobalMemory, written: WrittenBytes) -> None:
        self._memory = memory
        self._written = written
        self._kept: dict[object, list[_KeptLaunch]] = {}
        self._kept_bytes = 0
        self._copies: dict[bytes, tuple[bytes, bytes]] = {}
        """What each digest that has matched once was taken of, since comparing is faster than hashing."""
        self.seconds = 0.0
        """Of hashing, comparing and copying, so far."""
        self.store: DiskStore | None = None
        """Keeps launches for other processes. It has no findings and no coverage, so it is for runs with neither."""

    def forget(self) -> None:
        self._kept, self._copies, self._kept_bytes = {}, {}, 0

    def journal(self) -> Journal:
        """For a launch that is to be remembered."""
        return Journal(marks_writes=True, digest=self._digest)

    def remember(self, arguments: Arguments, kernel: Kernel, journal: Journal, charge: Charge | None) -> None:
        """Without a `charge`, it is not for other processes."""
        if journal.has_strays:
            return  # another time, a tensor could lie there
        tensors = list(dict.fromkeys([*arguments.tensors, *journal.digests_before]))
        can_move = tensors == arguments.tensors and not overlap(tensors)
        can_move = can_move and is_relocatable(kernel, self._pointers(kernel, arguments.launch))
        writes = tuple(
            _write(tensors.index(mapping), mapping, runs) for mapping, runs in journal.runs(writes=True).items() if runs
        )
        digests = {tensors.index(mapping): journal.digests_before[mapping] for mapping in journal.mappings_read}
        footprint = tuple((tensors.index(mapping), touch) for mapping, touch in footprint_in(journal))
        self._keep(arguments, kept := _KeptLaunch(None if can_move else tuple(tensors), digests, writes, footprint))
        if self.store is not None and charge is not None and can_move:
            saved = charge.seconds + len(arguments.launch.program.annotated_ir) * _DECODING_SECONDS_PER_CHARACTER
            if sum(write.data.nbytes for write in writes) < saved * _STORED_BYTES_PER_SECOND:
                self.store.put(f"{arguments.key} {sorted(digests.items())}", (kept, charge), compresses=False)
                self.store.put(arguments.key, sorted(digests))

    def recall(self, arguments: Arguments, allowance: float) -> Charge | None:
        """As `repeat`, from another process. The launch is then remembered as if it had run here."""
        if self.store is None or (places := self.store.get(arguments.key)) is None or overlap(arguments.tensors):
            return None
        digests = [(place, self._digest(arguments.tensors[place])) for place in places]
        found: tuple[_KeptLaunch, Charge] | None = self.store.get(f"{arguments.key} {digests}")
        if found is None or allowance < found[1].least_allowance:
            return None
        for write in found[0].writes:
            self._apply(write, arguments.tensors[write.tensor])
        self._keep(arguments, found[0])
        return found[1]

    def _keep(self, arguments: Arguments, launch: _KeptLaunch) -> None:
        if self._kept_bytes > _KEPT_BYTES:
            self.forget()
        self._kept_bytes += sum(2 * write.data.nbytes for write in launch.writes)
        kept = self._kept.setdefault(arguments.signature, [])
        kept.append(launch)
        del kept[:-_KEPT_FOR_A_SIGNATURE]

    def repeat(self, arguments: Arguments) -> Footprint | None:
        """Write what an earlier launch wrote, if there was one with the same arguments that read the same bytes."""
        for kept in self._matching(arguments):
            tensors = kept.fixed or arguments.tensors
            for write in kept.writes:
                self._apply(write, tensors[write.tensor])
            return [(tensors[place], touch) for place, touch in kept.footprint]
        return None

    def _apply(self, write: _Write, mapping: Mapping) -> None:
        self.seconds += (write.span.stop - write.span.start) * _SECONDS_PER_COPIED_BYTE
        if write.mask is None:
            mapping.bytes[write.span] = write.data
            base = mapping.region.address
            self._written.mark(mapping, base + write.span.start, base + write.span.stop, initialized=True)
        else:
            mapping.bytes[write.span][write.mask] = write.data
            self._written.of(mapping).record_bytes(write.span, write.mask)

    def _pointers(self, kernel: Kernel, launch: Launch) -> frozenset[Parameter]:
        parameters = kernel.operations(Parameter)
        return frozenset(each for each in parameters if self._memory.find(pointees.address_in(each, launch)))

    def _digest(self, mapping: Mapping) -> bytes:
        """Of its bytes, and of which of them were ever written."""
        self.seconds += mapping.region.size * SECONDS_PER_BYTE
        digest = hashlib.sha256(mapping.bytes.data)
        digest.update(self._written.of(mapping).summary())
        return digest.digest()

    def _matching(self, arguments: Arguments) -> Iterator[_KeptLaunch]:
        digest = cache(self._digest)

        def holds(mapping: Mapping, wanted: bytes) -> bool:
            size, written = mapping.region.size, self._written.of(mapping)
            if copy := self._copies.get(wanted):
                self.seconds += size * _SECONDS_PER_COPIED_BYTE
                return copy[0].startswith(mapping.bytes.data) and copy[1] == written.summary()  # `==` would copy
            if digest(mapping) == wanted and self._kept_bytes + size <= _KEPT_BYTES:
                self._kept_bytes += size
                self._copies[wanted] = mapping.bytes.tobytes(), written.summary()
            return digest(mapping) == wanted

        for kept in reversed(self._kept.get(arguments.signature, ())):
            tensors = kept.fixed or arguments.tensors
            if kept.fixed is None:
                is_in_place = not overlap(tensors)
            else:
                is_in_place = list(tensors[: len(arguments.tensors)]) == arguments.tensors
                is_in_place &= all(self._memory.find(each.region.address) is each for each in tensors)
            if is_in_place and all(holds(tensors[place], before) for place, before in kept.digests.items()):
                yield kept


def _write(tensor: int, mapping: Mapping, written: ByteRuns) -> _Write:
    span, mask = written.span, written.mask() if written.has_gaps else None
    return _Write(tensor, span, mask, mapping.bytes[span].copy() if mask is None else mapping.bytes[span][mask])

"""Follows tainted bits through registers and LDS, until they are dropped or reach a result, an address or a branch.

As in LLVM's MemorySanitizer, a value's shadow has a bit set for each tainted bit.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from irguard.analysis.dependence import Choice, choice_at
from irguard.emulator.execution.batch import Batch
from irguard.emulator.memory.access import Access
from irguard.emulator.memory.addressing import Request
from irguard.emulator.memory.operations import assemble
from irguard.emulator.memory.patterns import Pattern
from irguard.emulator.memory.storage import Lds, Storage
from irguard.emulator.observer import Tracker
from irguard.kernel import graph
from irguard.kernel.arrays import Array, covers, dtype_of, unsigned, waves_of, width_of
from irguard.kernel.buffer_descriptors import Descriptor
from irguard.kernel.instructions.llvm.memory import exchange
from irguard.kernel.operations import Atomic, Branch, Compute, Load, MemoryOperation, Moves, Operation, Spread, Value
from irguard.sanitizers.base import Sanitizer
from irguard.sanitizers.report import Report

Cause = TypeVar("Cause")

_MOST_STORES = 255
"""As many as one byte of `_writers` can number."""
_CLEAN = np.zeros((1, 1, 1, 1), np.uint8)


@dataclass(frozen=True)
class Origin:
    """A read that gave tainted bits."""

    operation: Operation
    subject: str
    detail: str


class Taint(Sanitizer, Tracker, Generic[Cause]):
    def __init__(self, batch: Batch, report: Report) -> None:
        super().__init__(batch, report)
        self.lds: Storage | None = None
        """The taint of each byte of LDS, unless all is clean."""
        self.origins: dict[Operation, list[Cause]] = {}
        """For each operation that made taint of its own, why it did."""
        self.awaited: dict[graph.Block, dict[Choice, Array]] = {}
        """The lanes that branched on a tainted condition, by the block where the ways join, until they get there."""
        self._clean: dict[Pattern, Array] = {}
        """Lanes whose bytes of LDS are known to have no taint."""
        self._writers: Storage | None = None
        """For each tainted byte of LDS, its place in `_stored`."""
        self._stored: list[list[Cause]] = [[]]
        """The origins of what stores have put in LDS. The first has them all, for bytes of several stores."""
        self._traced: dict[Value, list[Cause]] = {}

    def add_origin(self, operation: Operation, origin: Cause) -> None:
        if origin not in self.origins.setdefault(operation, []):
            self.origins[operation].append(origin)
            self._traced.clear()

    def tainted_in_memory(self, access: Access) -> Array | None:
        """The taint of the bytes that a read of global memory gets."""
        return None

    def was_all_stored(self, access: Access, lanes: Array) -> bool:
        """Whether these lanes read LDS whose taint known stores have put there."""
        if not isinstance(access.storage, Lds) or self.lds is None or self._writers is None:
            return False
        return not (lanes & (access.gather(self.lds) != 0) & (access.gather(self._writers) == 0)).any()

    def origins_in_memory(self, access: Access, lanes: Array) -> list[Cause]:
        """Why these lanes read taint. By default, because it was stored to LDS."""
        assert self.lds is not None and self._writers is not None
        places = access.gather(self._writers)
        places, is_tainted = np.broadcast_arrays(places, lanes & (access.gather(self.lds) != 0))
        found = (self._stored[place] for place in np.unique(places[is_tainted])[::-1])
        return list(dict.fromkeys(origin for origins in found for origin in origins))

    def reached(self, origins: list[Cause], use: str, lanes: Array) -> None:
        """The current operation uses taint as `use` says. It is from some of the origins, the nearest first."""
        raise NotImplementedError

    def ignores(self, load: Access) -> bool:
        return True

    def request(self, request: Request) -> None:
        if not (self.shadows or self.lds):
            return
        operation = request.operation
        tainted_address = [value for value in operation.address if value.slot in self.shadows]
        is_harmless = bool(tainted_address) and self._cannot_fault(request)
        if not is_harmless:
            for value in tainted_address:
                self._use(value, self.context.active, "an address")
        parts = []
        for access in request.accesses:
            taint = self._read(access) if access.reads else None
            if taint is not None:
                parts.append((access, taint))
            if access.writes:
                self._write(access, taint)
        if parts and operation.result:
            self.shadows[operation.result.slot] = _bits(assemble(parts, _CLEAN, operation))
        if is_harmless:
            for value in tainted_address:
                self.taint_result(operation, self.shadows[value.slot] != 0)

    def taint_result(self, load: MemoryOperation, affected: Array, skip: int = 0, size: int | None = None) -> None:
        """Taint what a load gives. `affected` has a bool for each lane, or for each of the `size` bytes from `skip`."""
        assert load.result is not None
        whole = load.size
        taint = np.zeros((*affected.shape[:3], whole), np.uint8)
        taint[..., skip : skip + (size or whole)] = affected * np.uint8(0xFF)
        taint = taint.view(f"u{load.dtype.itemsize}")
        earlier = self.shadows.get(load.result.slot)
        self.shadows[load.result.slot] = taint if earlier is None else taint | earlier

    def _cannot_fault(self, request: Request) -> bool:
        """Whether it is a load that stays in LDS, a table or a tensor whatever its offset, so only its value counts."""
        operation = request.operation
        if not isinstance(operation, Load) or not operation.buffered:
            return isinstance(operation, Load) and (operation.is_in_lds or operation.reads_library_table)
        if any(value.slot in self.shadows for value in operation.address[::2]):
            return False
        descriptor = Descriptor.of(request.args[0], self.context)
        start, room = descriptor.locate(np.zeros_like(request.args[2]), request.args[2])
        mapping = self.batch.memory.find(int(start.min()))
        return mapping is not None and int((start + room).max()) <= mapping.region.end

    def predicate(self, operation: Operation) -> None:
        condition = operation.inputs[-1]
        if isinstance(operation, Load):
            self.taint_result(operation, self.shadows[condition.slot] != 0)
        else:
            self._use(condition, self.context.active, "a mask")

    def branch(self, branch: Branch) -> None:
        condition = branch.inputs[0]
        if (taint := self.shadows.get(condition.slot)) is None:
            return
        if (choice := choice_at(self.batch.kernel, branch)) is None:
            self._use(condition, self.context.active, "a branch")
        elif _any(lanes := self.context.active & (taint != 0)):
            pending = self.awaited.setdefault(choice.join, {})
            pending[choice] = pending.get(choice, False) | lanes
            for origin in self._trace(condition):
                for phi in choice.phis:
                    assert phi.definition is not None
                    self.add_origin(phi.definition, origin)

    def enter(self, block: graph.Block) -> None:
        for choice, lanes in self.awaited.pop(block).items():
            if _any(late := lanes & ~self.context.active):
                self.awaited.setdefault(block, {})[choice] = late
            for phi in choice.phis:
                taint = filled(lanes & self.context.active, np.zeros((1, 1, 1, width_of(phi.type)), dtype_of(phi.type)))
                self.shadows[phi.slot] = taint | self.shadows[phi.slot] if phi.slot in self.shadows else taint

    def _read(self, access: Access) -> Array | None:
        if isinstance(access.storage, Lds):
            taint = access.gather(self.lds) if self.lds and not self._is_clean(access) else None
        else:
            taint = self.tainted_in_memory(access)
        if taint is None:
            return None
        if not _any(taint) or not (lanes := access.mask & taint.any(axis=3, keepdims=True)).any():
            self._note_clean(access)
            return None
        for origin in self.origins_in_memory(access, lanes):
            self.add_origin(access.operation, origin)
        if access.writes and not isinstance(access.storage, Lds) and not _replaces(access):
            self.reached(self.origins[access.operation], "a stored result", lanes)
        return taint

    def _write(self, access: Access, before: Array | None) -> None:
        tainted = [value for value in access.operation.data if value.slot in self.shadows]
        if not isinstance(access.storage, Lds):
            for value in tainted:
                self._use(value, access.mask, "a stored result", access)
            return
        if not tainted:
            if self.lds and (not access.reads or _replaces(access)) and not self._is_clean(access):
                access.scatter(np.zeros((1, 1, 1, access.size), np.uint8), self.lds)
                self._note_clean(access)
            return
        self._clean.clear()
        self.lds = self.lds or Storage(np.zeros(len(self.batch.lds.bytes), np.uint8))
        self._writers = self._writers or Storage(np.zeros(len(self.batch.lds.bytes), np.uint8))
        origins = self._trace(tainted[0])
        self._stored[0] = list(dict.fromkeys(origins + self._stored[0]))
        if origins not in self._stored[1:] and len(self._stored) <= _MOST_STORES:
            self._stored.append(origins)
        is_known = before is None and origins in self._stored[1:]
        access.mark(self._writers, self._stored.index(origins, 1) if is_known else 0)
        taint = self.shadows[tainted[0].slot]
        access.scatter(taint if before is None else taint | before.view(taint.dtype), self.lds)

    def _is_clean(self, access: Access) -> bool:
        return access.pattern in self._clean and covers(self._clean[access.pattern], access.mask)

    def _note_clean(self, access: Access) -> None:
        if access.pattern:
            self._clean[access.pattern] = access.mask

    def _use(self, value: Value, mask: Array, use: str, access: Access | None = None) -> None:
        if (taint := self.shadows.get(value.slot)) is not None:
            lanes = mask & (access.part_of(taint) if access else taint).any(axis=3, keepdims=True)
            if lanes.any():
                self.reached(self._trace(value), use, lanes)

    def _trace(self, value: Value) -> list[Cause]:
        if value not in self._traced:
            reads = graph.sources([value], lambda operation: operation.inputs)
            self._traced[value] = [origin for read in reads for origin in self.origins.get(read, ())]
        return self._traced[value]

    def computed(self, operation: Compute, args: Sequence[Array], result: Array) -> Array | None:
        taints = [self.shadows.get(value.slot) for value in operation.inputs]
        flow = operation.flow
        if isinstance(flow, Spread):
            taint = self._spread(flow, [taint for taint in taints if taint is not None], result)
        elif isinstance(flow, Moves):
            taint = self._moved(operation, flow, args, taints, result)
        else:
            pairs = [np.broadcast_arrays(arg, _or_clean(taint, arg)) for arg, taint in zip(args, taints, strict=True)]
            taint = filled(flow(*zip(*pairs, strict=True)), result)
        return taint if _any(taint) else None

    def _spread(self, spread: Spread, taints: Sequence[Array], result: Array) -> Array:
        flags: Array = np.zeros((1, 1, 1, 1), bool)
        for taint in taints:
            by_element = spread is Spread.ELEMENT and taint.shape[3] == result.shape[3]
            flags = flags | (taint != 0 if by_element else taint.any(axis=3, keepdims=True))
        if spread is Spread.WAVE:
            flags = waves_of(flags & self.context.active)
        return filled(flags, result)

    def _moved(
        self, operation: Compute, flow: Moves, args: Sequence[Array], taints: Sequence[Array | None], result: Array
    ) -> Array:
        operands = list(args)
        for index in flow.operands:
            operands[index] = _or_clean(taints[index], args[index]).view(args[index].dtype)
        moved = _bits(operation.function(*([self.context] if operation.contextual else []), *operands))
        controls = [taint for index, taint in enumerate(taints) if taint is not None and index not in flow.operands]
        return moved | self._spread(Spread.ELEMENT, controls, result) if controls else moved


def _replaces(access: Access) -> bool:
    """Whether it is an exchange, whose new value does not depend on the old."""
    return isinstance(access.operation, Atomic) and access.operation.function is exchange


def _any(taint: Array) -> bool:
    return bool(np.count_nonzero(taint))


def _bits(x: Array) -> Array:
    return x if x.dtype == bool else unsigned(x)


def _or_clean(taint: Array | None, value: Array) -> Array:
    return np.zeros((1, 1, 1, value.shape[3]), _bits(value).dtype) if taint is None else taint


def filled(taint: Array, result: Array) -> Array:
    """A shadow for `result`, from its bits or from a bool for each element or lane."""
    dtype = _bits(result).dtype
    if taint.dtype != dtype:
        taint = np.negative(taint.astype(bool), dtype=dtype) if dtype.kind == "u" else taint != 0
    return taint if taint.shape[3] == result.shape[3] else taint.repeat(result.shape[3], axis=3)

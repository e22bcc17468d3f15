"""`out-of-bounds`: an access outside the tensor or LDS array that its pointer came from.

A read that cannot fault, as one of AMD's LDS or one that a descriptor clips, is reported only if its value is used.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from irguard.analysis import provenance
from irguard.emulator.execution.batch import Batch
from irguard.emulator.memory import pointees
from irguard.emulator.memory.access import Access
from irguard.emulator.memory.addressing import Request, Stray
from irguard.emulator.memory.storage import LdsArray, Mapping
from irguard.kernel.arrays import EVERYWHERE, Array, at, signed
from irguard.kernel.buffer_descriptors import Descriptor
from irguard.kernel.operations import AddressOf, Load, MemoryOperation, verb
from irguard.model import Kind
from irguard.sanitizers import names
from irguard.sanitizers.base import Sanitizer
from irguard.sanitizers.deferred_findings import DeferredFindings
from irguard.sanitizers.report import Report

_NEARBY = 1 << 20
"""An allocator hands out tensors from large blocks, so hardware seldom faults this close to one."""
_MASKING_SIZE = 2**31 - 2
_MASKED = range(2**31, 2**31 + 2**20)
"""Triton gives every descriptor `_MASKING_SIZE` bytes. It masks a lane with offset 2^31, to which more may be added."""


@dataclass(frozen=True)
class _Overrun:
    operation: MemoryOperation
    inside: Mapping | LdsArray
    lanes: Array
    offset: Array
    """From the start of what it should be inside."""
    size: int
    remark: str = ""


class Bounds(Sanitizer):
    def __init__(self, batch: Batch, report: Report, deferred: DeferredFindings) -> None:
        super().__init__(batch, report)
        self._deferred = deferred
        self._roots = provenance.roots(batch.kernel)
        self._tensors: dict[provenance.Roots, list[Mapping]] = {}
        self._arrays: dict[provenance.Roots, list[LdsArray]] = {}

    def ignores(self, load: Access) -> bool:
        tensors = self._tensors_of(load.operation)
        return load.storage in tensors or not tensors

    def request(self, request: Request) -> None:
        for access in request.accesses:
            if isinstance(access.storage, Mapping):
                self._check_global(access, access.storage)
            else:
                self._check_lds(access)
        if request.strays:
            request.strays = [stray for stray in request.strays if not self._can_continue(request.operation, stray)]
        is_whole = len(request.accesses) == 1 and request.accesses[0].mask is self.context.active
        if request.operation.buffered and not is_whole:
            self._check_clipped(request)

    def _tensors_of(self, operation: MemoryOperation) -> list[Mapping]:
        roots = self._roots[operation]
        if roots not in self._tensors:
            self._tensors[roots] = pointees.tensors(roots, self.context.launch, self.batch.memory)
        return self._tensors[roots]

    def _arrays_of(self, operation: MemoryOperation) -> list[LdsArray]:
        roots, layout = self._roots[operation], self.batch.lds.layout
        if roots not in self._arrays:
            symbols = {root.variable.name for root in roots if isinstance(root, AddressOf)}
            self._arrays[roots] = [array for name, array in layout.arrays.items() if name in symbols] or [layout.whole]
        return self._arrays[roots]

    def _check_global(self, access: Access, mapping: Mapping) -> None:
        tensors, region = self._tensors_of(access.operation), mapping.region
        tensor = mapping if mapping in tensors or not tensors else tensors[0]
        lanes = _outside(access, [(mapping.lead, region.end - region.address)] if tensor is mapping else [])
        if lanes is not None:
            offset = access.offset + (region.address - tensor.region.start)
            self._add(_Overrun(access.operation, tensor, lanes, offset, access.size))

    def _check_lds(self, access: Access) -> None:
        arrays = self._arrays_of(access.operation)
        if (lanes := _outside(access, [(array.start, array.end) for array in arrays])) is not None:
            array = arrays[0]
            # A wide read may have its first bytes inside.
            places = access.offset + np.arange(access.size)
            overrun = _Overrun(access.operation, array, lanes, access.offset - array.start, access.size)
            self._defer(overrun, (places < array.start) | (places >= array.end))

    def _can_continue(self, operation: MemoryOperation, stray: Stray) -> bool:
        """Whether the launch goes on, with zeros read and nothing written. If no tensor is known, it faults later."""
        if stray.in_lds:
            array = self._arrays_of(operation)[0]
            overrun = _Overrun(operation, array, stray.mask, stray.address - array.start, stray.size)
            (self._add if self.batch.kernel.memory_model.faults_past_lds else self._defer)(overrun)
            return True
        if not (tensors := self._tensors_of(operation)):
            return False
        region = tensors[0].region
        is_far = (stray.address < region.start - _NEARBY) | (stray.address > region.end + _NEARBY)
        far = stray.mask & is_far
        lanes = far if far.any() else stray.mask
        overrun = _Overrun(operation, tensors[0], lanes, stray.address - region.start, stray.size)
        if far.any():
            self.context.fail(Kind.OUT_OF_BOUNDS, self._describe(overrun))
        self._add(overrun)
        return True

    def _check_clipped(self, request: Request) -> None:
        operation, context = request.operation, self.context
        words, offset, scalar_offset = request.args[:3]
        size = operation.size
        if int(offset.max()) + int(scalar_offset.max()) + size <= _MASKING_SIZE:
            return
        lanes = context.active & ((offset < _MASKED.start) | (offset >= _MASKED.stop))
        descriptor = Descriptor.of(words, context)
        lanes = lanes & (descriptor.records == _MASKING_SIZE) & (descriptor.locate(offset, scalar_offset)[1] < size)
        if lanes.any() and (tensors := self._tensors_of(operation)):
            intended = descriptor.base + signed(offset) + signed(scalar_offset) - tensors[0].region.start
            remark = "\nthe lane is not masked, but a buffer access cannot reach below its base or 2 GiB past it"
            self._defer(_Overrun(operation, tensors[0], lanes, intended, size, remark))

    def _defer(self, overrun: _Overrun, bytes_outside: Array = EVERYWHERE) -> None:
        lanes, affected = self.context.count(overrun.lanes), overrun.lanes & bytes_outside
        self._deferred.add(overrun.operation, lanes, lambda: (self._describe(overrun), None), affected)

    def _add(self, overrun: _Overrun) -> None:
        lanes = self.context.count(overrun.lanes)
        self.report.add(Kind.OUT_OF_BOUNDS, overrun.operation.site, lanes, lambda: (self._describe(overrun), None))

    def _describe(self, overrun: _Overrun) -> str:
        inside, context = overrun.inside, self.context
        if isinstance(inside, Mapping):
            name, extent = names.tensor(self.batch, overrun.operation, inside), inside.region.end - inside.region.start
        else:
            name, extent = str(inside), inside.end - inside.start
        lane = context.first(overrun.lanes)
        remark = overrun.remark or f"; the {'tensor' if isinstance(inside, Mapping) else 'array'} has {extent} bytes"
        action = "reads" if isinstance(overrun.operation, Load) else "writes"
        fact = f"{action} {overrun.size} bytes at offset {at(overrun.offset, lane)}{remark}"
        return f"{verb(overrun.operation)} {name}\n{context.describe(*lane)}: {fact}"


def _outside(access: Access, spans: Sequence[tuple[int, int]]) -> Array | None:
    """The lanes that are within none of the spans, if there are any."""
    for start, end in spans:
        if start <= access.low and access.high + access.size <= end:
            return None
    lanes = access.mask
    for start, end in spans:
        lanes = lanes & ((access.offset < start) | (access.offset + access.size > end))
    return lanes if lanes.any() else None

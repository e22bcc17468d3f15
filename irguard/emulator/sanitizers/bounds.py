"""`out-of-bounds`: an access outside the tensor or LDS array that its pointer came from."""

from collections.abc import Sequence

from irguard.emulator.access import Access, verb
from irguard.emulator.addressing import Request, Stray
from irguard.emulator.arrays import Array, at
from irguard.emulator.batch import Batch
from irguard.emulator.observer import Observer
from irguard.emulator.operations import AddressOf, MemoryOperation
from irguard.emulator.sanitizers import names, provenance
from irguard.emulator.sanitizers.report import Report
from irguard.emulator.storage import LdsArray, Mapping
from irguard.model import Kind


class Bounds(Observer):
    def __init__(self, batch: Batch, report: Report) -> None:
        self._batch = batch
        self._report = report
        self._roots = provenance.roots(batch.kernel)
        self._tensors: dict[provenance.Roots, list[Mapping]] = {}
        self._arrays: dict[provenance.Roots, list[LdsArray]] = {}

    def request(self, request: Request) -> None:
        for access in request.accesses:
            if isinstance(access.storage, Mapping):
                self._check_global(access, access.storage)
            else:
                self._check_lds(access)
        for stray in request.strays:
            self._stray(request.operation, stray)

    def _tensors_of(self, operation: MemoryOperation) -> list[Mapping]:
        roots = self._roots[operation]
        if roots not in self._tensors:
            self._tensors[roots] = provenance.tensors(roots, self._batch.context.launch, self._batch.memory)
        return self._tensors[roots]

    def _arrays_of(self, operation: MemoryOperation) -> list[LdsArray]:
        roots, arrays = self._roots[operation], self._batch.lds.layout.arrays
        if roots not in self._arrays:
            symbols = {root.variable.name for root in roots if isinstance(root, AddressOf)}
            self._arrays[roots] = [array for name, array in arrays.items() if name in symbols]
        return self._arrays[roots]

    def _check_global(self, access: Access, mapping: Mapping) -> None:
        tensors, region = self._tensors_of(access.operation), mapping.region
        tensor = mapping if mapping in tensors or not tensors else tensors[0]
        lanes = _outside(access, [(mapping.lead, region.end - region.address)] if tensor is mapping else [])
        if lanes is not None:
            offset = access.offset + (region.address - tensor.region.start)
            extent = tensor.region.end - tensor.region.start
            self._add(
                access.operation,
                names.tensor(self._batch, access.operation, tensor),
                lanes,
                offset,
                access.size,
                extent,
            )

    def _check_lds(self, access: Access) -> None:
        arrays = self._arrays_of(access.operation)
        if arrays and (lanes := _outside(access, [(array.start, array.end) for array in arrays])) is not None:
            self._add_lds(access.operation, lanes, access.offset, access.size)

    def _stray(self, operation: MemoryOperation, stray: Stray) -> None:
        if stray.in_lds:
            self._add_lds(operation, stray.mask, stray.address, stray.size)
        elif tensors := self._tensors_of(operation):
            region = tensors[0].region
            offset, extent = stray.address - region.start, region.end - region.start
            message = self._describe(
                operation, names.tensor(self._batch, operation, tensors[0]), stray.mask, offset, stray.size, extent
            )
            self._batch.context.fail(Kind.OUT_OF_BOUNDS, message)

    def _add_lds(self, operation: MemoryOperation, lanes: Array, offset: Array, size: int) -> None:
        if arrays := self._arrays_of(operation):
            start, end = arrays[0].start, arrays[0].end
            self._add(operation, str(arrays[0]), lanes, offset - start, size, end - start)
        else:
            self._add(operation, "LDS", lanes, offset, size, self._batch.lds.layout.size)

    def _add(self, operation: MemoryOperation, name: str, lanes: Array, offset: Array, size: int, extent: int) -> None:
        count = self._batch.context.count(lanes)
        self._report.add(
            Kind.OUT_OF_BOUNDS,
            operation.site,
            count,
            lambda: (self._describe(operation, name, lanes, offset, size, extent), None),
        )

    def _describe(
        self, operation: MemoryOperation, name: str, lanes: Array, offset: Array, size: int, extent: int
    ) -> str:
        lane = self._batch.context.first(lanes)
        where = self._batch.context.describe(*lane)
        return f"{verb(operation)} {name}\n{where}: {size} bytes at byte {at(offset, lane)}, but it has {extent}"


def _outside(access: Access, spans: Sequence[tuple[int, int]]) -> Array | None:
    """The lanes that are within none of the spans, if there are any."""
    if any(start <= access.low and access.high + access.size <= end for start, end in spans):
        return None
    lanes = access.mask
    for start, end in spans:
        lanes = lanes & ((access.offset < start) | (access.offset + access.size > end))
    return lanes if lanes.any() else None

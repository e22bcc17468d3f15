"""A launch's arguments, as the structs that the engine reads."""

import ctypes
from collections.abc import Container
from dataclasses import dataclass
from functools import cache
from math import prod

import numpy as np

from irguard.emulator.execution.dispatch import Dispatch
from irguard.emulator.memory import pointees
from irguard.emulator.memory.storage import Mapping
from irguard.emulator.memory.written import WrittenBytes
from irguard.kernel.arrays import Array
from irguard.kernel.operations import AddressOf, Parameter
from irguard.native.accesses import Pointee
from irguard.native.bytecode import Bytecode
from irguard.vm.structures import MOST_LEVELS, ExtentFields, LaunchFields, TensorFields


@dataclass
class TensorUse:
    mapping: Mapping
    cell: int
    is_read: bool = False
    is_written: bool = False


def _address_of(pointee: Pointee, dispatch: Dispatch) -> int:
    root = pointee.root
    assert root is not None
    return (
        pointees.address_in(root, dispatch.launch)
        if isinstance(root, Parameter)
        else dispatch.symbols[root.variable.name]
    )


def tensor_uses(bytecode: Bytecode, dispatch: Dispatch) -> list[TensorUse]:
    uses: dict[Mapping, TensorUse] = {}
    for pointee in bytecode.pointees:
        if not pointee.is_in_lds and (mapping := dispatch.memory.find(_address_of(pointee, dispatch))):
            use = uses.setdefault(mapping, TensorUse(mapping, mapping.region.address & -mapping.region.address))
            use.cell = min(use.cell, pointee.cell)
            use.is_read |= pointee.is_read
            use.is_written |= pointee.is_written
    return list(uses.values())


class Binding:
    """It keeps alive all that `fields` points to. With no `written`, every byte counts as holding data."""

    def __init__(
        self,
        vm: ctypes.CDLL,
        bytecode: Bytecode,
        dispatch: Dispatch,
        uses: list[TensorUse],
        written: WrittenBytes | None,
        block_costs: Array,
        step_budget: int,
        reads_to_mark: Container[Mapping],
    ) -> None:
        self._kept: list[object] = [bytecode.encoded(vm), block_costs, bytecode.tables]
        launch, kernel, (code, _) = dispatch.launch, dispatch.kernel, bytecode.encoded(vm)
        batch = dispatch.batch(np.zeros((1, 3), np.int64))
        _, waves, wave_size = batch.context.shape
        a, constants = bytecode.assembler, np.empty((len(bytecode.fixed), waves, wave_size), np.uint32)
        constants[: len(a.constants)] = np.array(list(a.constants.values()), np.uint32)[:, None, None]
        for plane, lanes in a.lane_constants.items():
            constants[bytecode.places[plane]] = lanes
        for value in a.launch_values:
            first = bytecode.places[value.planes[0]]
            constants[first : first + len(value.planes)] = _words(batch.evaluate(value.operation))
        places = {use.mapping: place for place, use in enumerate(uses)}
        tensors = [self._tensor(use, written, reads_to_mark) for use in uses]
        extents = [_extent(pointee, dispatch, places) for pointee in bytecode.pointees]
        lds_cell = min((each.cell for each in bytecode.pointees if each.is_in_lds), default=16)
        self.fields = LaunchFields(
            code=code.ctypes.data,
            constants=self._keep(constants),
            tables=bytecode.tables.ctypes.data,
            loops=self._keep(np.array([_inner_loop(*each) for each in a.numpy_loops], np.uint64)),
            tensors=self._keep(np.frombuffer(b"".join(map(bytes, tensors)), np.uint8).copy()),
            extents=self._keep(np.frombuffer(b"".join(map(bytes, extents)), np.uint8).copy()),
            block_costs=block_costs.ctypes.data,
            step_budget=step_budget,
            code_length=len(code),
            constant_count=len(constants),
            plane_count=bytecode.plane_count,
            block_count=len(kernel.blocks),
            edge_count=len(kernel.edges),
            tensor_count=len(uses),
            lanes=waves * wave_size,
            threads=prod(launch.block),
            wave_size=wave_size,
            grid=tuple(launch.grid),
            lds_bytes=dispatch.layout.size,
            lds_cell_shift=lds_cell.bit_length() - 1,
            barrier_completes_stores=kernel.memory_model.barrier_completes_global_stores,
        )

    def _keep(self, array: Array) -> int:
        self._kept.append(array)
        return array.ctypes.data

    def _tensor(self, use: TensorUse, written: WrittenBytes | None, reads_to_mark: Container[Mapping]) -> TensorFields:
        region, notes_reads = use.mapping.region, use.is_read and (use.is_written or use.mapping in reads_to_mark)
        cell_shift = use.cell.bit_length() - 1 if use.is_written or notes_reads else 0
        fields = TensorFields(region.address, region.size, None, 0, cell_shift, use.is_written, notes_reads)
        if written and use.is_read and not (known := written.of(use.mapping)).is_complete:
            history, fields.has_data = known.history()
            fields.history = self._keep(history)
        return fields


def _words(value: Array) -> Array:
    """A value of the interpreter's, shaped (word, wave, lane)."""
    octets = np.ascontiguousarray(value[0]).view(np.uint8)
    if spare := -octets.shape[2] % 4:
        octets = np.concatenate([octets, np.zeros((*octets.shape[:2], spare), np.uint8)], axis=2)
    return octets.view(np.uint32).transpose(2, 0, 1)


def _extent(pointee: Pointee, dispatch: Dispatch, places: dict[Mapping, int]) -> ExtentFields:
    if pointee.is_in_lds:
        root, layout = pointee.root, dispatch.layout
        array = layout.arrays[root.variable.name] if isinstance(root, AddressOf) else layout.whole
        return ExtentFields(array.start, array.end)
    if (mapping := dispatch.memory.find(address := _address_of(pointee, dispatch))) is None:
        return ExtentFields()
    region = mapping.region
    views = [view for view in dispatch.launch.views if view.address == address and region.start <= address < region.end]
    if not views:
        return ExtentFields(region.start, region.end, tensor=places[mapping])
    levels, run = max(views, key=lambda view: prod(view.shape)).layout
    if len(levels) > MOST_LEVELS:
        return ExtentFields()
    end = region.end if levels else min(address + run, region.end)
    counts, strides = (tuple(level[side] for level in levels) for side in (0, 1))
    return ExtentFields(address, end, run, counts, strides, len(levels), places[mapping])


class _Ufunc(ctypes.Structure):
    """The start of `PyUFuncObject`, from NumPy's C API."""

    _fields_ = (
        ("head", ctypes.c_byte * object.__basicsize__),
        ("counts", ctypes.c_int * 4),
        ("functions", ctypes.POINTER(ctypes.c_uint64)),
        ("data", ctypes.POINTER(ctypes.c_uint64)),
    )


@cache
def _inner_loop(function: np.ufunc, signature: str) -> tuple[int, int]:
    """Its C function, and what that is passed."""
    fields, place = _Ufunc.from_address(id(function)), function.types.index(signature)
    return fields.functions[place], fields.data[place] if fields.data else 0

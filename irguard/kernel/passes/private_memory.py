"""`alloca`: all of a lane's private arrays become one vector of bytes, which each store replaces.

So private memory is an ordinary value, and whatever follows values through registers follows them through it too.
"""

from collections.abc import Sequence

import numpy as np

from irguard.ir import types
from irguard.kernel import arrays, graph
from irguard.kernel import operations as ops
from irguard.kernel.addresses import PRIVATE_APERTURE
from irguard.kernel.arrays import Array
from irguard.kernel.context import Context
from irguard.kernel.graph import Block
from irguard.kernel.operations import Compute, Moves, Operation, Value, verb
from irguard.kernel.passes import flat_accesses
from irguard.model import Kind

POINTER = types.Pointer(types.PRIVATE)
_FLAT = types.Pointer(types.FLAT)
MAX_BYTES = 4096
"""Of one lane's arrays together, since a store copies them all."""
_SPACING = 1 << 20
"""Between the addresses of two arrays, so that an address that is out of bounds still says which array it came from."""


def promote(blocks: Sequence[Block]) -> None:
    operations = graph.operations(blocks)
    allocations = [op for op in operations if isinstance(op, Compute) and op.meaning == "alloca"]
    if allocations:
        _split_flat_accesses(blocks)
        operations = graph.operations(blocks)
    accesses = {op for op in operations if isinstance(op, ops.MemoryOperation) and op.inputs[0].type == POINTER}
    if not accesses:
        return
    private = _PrivateArrays(allocations, max(access.size for access in accesses))
    if private.size > MAX_BYTES:
        raise allocations[0].site.unsupported(f"{private.size} private bytes a lane; the limit is {MAX_BYTES}")
    entering = {block: ops.new_phi(block.branch.site, private.type) for block in blocks[1:]}
    # All ones is a NaN in every float type, so what was never written shows in the results.
    entering[blocks[0]] = Value(private.type, np.full((1, 1, 1, private.type.count), 0xFF, np.uint8))
    replacements: dict[Operation, Operation] = {}
    for block in blocks:
        held = entering[block]
        for operation in block.operations:
            if isinstance(operation, ops.Load) and operation in accesses:
                replacements[operation] = private.load(operation, held)
            elif isinstance(operation, ops.Store) and operation in accesses:
                before, held = held, Value(private.type)
                replacements[operation] = private.store(operation, before, held)
            elif operation in accesses:
                raise operation.site.unsupported("an atomic on private memory")
        for edge in block.edges:
            edge.move(entering[edge.target], held)
    graph.replace(blocks, replacements)


def _split_flat_accesses(blocks: Sequence[Block]) -> None:
    """One that may lead to a private array becomes a private access, and if it may lead elsewhere, a flat one too."""
    operations = graph.operations(blocks)
    casts = {
        op.result
        for op in operations
        if isinstance(op, Compute) and op.meaning == "flat" and op.inputs[0].type == POINTER
    }
    if not casts:
        return
    stored = (it for op in operations if isinstance(op, ops.Store) for it in op.data if it.type == _FLAT)
    is_in_memory = any(not casts.isdisjoint(graph.pointer_origins(pointer)) for pointer in stored)
    for block in blocks:
        split: list[Operation] = []
        for operation in block.operations:
            is_flat = isinstance(operation, ops.Load | ops.Store) and operation.inputs[0].type == _FLAT
            origins = graph.pointer_origins(operation.inputs[0]) if is_flat else []
            is_loaded = is_in_memory and any(isinstance(it.definition, ops.Load) for it in origins)
            if isinstance(operation, ops.Load | ops.Store) and (is_loaded or not casts.isdisjoint(origins)):
                split += flat_accesses.split(operation, POINTER, None if casts.issuperset(origins) else _is_private)
            else:
                split.append(operation)
        block.operations = split


def _is_private(flat: Array) -> Array:
    return np.asarray(flat >> 32 == PRIVATE_APERTURE >> 32)


class _PrivateArrays:
    def __init__(self, allocations: Sequence[Compute], widest: int) -> None:
        """Replaces each allocation's input, its size, by its address. Array 0 is empty, and stands for no array."""
        sizes = [0]
        for number, allocation in enumerate(allocations, 1):
            assert allocation.inputs[0].constant is not None
            sizes.append(int(allocation.inputs[0].constant.item()))
            allocation.inputs = (Value(POINTER, arrays.from_bits(POINTER, [number * _SPACING])),)
        self._sizes = np.array(sizes)
        self._starts = np.cumsum(sizes) - sizes
        self.size = sum(sizes)
        self.type = types.Vector(types.I8, self.size + widest)
        """The spare bytes take the accesses of lanes that have none of their own."""

    def load(self, load: ops.Load, held: Value) -> Compute:
        def read(context: Context, held: Array, pointer: Array) -> Array:
            places = self._places(context, load, pointer)
            if places.size == load.size:  # the same in every lane, which is usual and many times quicker
                octets = held.take(places.ravel(), axis=3)
            else:
                octets = np.take_along_axis(held, places, axis=3)
            return arrays.reinterpret(octets, load.dtype)

        return Compute(load.site, (held, *load.inputs), read, Moves(), True, "read", result=load.result)

    def store(self, store: ops.Store, before: Value, after: Value) -> Compute:
        def write(context: Context, held: Array, pointer: Array, data: Array) -> Array:
            places = self._places(context, store, pointer)
            lanes = np.broadcast_shapes(held.shape[:3], places.shape[:3], data.shape[:3])
            changed = np.broadcast_to(held, (*lanes, held.shape[3])).copy()
            if places.size == store.size:
                changed[..., places.item(0) : places.item(0) + store.size] = arrays.reinterpret(data, np.uint8)
            else:
                np.put_along_axis(changed, places, arrays.reinterpret(data, np.uint8), axis=3)
            return changed

        return Compute(store.site, (before, *store.inputs), write, Moves((0, 2)), True, "", result=after)

    def _places(self, context: Context, access: ops.MemoryOperation, pointer: Array) -> Array:
        """Where in the vector each byte of the access is."""
        address, size = pointer.astype(np.int64), access.size
        number = np.minimum((address + _SPACING // 2) // _SPACING, len(self._sizes) - 1)
        offset, extent = address - number * _SPACING, self._sizes[number]
        outside = (offset < 0) | (offset + size > extent)
        if (lanes := outside & context.active & (address != flat_accesses.absent(POINTER))).any():
            lane, action = context.first(lanes), "reads" if isinstance(access, ops.Load) else "writes"
            start, length = arrays.at(offset, lane), arrays.at(extent, lane)
            fact = f"{action} {size} bytes at offset {start}; the array has {length} bytes"
            context.fail(Kind.OUT_OF_BOUNDS, f"{verb(access)} a private array\n{context.describe(*lane)}: {fact}")
        return np.where(outside, self.size, self._starts[number] + offset) + np.arange(size)

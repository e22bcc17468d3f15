"""The pieces into which a tensor map cuts a tile, after "Tensors" in the PTX ISA."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from irguard.ir import tensor_map
from irguard.kernel.arrays import Array, compact, concatenate, reinterpret, signed
from irguard.kernel.context import Context
from irguard.kernel.instructions.nvvm.conversions import to_tf32
from irguard.kernel.instructions.nvvm.swizzle import swizzled
from irguard.model import Kind

PIECE_SIZES = (16, 8, 4, 2, 1)
_SIZES = np.array([dtype.itemsize for dtype in tensor_map.ELEMENTS])
_NAN = np.frombuffer(bytes.fromhex("f77f") * 8, np.uint8)
"""What a card fills with, in every float type."""


def _field(octets: Array, name: str) -> Array:
    fields = reinterpret(octets, tensor_map.LAYOUT)[name]
    return compact(fields.reshape(*octets.shape[:-1], -1).astype(np.int64))


def element_of(octets: Array) -> np.dtype:
    """Of the first map. `pieces` has checked that all agree."""
    return tensor_map.ELEMENTS[int(reinterpret(octets, tensor_map.LAYOUT)["elemtype"].item(0))]


def size_of(octets: Array) -> Array:
    """A tile's bytes."""
    box = np.where(np.arange(5) <= _field(octets, "rank"), _field(octets, "box_dim"), 1)
    element = _SIZES.take(_field(octets, "elemtype"), mode="clip")
    return np.asarray(box.prod(axis=3, keepdims=True) * element).astype(np.uint32)


def _fail(context: Context, kind: Kind, fact: str, lanes: Array) -> None:
    if (lanes := np.asarray(lanes.any(axis=3, keepdims=True))).any():
        context.fail(kind, f"a tile that TMA cannot copy\n{context.describe(*context.first(lanes)[:2])}: {fact}")


def _check(context: Context, rank: int, octets: Array, first: Array) -> None:
    fail = partial(_fail, context)
    box, strides = _field(octets, "box_dim")[..., :rank], _field(octets, "global_stride")[..., : rank - 1]
    is_wrong = (_field(octets, "rank") != rank - 1) | (box < 1) | (box > 256)
    fail(Kind.ERROR, f"its descriptor is not a tensor map of {rank} dimensions", is_wrong)
    if box.size > rank or any(_field(octets, name).size > 1 for name in ("elemtype", "fill_mode")):
        context.unsupported("tensor maps whose tiles differ between waves")
    if _field(octets, "elemtype").item() >= len(_SIZES) or (_field(octets, "element_stride")[..., :rank] != 1).any():
        context.unsupported("a tensor map with strided or packed elements")
    if _field(octets, "interleave_layout").any():
        context.unsupported("an interleaved tensor map")
    fail(Kind.MISALIGNED, "the tensor's address is no multiple of 16", _field(octets, "global_address") % 16 != 0)
    fail(Kind.MISALIGNED, "a stride of the tensor is no multiple of 16 bytes", strides % 16 != 0)
    fail(Kind.MISALIGNED, "its rows start at no multiple of 16 bytes", first * element_of(octets).itemsize % 16 != 0)


def pieces(rank: int, loads: bool, context: Context, octets: Array, corner: Array, waves: Array) -> Array:
    """A lane for each piece: its offset in the tensor, or -1 if it is outside; its offset in the tile; its size."""
    if not (waves & context.active).any():
        return np.zeros((1, 1, 1, 3), np.uint64)
    corner = signed(corner).astype(np.int64)
    _check(context, rank, octets, corner[..., :1])
    element, box = element_of(octets).itemsize, _field(octets, "box_dim")[..., :rank].ravel().tolist()
    extents, strides = _field(octets, "global_dim"), _field(octets, "global_stride")
    # A card stores the last 16 bytes of a row whole, even if the tensor ends within them.
    row_bytes = extents[..., :1] * element if loads else -(-extents[..., :1] * element // 16) * 16
    edge = np.clip(row_bytes - corner[..., :1] * element, 0, box[0] * element)
    size = next(size for size in PIECE_SIZES if not (edge % size).any())
    place = np.arange(0, element * int(np.prod(box)), size).reshape(1, 1, -1, 1)
    row, offset = np.divmod(place, box[0] * element)
    offset = offset + corner[..., :1] * element
    inside = (offset >= 0) & (offset < row_bytes)
    for axis in range(1, rank):
        row, index = np.divmod(row, box[axis])
        index = index + corner[..., axis, None]
        offset = offset + index * strides[..., axis - 1, None]
        inside = inside & (index >= 0) & (index < extents[..., axis, None])
    return concatenate(np.where(inside, offset, -1), place, np.full((1, 1, 1, 1), size)).view(np.uint64)


def in_lds(context: Context, octets: Array, start: Array, place: Array) -> Array:
    _fail(context, Kind.MISALIGNED, "its address in LDS is no multiple of 128", context.active & (start % 128 != 0))
    return swizzled(start + place, 16 << _field(octets, "swizzle_mode")).astype(np.uint32)


def as_loaded(octets: Array, inside: Array, data: Array) -> Array:
    """What lands in LDS: zeros or NaNs outside the tensor, and tf32 rounded."""
    fields = reinterpret(octets, tensor_map.LAYOUT)
    if fields["elemtype"].item(0) == tensor_map.TF32 and data.shape[3] >= 4:
        data = reinterpret(to_tf32(reinterpret(data, np.float32), "rn"), np.uint8)
    return np.where(inside, data, _NAN[: data.shape[3]] * bool(fields["fill_mode"].item(0)))


def taint_as_loaded(args: Sequence[Array], taints: Sequence[Array]) -> Array:
    return np.asarray(taints[2] * args[1])

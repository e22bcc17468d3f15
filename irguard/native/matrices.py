"""Lowers matrix products. Where each element lies is read off the interpreter's unpacking."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, cast

import numpy as np

from irguard.ir import types
from irguard.kernel.arrays import Array
from irguard.kernel.matrix_product import Unpacking
from irguard.kernel.minifloats import E8M0
from irguard.kernel.named import NARROW, Named
from irguard.kernel.operations import Compute, Value
from irguard.native.arithmetic import NamedUse, lowers, split
from irguard.native.assembler import ZERO, Assembler, Bytes, Lacking, Plane, bytes_of
from irguard.native.floats import as_f32, float_constant
from irguard.native.minifloats import looked_up
from irguard.native.waves import sources_of
from irguard.vm.structures import TILE_COLUMNS, TILE_ROWS

_WIDE = {"f16": types.F16, "bf16": types.BF16, "f32": types.F32, "xf32": types.F32}


class _FactorLayout(NamedTuple):
    """A wave's words are counted through the lanes of one plane after another."""

    places: Array
    """Of each row, among the words that hold one k."""
    starts: Array
    """For each k, the first of those words."""
    scale_starts: Array
    """The same, in the plane of scales."""


def unpacked(a: Assembler, unpacking: Unpacking, value: Bytes, *scales: Bytes) -> Bytes:
    """Each of a lane's elements as an f32, and then its scale. Unlike the interpreter's, they stay in their lanes."""
    decode, value = unpacking.decode, value[slice(*unpacking.rows.used)]
    if not isinstance(decode, Named) or decode.name not in (*_WIDE, NARROW):
        raise Lacking("a matrix of this format")
    if decode.name == NARROW:
        planes = looked_up(a, decode.detail, value)
    else:
        type = _WIDE[decode.name]
        planes = [as_f32(a, x, type) for x in split(value, len(value) * 8 // type.bits)]
    if decode.name == "xf32":
        planes = [a.compute("to_xf32", plane) for plane in planes]
    if unpacking.scale_rows:
        if len(scale := scales[0][slice(*unpacking.scale_rows.used)]) != 1:
            raise Lacking("several scales in a lane")
        planes += looked_up(a, E8M0, scale)
    return bytes_of(planes, 4 * len(planes))


@lru_cache(maxsize=256)
def _layout(unpacking: Unpacking, count: int, lanes: int) -> _FactorLayout:
    """For so many elements in a lane."""
    decode = cast(Named, unpacking.decode)
    bits = decode.detail.bits if decode.name == NARROW else _WIDE[decode.name].bits
    size, in_a_byte = count * bits // 8, max(8 // bits, 1)
    lane, byte = np.divmod(sources_of(unpacking.rows, lanes, size)[0, 0, ..., :: max(bits // 8, 1), None], size)
    (words, *other_blocks) = ((byte * 8 // bits + np.arange(in_a_byte)) * lanes + lane).reshape(*lane.shape[:2], -1)
    places, starts = words[:, 0] - words[0, 0], words[0]
    scale_words = np.broadcast_to(places[:, None], words.shape)
    if unpacking.scale_rows:
        blocks = sources_of(unpacking.scale_rows, lanes, 8)[0, 0, 0] // 8
        scale_words = np.repeat(blocks, len(starts) // blocks.shape[1], axis=1)
    for each in (words, scale_words):
        if other_blocks or (each != places[:, None] + each[0]).any() or (each[0] % lanes + len(places) > lanes).any():
            raise Lacking("a matrix with this layout")
    if sorted(places) != list(range(len(places))):
        raise Lacking("a matrix with this layout")
    return _FactorLayout(places, starts, scale_words[0])


def _factor(factor: Value, planes: Sequence[Plane], lanes: int) -> tuple[_FactorLayout, Sequence[Plane], Plane | None]:
    """Also the planes of its elements, and that of any scales."""
    if not isinstance(factor.definition, Compute) or not isinstance(factor.definition.function, Unpacking):
        raise Lacking("a constant matrix")
    unpacking = factor.definition.function
    planes, scales = (planes[:-1], planes[-1]) if unpacking.scale_rows else (planes, None)
    return _layout(unpacking, len(planes), lanes), planes, scales


@lowers("multiply add")
def _multiply_add(a: Assembler, call: NamedUse) -> Bytes:
    lanes, addend, element = call.wave_size, a.words(call.args[2]), types.element_of(call.type)
    left, x, x_scales = _factor(call.operation.inputs[0], a.words(call.args[0]), lanes)
    right, y, y_scales = _factor(call.operation.inputs[1], a.words(call.args[1]), lanes)
    height, width, depth = len(left.places), len(right.places), len(left.starts)
    is_tiled = not (height % TILE_ROWS or width % TILE_COLUMNS or lanes % width or (np.diff(right.places) != 1).any())
    is_whole = depth == len(right.starts) and height * width == len(addend) * lanes
    if not is_tiled or not is_whole or element not in (types.F32, types.I32):
        raise Lacking("a matrix product of this form")
    name, tables, scales = "multiply_add", [left.places, left.starts, right.starts], []
    if (x_scales, y_scales) != (None, None):
        name, tables = "multiply_add_scaled", [*tables, left.scale_starts, right.scale_starts]
        scales = [float_constant(a, 1) if each is None else each for each in (x_scales, y_scales)]
    numbers = [len(x), len(y), height, width, depth, a.table(np.concatenate(tables))]
    if element == types.F32:
        return a.emit(name, [*x, *y, *addend, *scales], numbers, size=4 * len(addend))
    product = a.words(a.emit(name, [*x, *y, *[ZERO] * len(addend), *scales], numbers, size=4 * len(addend)))
    sums = [a.compute("add", a.compute("to_signed", each), c) for each, c in zip(product, addend, strict=True)]
    return bytes_of(sums, 4 * len(sums))

"""`wgmma`: four warps multiply 64 rows, and read their operands from shared memory through descriptors.

Each warp loads its 16 rows of A and all of B, 16 bytes to a lane, in as many lanes as that takes. The result is there
at once, but the loads count as in flight until their group is waited for.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from irguard.ir import types
from irguard.kernel.arrays import Array, reinterpret
from irguard.kernel.context import Context
from irguard.kernel.instructions.nvvm.block import SHARED, TYPES, Ptx, statement
from irguard.kernel.instructions.nvvm.matrix import (
    ACCUMULATORS,
    ELEMENT_BYTES,
    Rows,
    decoder,
    from_registers,
    multiply_add,
    shape_of,
)
from irguard.kernel.instructions.nvvm.swizzle import swizzled
from irguard.kernel.lanes import as_waves, of_each_wave
from irguard.kernel.operations import Counter, Mark, Moves, Spread
from irguard.model import targets

_WIDTHS = np.array([16, 128, 64, 32])
"""By a descriptor's swizzle mode."""
_PIECE = types.Vector(types.I8, 16)


@cache
def _pieces(rows: int, is_transposed: bool) -> tuple[Array, Array]:
    """For each piece: its line, which is a row or, if transposed, a value of k; and its first byte in that line."""
    line, piece = np.divmod(np.arange(2 * rows).reshape(1, 1, -1, 1), rows // 8 if is_transposed else 2)
    return line, 16 * piece


def _addresses(context: Context, descriptor: Array, rows: int, is_transposed: bool, by_warp: bool) -> Array:
    """After "Shared Memory Matrix Layout" in the PTX ISA. Lines come in groups of eight."""
    fields = of_each_wave(context, descriptor).astype(np.int64)
    if (fields >> 49 & 7).any():
        context.unsupported("a descriptor with a base offset")
    start, leading, stride = ((fields >> at & 0x3FFF) << 4 for at in (0, 16, 32))
    width, (line, byte) = _WIDTHS[fields >> 62 & 3], _pieces(rows, is_transposed)
    if by_warp:
        first = np.arange(context.shape[1]).reshape(1, -1, 1, 1) % 4 * rows
        line, byte = (line, byte + 2 * first) if is_transposed else (line + first, byte)
    if is_transposed:  # without a swizzle, the two strides change places
        leading, stride = np.where(width == 16, stride, leading), np.where(width == 16, leading, stride)
    address = start + line // 8 * stride + line % 8 * width + byte // width * leading + byte % width
    return swizzled(address, width).astype(np.uint32)


def _from_shared(p: Ptx, operand: str, name: str, rows: int, is_transposed: bool, by_warp: bool) -> Rows:
    b, decode, k = p.b, decoder(p.b, name), 32 // ELEMENT_BYTES[name]

    def locate(context: Context, descriptor: Array) -> Array:
        return _addresses(context, descriptor, rows, is_transposed, by_warp)

    def arrange(pieces: Array) -> Array:
        if is_transposed:
            pieces = reinterpret(pieces, np.uint16).reshape(*pieces.shape[:2], k, rows).swapaxes(2, 3)
        return reinterpret(pieces.reshape(*pieces.shape[:2], 32, -1), np.uint8)

    address = b.compute(locate, p.read(operand, types.I64), type=SHARED, flow=Spread.LANE, contextual=True)
    with as_waves(b):
        pieces = b.load(address, _PIECE, counter=Counter.MATRIX)
    octets = b.compute(arrange, pieces, type=types.Vector(types.I8, rows), flow=Moves())
    type = types.Vector(types.F32, rows * k // 32)

    def taint(_: object, taints: Sequence[Array]) -> Array:
        return np.asarray(reinterpret(taints[0], f"u{ELEMENT_BYTES[name]}") != 0)

    return Rows(b.compute(decode, octets, type=type, flow=taint), (rows, k))


@statement("wgmma.mma_async.sync.aligned")
def warpgroup_product(p: Ptx) -> None:
    b, (_, n, k) = p.b, shape_of(p)
    b.require(targets.HOPPER)
    result, left, right = p.need(*ACCUMULATORS), p.need(*ELEMENT_BYTES), p.need(*ELEMENT_BYTES)
    target, a, operand, adds, *options = p.operands(4, 6, 7, 8)
    if any(p.number(scale) != 1 for scale in options[:2]):
        p.refuse("a negated operand")
    transposed = [bool(p.number(each)) for each in ("0", "0", *options[2:])]
    if a.startswith("{"):
        rows = from_registers(p, a, left, 16, k)
    else:
        rows = _from_shared(p, a, left, 16, transposed[-2], by_warp=True)
    columns = _from_shared(p, operand, right, n, transposed[-1], by_warp=False)
    addend = p.vector(target, TYPES[ACCUMULATORS[result]])
    addend = b.emit("select", addend.type, p.read(adds, types.I1), addend, b.constant(addend.type, 0))
    p.write(target, multiply_add(p, rows, columns, addend))


@statement("wgmma.commit_group.sync.aligned", "wgmma.wait_group.sync.aligned")
def group(p: Ptx) -> None:
    if "commit" in p.name:
        p.b.add(Mark(p.b.site, (), Counter.MATRIX))
    else:
        p.b.wait(Counter.MATRIX, p.number(p.operands(1)[0]))

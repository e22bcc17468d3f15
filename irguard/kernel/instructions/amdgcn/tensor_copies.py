"""gfx1250's copies of whole tiles between global memory and LDS, after LLVM's IntrinsicsAMDGPU.td.

A wave issues one, whichever of its lanes are active. It becomes ordinary accesses whose lanes are the tile's pieces.
How large those can be is known only when it runs, so there are accesses for each size, and all but one stay empty.

Every workgroup that a multicast names must ask for the tile itself, so each copies its own.
"""

import numpy as np

from irguard.ir import types
from irguard.kernel import tensor_descriptors
from irguard.kernel.addresses import MASKED_LDS, NOWHERE
from irguard.kernel.arrays import Array, compact, from_bits, signed
from irguard.kernel.builder import Builder, instruction
from irguard.kernel.context import Context
from irguard.kernel.instructions.amdgcn.lds import copy_from_lds
from irguard.kernel.lanes import as_waves, first_active
from irguard.kernel.operations import PLAIN, Copy, Counter, Mark, Moves, Spread, Value
from irguard.model import targets

_GLOBAL, _LDS = types.Pointer(types.GLOBAL), types.Pointer(types.LDS)
_ADDRESS_BITS = 57


@instruction(*(f"llvm.amdgcn.tensor.{way}.lds{form}" for way in ("load.to", "store.from") for form in ("", ".d2")))
def copy_tile(b: Builder) -> None:
    b.require(targets.GFX1250)
    loads = "load" in b.stem
    # Word by word, so that each address is still known to come from its own tensor or array.
    words = [b.emit("extractelement", types.I32, b.args[0], b.constant(types.I32, place)) for place in range(4)]
    others = (b.args[1], *[b.constant(b.args[0].type, 0)] * 2) if b.stem.endswith("d2") else b.args[1:4]
    control, start, low, high, *groups = (_scalar(b, value) for value in (*words, *others))
    base = b.compute(_base, low, high, type=_GLOBAL)

    def cut(context: Context, *groups: Array) -> Array:
        return tensor_descriptors.pieces(context, groups, loads=loads)

    with as_waves(b):
        b.emitted.append(Mark(b.site, (), Counter.TENSOR))
        pieces = b.compute(cut, control, *groups, type=types.Vector(types.I64, 3), flow=Spread.LANE, contextual=True)
        for size in tensor_descriptors.PIECE_SIZES:
            in_tensor, in_lds = _addresses(b, base, pieces, size), _addresses(b, b.bitcast(start, _LDS), pieces, size)
            if loads:
                data = b.load(in_tensor, types.Vector(types.I8, size), counter=None)
                b.emitted.append(Copy(b.site, (in_lds, data), False, data.type, 1, PLAIN, Counter.TENSOR, False))
            else:
                copy_from_lds(b, in_lds, in_tensor, size, Counter.TENSOR)


def _scalar(b: Builder, value: Value) -> Value:
    def read(context: Context, x: Array) -> Array:
        return compact(first_active(context, x))

    return b.compute(read, value, type=value.type, flow=Moves(), contextual=True)


def _base(low: Array, high: Array) -> Array:
    return np.asarray((high.astype(np.uint64) << 32 | low) & (1 << _ADDRESS_BITS) - 1)


def _addresses(b: Builder, base: Value, pieces: Value, size: int) -> Value:
    column, absent = (0, NOWHERE % 2**64) if base.type == _GLOBAL else (1, MASKED_LDS.start)
    nowhere = from_bits(base.type, [absent])

    def addresses(base: Array, pieces: Array) -> Array:
        if pieces[0, 0, 0, 2] != size:
            return nowhere
        offset = pieces[..., column : column + 1]
        return np.where(signed(offset) < 0, nowhere, base + offset.astype(base.dtype))

    return b.compute(addresses, base, pieces, type=base.type, flow=Spread.LANE)

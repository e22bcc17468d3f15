"""TMA's copies of a tile between a tensor and shared memory, and the tensor maps that a kernel makes for them.

One thread issues a copy. It becomes ordinary accesses whose lanes are the tile's pieces. How large a load's
can be is known only when it runs, so there are accesses for each size, of which a predicate chooses one.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from irguard.ir import tensor_map, types
from irguard.kernel.addresses import ARGUMENT_SPACING, OWN_ARGUMENTS
from irguard.kernel.arrays import Array, reinterpret, signed, waves_of
from irguard.kernel.builder import Builder
from irguard.kernel.context import Context
from irguard.kernel.instructions.nvvm import tiles
from irguard.kernel.instructions.nvvm.block import GLOBAL, SHARED, Ptx, statement
from irguard.kernel.instructions.nvvm.memory import SCOPES, without_hints
from irguard.kernel.instructions.nvvm.syntax import members
from irguard.kernel.lanes import as_waves, lane_id, of_each_wave
from irguard.kernel.operations import PLAIN, Converge, Copy, Counter, Mark, Moves, Parameter, Signal, Spread, Value
from irguard.model import targets

_MAP = types.Vector(types.I8, tensor_map.LAYOUT.itemsize)
_REDUCTIONS: dict[str, Callable[[Array, Array], Array]] = {
    "add": np.add,
    "min": np.fmin,
    "max": np.fmax,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}


def _read_map(b: Builder, address: Value) -> tuple[Value, Value]:
    """Its bytes, and its tensor's address. That is a parameter if the map plainly is one, so its tensor is known."""
    if address.constant is not None:
        index, always = (int(address.constant.item()) - OWN_ARGUMENTS) // ARGUMENT_SPACING, replace(b, predicate=None)
        octets, base = (always.define(Parameter(b.site, (), index, 0, result=Value(it))) for it in (_MAP, GLOBAL))
        return octets, base

    def or_argument(context: Context, address: Array, loaded: Array) -> Array:
        for index, given in enumerate(context.launch.args):
            if len(given) == _MAP.count:
                loaded = np.where(
                    address == OWN_ARGUMENTS + index * ARGUMENT_SPACING, np.frombuffer(given, "u1"), loaded
                )
        return loaded

    in_memory = b.compute(lambda address: address >> 48 != OWN_ARGUMENTS >> 48, address, type=types.I1)
    loaded = b.when(in_memory).load(address, _MAP, align=16)
    octets = b.compute(or_argument, address, loaded, type=_MAP, flow=Moves((1,)), contextual=True)
    base = b.compute(lambda x: reinterpret(x[..., :8], np.uint64), octets, type=GLOBAL, flow=Moves(), meaning="read")
    return octets, base


def _issuing_waves(context: Context, lanes: Array) -> Array:
    lanes = lanes & context.active
    if (context.all_lanes(lanes).sum(axis=2) > 1).any():
        context.unsupported("several lanes of one wave issue it")
    return waves_of(lanes)


class _TileCopy:
    def __init__(self, p: Ptx, in_tensor: str, in_lds: str, *, loads: bool) -> None:
        b = p.b
        b.require(targets.HOPPER)
        p.take("tile")
        rank, (place, coordinates) = int(p.need("1d", "2d", "3d", "4d", "5d")[0]), members(in_tensor)
        lanes = b.predicate or b.constant(types.I1, 1)

        def of_issuer(value: Value) -> Value:
            return b.compute(of_each_wave, value, lanes, type=value.type, flow=Moves(), contextual=True)

        self.map, self._base = map(of_issuer, _read_map(b, p.address(place, GLOBAL)))
        self._start = of_issuer(p.address(in_lds, SHARED))
        waves = b.compute(_issuing_waves, lanes, type=types.I1, contextual=True)
        self._b = replace(b, predicate=waves)
        inputs = self.map, of_issuer(p.vector(coordinates, types.I32)), waves
        self._pieces = b.compute(
            partial(tiles.pieces, rank, loads),
            *inputs,
            type=types.Vector(types.I64, 3),
            flow=Spread.LANE,
            contextual=True,
        )

    def of_size(self, size: int) -> tuple[Builder, Value, Value, Value]:
        """A builder for pieces of this size; whether each is inside the tensor; and its addresses there and in LDS."""
        b = self._b

        def column(place: int, type: types.Type, function: Callable[[Array], Array]) -> Value:
            def run(pieces: Array) -> Array:
                return function((pieces if pieces[0, 0, 0, 2] == size else pieces[:1, :1, :1])[..., place : place + 1])

            return b.compute(run, self._pieces, type=type, flow=Spread.LANE)

        chosen = b.when(column(2, types.I1, lambda sizes: sizes[:1, :1, :1] == size))
        inside, offset = column(0, types.I1, lambda x: signed(x) >= 0), column(0, types.I64, lambda x: x)
        places = self.map, self._start, column(1, types.I32, lambda x: x.astype(np.uint32))
        in_lds = b.compute(tiles.in_lds, *places, type=SHARED, flow=Spread.LANE, contextual=True)
        return chosen, inside, b.offset(self._base, offset), in_lds


@statement("cp.async.bulk.tensor")
def copy_tile(p: Ptx) -> None:
    if p.need("global", "shared::cta", "shared::cluster") == "global":
        _from_lds(p, None)
        return
    p.need("global")
    p.need("mbarrier::complete_tx::bytes")
    target, source, barrier = without_hints(p, 3)
    copy = _TileCopy(p, source, target, loads=True)
    with as_waves(p.b):
        for size in tiles.PIECE_SIZES:
            (b, inside, in_tensor, in_lds), type = copy.of_size(size), types.Vector(types.I8, size)
            loaded = b.when(inside).load(in_tensor, type, counter=None)
            data = b.compute(tiles.as_loaded, copy.map, inside, loaded, type=type, flow=tiles.taint_as_loaded)
            b.add(Copy(b.site, (in_lds, data), False, type, 1, PLAIN, Counter.BULK_LOAD, False))
    b = p.b
    landed = b.compute(lambda x: -tiles.size_of(x), copy.map, type=types.I32, flow=Spread.LANE)
    b.add(Signal(b.site, (p.address(barrier, SHARED), b.constant(types.I32, 0), landed), Counter.BULK_LOAD))


@statement("cp.reduce.async.bulk.tensor")
def reduce_tile(p: Ptx) -> None:
    p.need("global")
    function = _REDUCTIONS[p.need(*_REDUCTIONS)]

    def combine(old: Array, new: Array, octets: Array) -> Array:
        dtype = tiles.element_of(octets)
        return reinterpret(function(reinterpret(old, dtype), reinterpret(new, dtype)), np.uint8)

    _from_lds(p, combine)


def _from_lds(p: Ptx, combine: Callable[..., Array] | None) -> None:
    p.need("shared::cta")
    p.need("bulk_group")
    target, source = without_hints(p, 2)
    copy = _TileCopy(p, target, source, loads=False)
    with as_waves(p.b):
        b, inside, in_tensor, in_lds = copy.of_size(16)
        b = b.when(inside)
        data = b.load(in_lds, types.Vector(types.I8, 16), counter=Counter.BULK_STORE)
        if combine:
            b.atomic(in_tensor, combine, data, copy.map)
        else:
            b.store(in_tensor, data)


@statement("cp.async.bulk.commit_group", "cp.async.bulk.wait_group")
def group(p: Ptx) -> None:
    p.take("read")
    if "commit" in p.name:
        p.b.add(Mark(p.b.site, (), Counter.BULK_STORE))
    else:
        p.b.wait(Counter.BULK_STORE, p.number(p.operands(1)[0]))


@statement("tensormap.replace.tile")
def replace_field(p: Ptx) -> None:
    assert tensor_map.LAYOUT.fields is not None
    p.need("b1024")
    p.need("b32", "b64")
    dtype, offset = tensor_map.LAYOUT.fields[p.need(*tensor_map.LAYOUT.fields)][:2]
    b, space = p.b, SHARED if p.need("global", "shared::cta") != "global" else GLOBAL
    place, *dimension, value = p.operands(3 if dtype.shape else 2)
    size = dtype.base.itemsize
    field = b.constant(types.I32, offset + size * (p.number(dimension[0]) if dimension else 0))
    b.store(b.offset(p.address(place, space), field), p.read(value, types.Int(8 * size)), align=size)


@statement("tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release")
def publish_map(p: Ptx) -> None:
    """The lanes of a warp meet, and copy a word each."""
    for modifiers in (SCOPES, ("sync",), ("aligned",)):
        p.need(*modifiers)
    b, (target, source, _) = p.b, p.operands(3)
    b.add(Converge(b.site, (), orders_stores=True))
    word = b.emit("mul", types.I32, lane_id(b), b.constant(types.I32, 4))
    data = b.load(b.offset(p.address(source, SHARED), word), types.I32, align=4)
    b.store(b.offset(p.address(target, GLOBAL), word), data, align=4)
    b.add(Converge(b.site, (), orders_stores=True))

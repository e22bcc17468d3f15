"""Where a thread is in its launch, and what the lanes of a warp exchange."""

from collections.abc import Callable

import numpy as np

from irguard.ir import types
from irguard.kernel.arrays import Array, compact, signed, unsigned
from irguard.kernel.builder import Builder
from irguard.kernel.context import Context
from irguard.kernel.instructions.nvvm.block import Ptx, statement
from irguard.kernel.lanes import gather, lane_id, lane_ids
from irguard.kernel.operations import Converge, Moves, Spread, Value
from irguard.kernel.vendors.nvidia import NVIDIA
from irguard.model import targets

_REGISTER = "llvm.nvvm.read.ptx.sreg."
_IDS = lane_ids(32)
_REDUCTIONS: dict[str, np.ufunc] = {
    "add": np.add,
    "min": np.minimum,
    "max": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}


@NVIDIA.instruction(*(f"{_REGISTER}{name}.{axis}" for name in ("tid", "ntid", "ctaid", "nctaid") for axis in "xyz"))
def position(b: Builder) -> Value:
    name, axis = b.name.removeprefix(_REGISTER).split(".")
    if name[0] != "n":
        return b.emit(f"llvm.amdgcn.{'workitem' if name == 'tid' else 'workgroup'}.id.{axis}", types.I32)

    def size(context: Context) -> Array:
        sizes = context.launch.block if name == "ntid" else context.launch.grid
        return np.full((1, 1, 1, 1), sizes["xyz".index(axis)], np.uint32)

    return b.compute(size, contextual=True)


@NVIDIA.instruction(f"{_REGISTER}laneid", f"{_REGISTER}lanemask_lt")
def lane(b: Builder) -> Value:
    return lane_id(b) if b.name.endswith("laneid") else b.compute(lambda ids: (1 << ids) - 1, lane_id(b))


def _taking_part(p: Ptx, operand: str) -> Value:
    """The lanes that the mask names. They have met here, so it is an error for one of them to be elsewhere."""
    b = p.b
    if b.predicate:
        p.refuse("a predicate on an exchange between lanes")
    b.add(Converge(b.site, (), orders_stores=False))

    def lanes(context: Context, mask: Array) -> Array:
        if mask.size == 1 and mask.item() == 0xFFFFFFFF and context.active.shape[2] == 1:
            return np.ones((1, 1, 1, 1), bool)
        named, active = mask >> _IDS & 1 != 0, context.all_lanes(context.active)
        if (active.any(axis=2, keepdims=True) & (named != active)).any():
            context.unsupported("its mask does not name exactly the lanes that reach it together")
        return active

    return b.compute(lanes, p.read(operand, types.I32), type=types.I1, flow=Spread.WAVE, contextual=True)


@statement("shfl.sync")
def shuffle(p: Ptx) -> None:
    p.need("b32")
    b, mode, (targets, data, *controls, mask) = p.b, p.need("up", "down", "bfly", "idx"), p.operands(5)

    def sources(lane: Array, bounds: Array) -> Array:
        """Negative where it is out of range."""
        ids, lane, bounds = signed(_IDS), signed(lane) & 31, signed(bounds)
        segment = bounds >> 8 & 31
        first = ids & segment
        last = first | bounds & 31 & ~segment
        source = {"up": ids - lane, "down": ids + lane, "bfly": ids ^ lane, "idx": first | lane & ~segment}[mode]
        return unsigned(np.where(source >= last if mode == "up" else source <= last, source, ids - 32))

    def exchange(context: Context, x: Array, source: Array, lanes: Array) -> Array:
        source = source & 31
        if lanes.shape[2] > 1 and (lanes & ~gather(lanes, source)).any():
            context.unsupported("it reads a lane that takes no part")
        return gather(x, compact(source) if mode == "idx" else source)

    source = b.compute(sources, *(p.read(each, types.I32) for each in controls), type=types.I32)
    inputs = p.read(data, types.I32), source, _taking_part(p, mask)
    target, _, in_range = map(str.strip, targets.partition("|"))
    p.write(target, b.compute(exchange, *inputs, type=types.I32, flow=Moves(), contextual=True))
    if in_range:
        p.write(in_range, b.emit("icmp", types.I1, source, b.constant(types.I32, 0), flags=("sge",)))


def _across(p: Ptx, function: Callable[[Array, Array], Array], type: types.Type, x: Value, mask: str) -> Value:
    """`function` gets `x` and the lanes that take part, at one shape."""

    def run(context: Context, x: Array, lanes: Array) -> Array:
        return function(*np.broadcast_arrays(context.all_lanes(x), lanes))

    return p.b.compute(run, x, _taking_part(p, mask), type=type, flow=Spread.WAVE, contextual=True)


def _ballot(x: Array, lanes: Array) -> Array:
    return np.asarray(((x & lanes) << _IDS).sum(axis=2, keepdims=True, dtype=np.uint32))


@statement("vote.sync")
def vote(p: Ptx) -> None:
    mode, (target, source, mask) = p.need("ballot", "all", "any", "uni"), p.operands(3)

    def decide(x: Array, lanes: Array) -> Array:
        votes, voters = _ballot(x, lanes), _ballot(lanes, lanes)
        every, some = votes == voters, votes != 0
        return np.asarray({"ballot": votes, "all": every, "any": some, "uni": every | ~some}[mode])

    type = types.I32 if p.need("b32", "pred") == "b32" else types.I1
    p.write(target, _across(p, decide, type, p.read(source, types.I1), mask))


@statement("redux.sync")
def reduce(p: Ptx) -> None:
    name, is_signed = p.need(*_REDUCTIONS), p.need("b32", "u32", "s32") == "s32"
    function, (target, source, mask) = _REDUCTIONS[name], p.operands(3)

    def run(x: Array, lanes: Array) -> Array:
        x = signed(x) if is_signed else x
        limits = np.iinfo(x.dtype)
        neutral = {"min": limits.max, "max": limits.min, "and": ~x.dtype.type(0)}.get(name, 0)
        return unsigned(function.reduce(x, axis=2, keepdims=True, dtype=x.dtype, where=lanes, initial=neutral))

    p.write(target, _across(p, run, types.I32, p.read(source, types.I32), mask))


@statement("activemask")
def active_mask(p: Ptx) -> None:
    p.need("b32")

    def run(context: Context) -> Array:
        return _ballot(lanes := context.all_lanes(context.active), lanes)

    p.write(p.operands(1)[0], p.b.compute(run, type=types.I32, contextual=True))


@statement("elect.sync")
def elect(p: Ptx) -> None:
    """Any one lane would do. The card takes the first."""
    b, (results, mask) = p.b, p.operands(2)
    b.require(targets.HOPPER)
    lanes = _taking_part(p, mask)
    first = b.compute(lambda x: x.argmax(axis=2, keepdims=True).astype(np.uint32), lanes, type=types.I32)
    number, _, is_chosen = map(str.strip, results.partition("|"))
    p.write(number, first)
    p.write(is_chosen, b.emit("icmp", types.I1, first, lane_id(b), flags=("eq",)))

"""Moving data between the lanes of a wave.

From the pseudocode in AMD's CDNA4, RDNA3 and RDNA4 instruction set guides, and LLVM's encodings of `swizzle()`.
"""

import numpy as np

from irguard.ir import types
from irguard.kernel.arrays import Array, compact, dtype_of, signed
from irguard.kernel.builder import Builder, instruction
from irguard.kernel.context import Context
from irguard.kernel.lanes import fetch, fetch_active, first_active, gather, lane_ids
from irguard.kernel.named import FIXED_PATTERN, Named
from irguard.kernel.operations import Moves, Spread, Value
from irguard.model import targets

_REDUCTIONS: dict[str, np.ufunc] = {
    **dict.fromkeys(("add", "sub", "fadd", "fsub"), np.add),
    **{
        f"{sign}{name}": function for name, function in (("min", np.minimum), ("max", np.maximum)) for sign in ("", "u")
    },
    **{name: getattr(np, f"bitwise_{name}") for name in ("and", "or", "xor")},
    "fmin": np.fmin,
    "fmax": np.fmax,
}
_PREDICATES = {
    "icmp": "eq ne ugt uge ult ule sgt sge slt sle",
    "fcmp": "false oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une true",
}


@instruction("llvm.amdgcn.readfirstlane")
def read_first_lane(b: Builder) -> Value:
    return b.compute(Named("first active", first_active), b.args[0], flow=Moves(), contextual=True)


@instruction("llvm.amdgcn.readlane")
def read_lane(b: Builder) -> Value:
    def read(context: Context, x: Array, lane: Array) -> Array:
        return fetch_active(context, x, first_active(context, lane) % context.shape[2])

    return b.compute(Named("read lane", read), *b.args, flow=Moves(), contextual=True)


@instruction("llvm.amdgcn.writelane")
def write_lane(b: Builder) -> Value:
    ids = lane_ids(b.target.wave_size)

    def write(context: Context, x: Array, lane: Array, old: Array) -> Array:
        return np.where(ids == first_active(context, lane) % ids.size, first_active(context, x), old)

    return b.compute(write, *b.args, flow=Moves((0, 2)), contextual=True)


@instruction("llvm.amdgcn.ds.bpermute")
def backward_permute(b: Builder) -> Value:
    def pull(context: Context, address: Array, x: Array) -> Array:
        return fetch(context, x, address // 4 % context.shape[2])

    return b.compute(Named("backward permute", pull), *b.args, flow=Moves((1,)), contextual=True)


@instruction("llvm.amdgcn.ds.permute")
def forward_permute(b: Builder) -> Value:
    def push(context: Context, address: Array, x: Array) -> Array:
        target, x, active = np.broadcast_arrays(address // 4 % context.shape[2], context.all_lanes(x), context.active)
        group, wave, lane, element = active.nonzero()
        # Of several senders to one lane, the highest wins.
        sender = np.full(x.shape, -1)
        np.maximum.at(sender, (group, wave, target[active], element), lane)
        return np.where(sender >= 0, gather(x, sender), np.zeros((), x.dtype))

    return b.compute(push, *b.args, flow=Moves((1,)), contextual=True)


@instruction("llvm.amdgcn.ds.swizzle")
def swizzle(b: Builder) -> Value:
    pattern, lane = b.immediate(1), lane_ids(b.target.wave_size)
    if pattern < 0x8000:
        keep, force, flip = pattern & 31, pattern >> 5 & 31, pattern >> 10
        source = (lane & (32 | keep) | force) ^ flip
    elif pattern < 0x8100:
        source = lane & 60 | pattern >> 2 * (lane & 3) & 3
    else:
        b.unsupported("only the bit mask and quad modes are emulated")
    move = Named(FIXED_PATTERN, lambda context, x: fetch(context, x, source))
    return b.compute(move, b.args[0], flow=Moves(), contextual=True)


@instruction("llvm.amdgcn.permlane16", "llvm.amdgcn.permlanex16")
def permute_rows(b: Builder) -> Value:
    b.require(targets.GFX11_AND_UP)
    lane = lane_ids(b.target.wave_size)
    row = lane & 48 ^ (16 if b.stem.endswith("x16") else 0)
    reads_inactive, zero_fill = b.immediate(4), b.immediate(5)

    def permute(context: Context, old: Array, x: Array, low: Array, high: Array) -> Array:
        selectors = np.where(lane & 8, first_active(context, high), first_active(context, low))
        source = row | selectors >> 4 * (lane & 7) & 15
        if reads_inactive:
            return fetch_active(context, x, source)
        return fetch(context, x, source, None if zero_fill else old)

    return b.compute(Named(FIXED_PATTERN, permute), *b.args[:4], flow=Moves((0, 1)), contextual=True)


@instruction("llvm.amdgcn.permlane16.swap", "llvm.amdgcn.permlane32.swap")
def swap_rows(b: Builder) -> Value:
    """Trade the odd rows of the first operand for the even rows of the second."""
    row = 16 if "permlane16" in b.stem else 32
    b.require(targets.CDNA4 + targets.GFX1250 if row == 16 else targets.CDNA4)
    lane = lane_ids(b.target.wave_size)
    odd, partner = lane & row != 0, lane ^ row

    def first(context: Context, x: Array, y: Array) -> Array:
        return np.where(odd, fetch_active(context, y, partner), x)

    def second(context: Context, x: Array, y: Array) -> Array:
        return np.where(odd, y, fetch_active(context, x, partner))

    halves = (Named(FIXED_PATTERN, half) for half in (first, second))
    return b.struct(*(b.compute(it, *b.args[:2], type=types.I32, flow=Moves((0, 1)), contextual=True) for it in halves))


@instruction("llvm.amdgcn.ballot")
def ballot(b: Builder) -> Value:
    if types.bits_of(b.type) < b.target.wave_size:
        b.reject(f"{b.type} cannot hold a mask of {b.target.wave_size} lanes")
    dtype = dtype_of(b.type)
    weights = 1 << lane_ids(b.target.wave_size).astype(dtype)

    def vote(context: Context, x: Array) -> Array:
        return compact(((x & context.active) * weights).sum(axis=2, keepdims=True, dtype=dtype))

    return b.compute(Named("ballot", vote), b.args[0], flow=Spread.WAVE, contextual=True)


@instruction(*(f"llvm.amdgcn.wave.reduce.{name}" for name in _REDUCTIONS))
def reduce_active(b: Builder) -> Value:
    """After LLVM's AMDGPUUsage.rst. The second operand asks for a strategy, which changes only a float sum's order."""
    name = b.stem.rpartition(".")[2]

    def reduce(context: Context, x: Array) -> Array:
        x, active = np.broadcast_arrays(context.all_lanes(signed(x) if name in ("min", "max") else x), context.active)
        # A lane that takes no part repeats another's value, or adds nothing.
        neutral = np.zeros((), x.dtype) if _REDUCTIONS[name] in (np.add, np.bitwise_xor) else first_active(context, x)
        result = _REDUCTIONS[name].reduce(np.where(active, x, neutral), axis=2, keepdims=True, dtype=x.dtype)
        return compact((-result if name.endswith("sub") else result).view(dtype_of(b.type)))

    return b.compute(reduce, b.args[0], flow=Spread.WAVE, contextual=True)


@instruction("llvm.amdgcn.icmp", "llvm.amdgcn.fcmp")
def compare_all(b: Builder) -> Value:
    """The predicate is given by its number in LLVM's `CmpInst`."""
    opcode = b.stem.rpartition(".")[2]
    predicate = dict(enumerate(_PREDICATES[opcode].split(), 32 if opcode == "icmp" else 0)).get(b.immediate(2))
    return b.emit(
        "llvm.amdgcn.ballot", b.type, b.emit(opcode, types.I1, *b.args[:2], flags=(predicate or b.unsupported(),))
    )


@instruction("llvm.amdgcn.permlane64")
def swap_halves(b: Builder) -> Value:
    """In a wave of 32 it does nothing."""
    b.require(targets.GFX11_AND_UP)
    return b.args[0]


@instruction("llvm.amdgcn.inverse.ballot")
def inverse_ballot(b: Builder) -> Value:
    lane = lane_ids(b.target.wave_size)
    return b.compute(lambda context, mask: first_active(context, mask) >> lane & 1 != 0, b.args[0], contextual=True)


@instruction("llvm.amdgcn.mbcnt.lo", "llvm.amdgcn.mbcnt.hi")
def count_lower_lanes(b: Builder) -> Value:
    lower = (1 << lane_ids(b.target.wave_size).astype(np.uint64)) - 1
    half = (lower >> 32 if b.stem.endswith("hi") else lower).astype(np.uint32)
    count = Named("count lanes", lambda _, mask, start: np.bitwise_count(mask & half) + start, half)
    return b.compute(count, *b.args, contextual=True)

"""Loads, stores and atomics, `cp.async`, and the loads and stores of whole matrices."""

from collections.abc import Callable

import numpy as np

from irguard.ir import types
from irguard.kernel.arrays import Array, reinterpret
from irguard.kernel.context import Context
from irguard.kernel.denormals import flushed
from irguard.kernel.instructions.llvm.memory import ATOMICS, compare_and_swap
from irguard.kernel.instructions.nvvm.block import FLOATS, GENERIC, GLOBAL, SHARED, TYPES, Ptx, statement
from irguard.kernel.instructions.nvvm.syntax import members
from irguard.kernel.lanes import lane_id, require_whole_waves
from irguard.kernel.operations import COHERENT, PLAIN, Copy, Counter, Mark, Moves, Ordering, Sync
from irguard.kernel.vendors.nvidia import acquire, at_scope, release
from irguard.model import targets

ORDERINGS = {
    "relaxed": Ordering.RELAXED,
    "acquire": Ordering.ACQUIRE,
    "release": Ordering.RELEASE,
    "acq_rel": Ordering.BOTH,
    "sc": Ordering.BOTH,
}
SCOPES = ("cta", "cluster", "gpu", "sys")
_CACHE_HINTS = ("weak", "nc", "ca", "cg", "cs", "lu", "wb", "wt", "L1::*", "L2::*")
_ATOMICS = {"exch": "xchg", "inc": "uinc_wrap", "dec": "udec_wrap", **{it: it for it in ("add", "and", "or", "xor")}}
"""LLVM's names for them."""


def space_of(p: Ptx) -> types.Pointer:
    return {"": GENERIC, "global": GLOBAL}.get(p.take("global", "shared", "shared::cta"), SHARED)


def without_hints(p: Ptx, *counts: int) -> tuple[str, ...]:
    """The operands, less a cache policy. No hint changes a result."""
    has_policy = bool(p.take("L2::cache_hint"))
    while p.take(*_CACHE_HINTS):
        pass
    return p.operands(*(count + has_policy for count in counts))[: -1 if has_policy else None]


def _sync(p: Ptx, default: str = "") -> Sync:
    if ordering := p.take(*ORDERINGS) or default:
        return at_scope(ORDERINGS[ordering], p.take(*SCOPES))
    return COHERENT if p.take("volatile", "cv") else PLAIN


def _data_type(p: Ptx) -> tuple[str, types.Type, types.Type]:
    """The name and the type of an element, and the type of the whole access."""
    name, count = p.need(*TYPES), int(p.take("v2", "v4", "v8")[1:] or 1)
    element = TYPES[name]
    whole = types.Vector(types.element_of(element), count * types.count_of(element)) if count > 1 else element
    return name, element, whole


def _registers(p: Ptx, operand: str, element: types.Type, whole: types.Type) -> str:
    if len(members(operand)) * types.bits_of(element) != types.bits_of(whole):
        p.refuse(f"{operand} does not hold a {whole}")
    return operand if members(operand)[1:] else members(operand)[0]


@statement("ld")
def load(p: Ptx) -> None:
    (name, element, whole), sync, (target, place) = _data_type(p), _sync(p), without_hints(p, 2)
    value = p.b.load(p.address(place, space_of(p)), whole, align=types.store_size(whole), sync=sync)
    acquire(p.b, sync)
    p.write(_registers(p, target, element, whole), value, is_signed=name[0] == "s")


@statement("st")
def store(p: Ptx) -> None:
    (_, element, whole), sync, (place, source) = _data_type(p), _sync(p), without_hints(p, 2)
    address, data = p.address(place, space_of(p)), p.vector(_registers(p, source, element, whole), element)
    p.b.store(address, data, align=types.store_size(whole), sync=release(p.b, sync))


def _add_flushing(old: Array, x: Array) -> Array:
    return flushed(flushed(old) + flushed(x))


def _atomic_function(p: Ptx, type: str, space: types.Pointer) -> Callable[..., Array]:
    name = p.need(*_ATOMICS, "cas", "min", "max")
    p.take("noftz")
    if (name, type) == ("add", "f32") and space != SHARED:
        return _add_flushing
    if name in ("min", "max"):
        return ATOMICS[("f" if type in FLOATS else "u" if type[0] == "u" else "") + name]
    return compare_and_swap if name == "cas" else ATOMICS[_ATOMICS[name]]


@statement("atom", "red")
def atomic(p: Ptx) -> None:
    (name, element, whole), sync, space = _data_type(p), _sync(p, "relaxed"), space_of(p)
    function = _atomic_function(p, name, space)
    operands = without_hints(p, 2 + (p.name == "atom") + (function is compare_and_swap))
    target, place, *sources = operands if p.name == "atom" else ("_", *operands)
    data = [p.vector(_registers(p, source, element, whole), element) for source in sources]
    old = p.b.atomic(p.address(place, space), function, *data, sync=release(p.b, sync))
    acquire(p.b, sync)
    p.write(target, old)


@statement("cvta")
def convert_address(p: Ptx) -> None:
    is_to, space, (target, source) = p.take("to"), space_of(p), p.operands(2)
    p.need("u64")
    before, after = (GENERIC, space) if is_to else (space, GENERIC)
    p.write(target, p.b.emit("addrspacecast", after, p.read(source, before)))


@statement("createpolicy", "prefetch")
def cache_hint(p: Ptx) -> None:
    while p.take("*"):
        pass


@statement("cp.async")
def copy(p: Ptx) -> None:
    """A source size of 0 reads nothing, and fills the destination with zeros."""
    p.need("shared", "shared::cta")
    p.need("global")
    b, (target, source, size, *source_size) = p.b, without_hints(p, 3, 4)
    count = p.number(size)
    type, reading = types.Vector(types.I8, count), b
    if source_size:
        given = p.read(source_size[0], types.I32)

        def is_read(context: Context, given: Array) -> Array:
            if (context.active & (given != 0) & (given != count)).any():
                context.unsupported("a source size that is neither 0 nor the whole size")
            return np.asarray(given != 0)

        is_constant = given.constant is not None and given.constant.item() == count
        reading = b if is_constant else b.when(b.compute(is_read, given, type=types.I1, contextual=True))
    data = reading.load(p.address(source, GLOBAL), type, align=count)
    if reading.predicate:
        data = b.emit("select", type, reading.predicate, data, b.constant(type, 0))
    b.add(Copy(b.site, (p.address(target, SHARED), data), False, type, count, PLAIN, Counter.VM, False))


@statement("cp.async.commit_group", "cp.async.wait_group", "cp.async.wait_all")
def copy_group(p: Ptx) -> None:
    if not p.name.endswith("wait_group"):
        p.b.add(Mark(p.b.site, ()))
    if not p.name.endswith("commit_group"):
        p.b.wait(Counter.MARK, 0 if p.name.endswith("all") else p.number(p.operands(1)[0]))


@statement("ldmatrix.sync.aligned.m8n8", "stmatrix.sync.aligned.m8n8")
def move_matrices(p: Ptx) -> None:
    """Eight lanes give the addresses of a matrix's rows of 16 bytes, and each lane holds two of its elements."""
    p.need("b16")
    count, is_transposed, space = int(p.need("x1", "x2", "x4")[1]), p.take("trans"), space_of(p)
    b, row_type, held_type = p.b, types.Vector(types.I32, 4), types.Vector(types.I32, count)
    rows = (
        b.when(b.emit("icmp", types.I1, lane_id(b), b.constant(types.I32, 8 * count), flags=("ult",)))
        if count < 4
        else b
    )
    # [lane, matrix, half]: which of the 256 elements of the lanes' rows that is
    every = np.arange(256).reshape(4, 8, 8).swapaxes(1, 2 if is_transposed else 1).reshape(4, 32, 2).swapaxes(0, 1)
    places: Array = every[:, :count].ravel()
    is_load = p.name.startswith("ld")
    if not is_load:
        places = np.resize(np.argsort(places), 256)
    item = np.uint16 if is_transposed else np.uint32
    places = places if is_transposed else places[::2] // 2

    def exchange(context: Context, x: Array) -> Array:
        require_whole_waves(context)
        items = reinterpret(context.all_lanes(x), item).reshape(*x.shape[:2], -1)
        return reinterpret(items.take(places, axis=2).reshape(*x.shape[:2], 32, -1), np.uint32)

    if is_load:
        target, place = p.operands(2)
        loaded = rows.load(p.address(place, space), row_type, align=16)
        p.write(target, b.compute(exchange, loaded, type=held_type, flow=Moves(), contextual=True))
    else:
        b.require(targets.HOPPER)
        place, source = p.operands(2)
        data = b.compute(exchange, p.vector(source, types.I32), type=row_type, flow=Moves(), contextual=True)
        rows.store(p.address(place, space), data, align=16)

"""From the addresses of a launch to the reach of each tensor."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from irguard.analysis.reach.addresses import Addresses, GlobalAccess, argument
from irguard.analysis.reach.forms import Linear, Term, Varying
from irguard.ir import ParseError, types
from irguard.ir.debug import DebugInfo
from irguard.kernel.operations import MemoryOperation, Operation, Parameter, Phi
from irguard.kernel.outline import load_outline
from irguard.model import Finding, Kind, Launch, target_for
from irguard.model.reach import SMALLEST_REACH, Extent, Reach, narrowest

_NO_LIMIT = 1 << 40
_LOWEST_ADDRESS = 1 << 22
_LONG_AXIS = 1 << 16
_CAUSES = {
    "mul": "32-bit multiply",
    "shl": "32-bit multiply",
    "trunc": "conversion to 32 bits",
    "phi": "32-bit loop counter",
}


def reach_of(launch: Launch, tensors: Sequence[Extent]) -> dict[str, Reach]:
    """For each of the tensors that the launch is given. Its size does not matter."""
    accesses, given, has_early_increment = _follow(launch, tensors)
    found = []
    for access in accesses:
        reaches = [Reach(is_known=access.is_followed)]
        for source, term in _limited(access.address):
            is_inner = _is_inner(source, term, access.address)
            # An index within one row is no limit on the tensor.
            if term.tile or source.is_data or not is_inner:
                reaches.append(_reach(term, is_inner, access.operation))
        found += [(name, each) for name in access.address.tensors for each in reaches]
    weights = _weights(accesses)
    unseen = given - {name for name, _ in found}
    reach = narrowest([*found, *((name, Reach(is_known=False)) for name in unseen)])
    return {
        name: replace(it, is_new_in_format3=has_early_increment, is_weight=name in weights)
        for name, it in reach.items()
    }


def reach_by_parameter(launch: Launch, *, numbered: bool = False) -> dict[str, Reach]:
    """For a launch whose tensors nobody has named: each parameter that holds an address stands for one.

    Only a program with line tables has the parameters' names. `numbered` gives the same keys with or without those.
    """
    known = DebugInfo(launch.program.annotated_ir).parameter_names(launch.kernel)
    names = {} if numbered else known
    labels = {f"argument {index}": f"{launch.kernel}.{name}" for index, name in known.items()}
    addresses = {index: int.from_bytes(arg, "little") for index, arg in enumerate(launch.args) if len(arg) == 8}
    named = {names.get(index, f"argument {index}"): at for index, at in addresses.items()} | _fields(launch)
    tensors = [Extent(name, at, 1) for name, at in named.items() if at >= _LOWEST_ADDRESS]
    # A large integer that is no address, such as a seed, reaches no access, so its reach is not known.
    found = reach_of(launch, tensors).items()
    return {name: replace(reach, label=labels.get(name, "")) for name, reach in found if reach.is_known}


def _fields(launch: Launch) -> dict[str, int]:
    """The pointers in the structs that it passes by reference."""
    if " byref(" not in launch.program.device_ir:
        return {}
    try:
        entry = load_outline(launch.program.annotated_ir, launch.kernel, target_for(launch.program.arch))[0]
    except (ParseError, types.UnsizedType):
        return {}
    fields = (op for op in entry.operations if isinstance(op, Parameter) and op.field_name and op.result)
    pointers = (op for op in fields if op.result and isinstance(op.result.type, types.Pointer))
    return {
        it.field_name: int.from_bytes(launch.args[it.index][it.offset : it.offset + 8], "little") for it in pointers
    }


def overflows_by_data(launch: Launch, tensors: Sequence[Extent]) -> Iterator[Finding]:
    """A tensor that is larger than its reach wraps for some index, whichever ones this launch happens to hold."""
    (accesses, *_), by_name = _follow(launch, tensors), {tensor.name: tensor for tensor in tensors}
    reported = set()
    for access in accesses:
        which = access.operation.site.access
        for source, term in _limited(access.address):
            if not source.is_data:
                continue
            for name in sorted(access.address.tensors & by_name.keys()):
                span = _span(by_name[name], term, _is_inner(source, term, access.address))
                step = abs(term.step)
                swept = min(span, min(source.largest + 1, source.modulus) * step)
                last = math.ceil(swept / step) - 1
                # If the offset within a row is added in 64 bits, only the last row's start can wrap.
                wraps = last * step >= term.room if term.wraps_alone else swept > term.room
                if wraps and (name, which) not in reported:
                    reported.add((name, which))
                    reach = _reach(term, False, access.operation)
                    message = (
                        f"`{name}` is indexed by data, and spans {span:,} bytes\n"
                        f"this {reach.cause} reaches {reach.limit}, so it wraps for an index of "
                        f"{min(math.ceil(term.room / step), last):,} or more"
                    )
                    file, line = reach.stack[0] if reach.stack else (None, None)
                    yield Finding(Kind.OFFSET_OVERFLOW, message, file, line, stack=reach.stack, access=which)


def overflows_by_parameter(launch: Launch) -> Iterator[Finding]:
    """`overflows_by_data` for a launch whose tensors nobody has named. Of those at one address, the widest counts."""
    if all(tensor.bytes <= SMALLEST_REACH for tensor in launch.in_large_storages):
        return
    names = DebugInfo(launch.program.annotated_ir).parameter_names(launch.kernel)
    tensors = []
    for tensor in sorted(launch.in_large_storages, key=lambda each: -each.bytes):
        address = tensor.address.to_bytes(8, "little")
        if places := [index for index, arg in enumerate(launch.args) if address in arg]:
            tensors.append(replace(tensor, name=names.get(places[0], f"argument {places[0]}")))
    yield from overflows_by_data(launch, tensors[::-1])


def _follow(launch: Launch, tensors: Sequence[Extent]) -> tuple[list[GlobalAccess], frozenset[str], bool]:
    """The accesses to global memory, the tensors that the launch is given, and `has_early_increment`."""
    try:
        blocks = load_outline(launch.program.annotated_ir, launch.kernel, target_for(launch.program.arch))
        addresses = Addresses(blocks, launch, tensors)
        return list(addresses.accesses()), addresses.given_tensors, addresses.has_early_increment
    except (ParseError, types.UnsizedType):
        # IR that cannot be followed must not stop a lowering. With no accesses, each tensor's reach is not known.
        return [], frozenset(name for arg in launch.args for name in argument(types.I64, arg, tensors).tensors), False


def _weights(accesses: Sequence[GlobalAccess]) -> set[str]:
    """The tensors that are only read, and only along one axis, which is an inner axis of some other tensor."""

    def axes(access: GlobalAccess) -> dict[Varying, Term]:
        return {source: term for source, term in access.address.terms.items() if source.largest >= _LONG_AXIS}

    inner = {
        source
        for along in map(axes, accesses)
        for source, term in along.items()
        if not term.tile and any(other.tile or abs(other.step) > abs(term.step) for other in along.values())
    }
    weights, others = set[str](), set[str]()
    for access in accesses:
        along, operation = axes(access), access.operation
        is_read = isinstance(operation, MemoryOperation) and operation.site.access == "load"
        is_vector = len(along) <= 1 and all(source in inner and not term.tile for source, term in along.items())
        if not (is_read and is_vector):
            others |= access.address.tensors
        elif along:
            weights |= access.address.tensors
    return weights - others


def _limited(address: Linear) -> list[tuple[Varying, Term]]:
    """The outermost last, since of equal limits the last is named."""
    limited = [(source, term) for source, term in address.terms.items() if term.room < _NO_LIMIT]
    return sorted(limited, key=lambda pair: (pair[1].tile > 0, pair[1].pitch))


def _is_inner(source: Varying, term: Term, address: Linear) -> bool:
    """Whether a term that reaches further walks along an outer axis."""
    wider = [
        other
        for each, other in address.terms.items()
        if other.room > term.room and (other.tile or each.largest >= _LONG_AXIS)
    ]
    # In a small launch a tile can be longer than a row, so a run-time stride is taken to be the outer one.
    return any(other.pitch >= term.pitch or (other.tile and not term.tile and not source.is_data) for other in wider)


def _span(tensor: Extent, term: Term, is_inner: bool) -> int:
    """The bytes that a valid index can sweep."""
    along = [size * stride for size, stride in tensor.axes if stride == abs(term.step) and size > 1]
    is_flat = sum(size > 1 for size, _ in tensor.axes) <= 1
    if along:
        return min(max(along), tensor.bytes)
    is_outermost = all(stride < abs(term.step) or stride % term.step == 0 for _, stride in tensor.axes)
    return tensor.bytes if not is_inner and (is_flat or is_outermost) else 0


def _reach(term: Term, is_inner: bool, access: Operation) -> Reach:
    at = term.wraps_at or access
    cause = "32-bit buffer offset" if ".buffer." in at.site.name else _CAUSES.get(at.site.name, "32-bit offset")
    # A phi has no line of its own.
    stack = () if isinstance(at, Phi) else at.site.stack
    return Reach(
        round(term.room), is_inner, cause=cause, stack=stack or access.site.stack, steps=term.room / abs(term.step)
    )

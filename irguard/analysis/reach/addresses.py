"""Follows a kernel's arguments through its IR, to the address of each access to global memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from irguard.analysis.reach import arithmetic
from irguard.analysis.reach.arithmetic import ANY_INDEX, bits_in
from irguard.analysis.reach.forms import Linear, Term, Varying, either
from irguard.ir import Constant, Function, Instruction, Local, Operand, types
from irguard.model import Launch
from irguard.model.reach import Extent

Members = tuple["Members", ...] | Linear
"""A scalar, or the members of a vector or a struct."""

_LOCAL_SPACES = (types.LDS, types.PRIVATE)
_LARGEST_THREAD_ID = 1023
_THREAD_IDS = ("workitem.id", "mbcnt", "wave.id", "get_local_id", "sreg.tid", "sreg.laneid")
_LAUNCH_SIZES = ("get_num_groups", "get_local_size", "sreg.nctaid", "sreg.ntid")
_ALL_RECORDS = 2**31 - 16
"""A descriptor with a constant size of at least this is meant to clip nothing."""


@dataclass(frozen=True)
class Reached:
    instruction: Instruction
    address: Linear
    is_followed: bool = True
    """False if the instruction may add to the address in ways that irguard does not know."""


class Addresses:
    def __init__(self, function: Function, launch: Launch, tensors: Sequence[Extent]) -> None:
        self._tensors = tensors
        self._instructions = [each for block in function.blocks.values() for each in block]
        self._definitions = {each.result: each for each in self._instructions if each.result}
        self._arguments = {
            parameter.name: self._argument(parameter.type, data)
            for parameter, data in zip(function.parameters, launch.args, strict=False)
        }
        self._values: dict[str, Members] = dict(self._arguments)
        self._rounds: dict[Instruction, Varying] = {}
        self._strides: dict[Instruction, Linear] = {}
        self._halved = {each.operands[0] for each in self._instructions if _takes_high_half(each)}
        self._halved &= {each.operands[0] for each in self._instructions if each.opcode == "trunc"}
        self._records: dict[frozenset[str], int] = {}
        self._loop_bounds = self._constant_bounds()

    @property
    def passed(self) -> frozenset[str]:
        return _flat(tuple(self._arguments.values())).tensors

    def accesses(self) -> Iterator[Reached]:
        uses = {each: operands for each in self._instructions if (operands := _address_operands(each))}
        order = self._in_order([operand for operands in uses.values() for operand in operands])
        self._evaluate(order)
        if self._rounds:  # the first pass has shown what one round of each loop adds
            self._strides = {phi: self._stride(phi) for phi in self._rounds}
            self._evaluate(order)
        for instruction, operands in uses.items():
            yield self._access(instruction, [_flat(self._value(operand)) for operand in operands])

    def _access(self, instruction: Instruction, args: list[Linear]) -> Reached:
        if instruction.asm:
            # Triton's loads and stores for NVIDIA are assembly that takes whole addresses.
            return Reached(instruction, either(args), ".global" in instruction.asm.text)
        if not _is_buffer_access(instruction):
            return Reached(instruction, either(args), (instruction.callee or "llvm.").startswith("llvm."))
        address = args[0]
        for offset in args[1:]:
            address = address.plus(offset.read(self._records.get(address.tensors, 2**32), instruction))
        return Reached(instruction, address, "struct" not in str(instruction.callee))

    def _argument(self, type: types.Type, data: bytes) -> Members:
        if isinstance(type, types.Struct | types.Array):
            places = zip(type.fields, types.field_offsets(type), strict=True)
            return tuple(self._argument(field, data[offset:]) for field, offset in places)
        number = int.from_bytes(data[: min(types.store_size(type), 8)], "little", signed=True)
        inside = [each for each in self._tensors if 0 <= number - each.address < max(each.bytes, 1)]
        if inside and types.store_size(type) == 8:
            return Linear(tensors=frozenset([max(inside, key=lambda each: each.address).name]))
        return Linear(number, is_runtime=True)

    def _in_order(self, operands: Sequence[Operand]) -> list[Instruction]:
        """What the operands are computed from, each after its own operands. A phi comes before its loop."""
        position = {each: index for index, each in enumerate(self._instructions)}
        order: list[Instruction] = []
        seen: set[Instruction] = set()
        later = list(operands)
        while later:
            stack: list[Operand | Instruction] = [later.pop()]
            while stack:
                top = stack.pop()
                if isinstance(top, Instruction):
                    order.append(top)
                elif (made := self._definition(top)) and made not in seen:
                    seen.add(made)
                    stack.append(made)
                    for operand in _inputs(made):
                        is_ahead = position.get(self._definition(operand) or made, 0) >= position[made]
                        is_carried = made.opcode == "phi" and is_ahead and self._depends(operand, made)
                        (later if is_carried else stack).append(operand)
                        if is_carried:
                            self._rounds.setdefault(made, Varying(ANY_INDEX))
        return order

    def _definition(self, operand: Operand) -> Instruction | None:
        return self._definitions.get(operand.name) if isinstance(operand, Local) else None

    def _depends(self, operand: Operand, phi: Instruction) -> bool:
        seen, waiting = set(), [operand]
        while waiting and phi not in seen:
            if (made := self._definition(waiting.pop())) and made not in seen:
                seen.add(made)
                waiting += _inputs(made)
        return phi in seen

    def _evaluate(self, order: Sequence[Instruction]) -> None:
        self._values = dict(self._arguments)
        for instruction in order:
            self._values[str(instruction.result)] = self._result(instruction)

    def _value(self, operand: Operand) -> Members:
        if isinstance(operand, Local):
            return self._values.get(operand.name, Linear())
        if isinstance(operand, Constant) and isinstance(operand.value, tuple):
            return tuple(map(self._value, operand.value))
        if isinstance(operand, Constant) and isinstance(operand.type, types.Int) and isinstance(operand.value, int):
            bits = operand.type.bits
            return Linear(operand.value - (operand.value >> (bits - 1) << bits if bits > 1 else 0))
        return Linear()

    def _result(self, at: Instruction) -> Members:
        if _is_float(at.type):
            return Linear.varying(ANY_INDEX, is_data=True)
        args = [self._value(operand) for operand in _inputs(at)]
        if at.opcode == "phi":
            return self._phi(at)
        if at.opcode in ("extractvalue", "extractelement"):
            return _member(args[0], at.indices or [None if _flat(args[1]).terms else _flat(args[1]).constant])
        if at.opcode in ("insertvalue", "insertelement"):
            return _with_member(args[0], at.type, at.indices or [_flat(args[2]).constant], args[1])
        if at.opcode == "shufflevector":
            both = [*_elements(args[0], at.operands[0].type), *_elements(args[1], at.operands[1].type)]
            return tuple(both[index.constant] for index in _elements(args[2], at.type))
        if not isinstance(at.type, types.Scalar | types.Vector):
            return Linear.varying(ANY_INDEX, is_data=True)
        if at.opcode == "bitcast" and types.count_of(at.type) != types.count_of(at.operands[0].type):
            return _regrouped(_elements(args[0], at.operands[0].type), types.count_of(at.type))
        columns = [_elements(arg, at.type) for arg in args]
        results = tuple(self._scalar(at, [each[i] for each in columns]) for i in range(types.count_of(at.type)))
        return results if isinstance(at.type, types.Vector) else results[0]

    def _scalar(self, at: Instruction, args: list[Linear]) -> Linear:
        callee = at.callee or ""
        if at.opcode == "getelementptr":
            return _stepped(at, args)
        if "make.buffer.rsrc" in callee:
            if args[2].is_fixed and _ALL_RECORDS <= args[2].constant < 2**31:
                self._records[args[0].tensors] = 2**31
            return args[0]
        if any(name in callee for name in _THREAD_IDS):
            return Linear.varying(_LARGEST_THREAD_ID)
        if any(name in callee for name in _LAUNCH_SIZES) or self._reads_launch_size(at):
            return Linear(1, is_runtime=True)
        if _reads_memory(at):
            return Linear.varying(2 ** (bits_in(at.type) - 1) - 1, is_data=True)
        if at.opcode == "trunc" and at.operands[0] in self._halved:
            return replace(args[0], is_half=True)
        if _takes_high_half(at) and at.operands[0] in self._halved and not args[0].is_data:
            return Linear()
        return arithmetic.apply(at, args)

    def _reads_launch_size(self, at: Instruction) -> bool:
        made = self._definition(at.operands[0]) if at.opcode == "load" else None
        while made and made.opcode == "getelementptr":
            made = self._definition(made.operands[0])
        return made is not None and str(made.callee).endswith(("implicitarg.ptr", "dispatch.ptr"))

    def _phi(self, phi: Instruction) -> Members:
        known = [self._value(each) for each in phi.operands if not isinstance(each, Local) or each.name in self._values]
        aggregates = [each for each in known if isinstance(each, tuple)]
        if aggregates and len(aggregates) == len(known) and phi not in self._rounds:
            return tuple(map(_flat, zip(*aggregates, strict=False)))
        start = either(map(_flat, known or [Linear()]))
        if phi not in self._rounds:
            return start
        if (stride := self._strides.get(phi)) is None:
            return start.plus(Linear(terms={self._rounds[phi]: Term()}))
        size = max(abs(stride.constant), 1)
        rounds = Linear.varying(self._loop_bounds.get(phi, size * ANY_INDEX) / size, stride.is_data)
        return start.plus(rounds.times(size, phi if bits_in(phi.type) < 64 else None, stride.is_runtime))

    def _stride(self, phi: Instruction) -> Linear:
        """What one round adds."""
        own = _flat(self._values[str(phi.result)])
        carried = [value for each in phi.operands if self._rounds[phi] in (value := _flat(self._value(each))).terms]
        added = either(carried).plus(own.times(-1)) if carried else Linear()
        # The start may be a run-time value that cancels out, so the increment itself has to say.
        steps = [made for each in phi.operands if (made := self._definition(each)) and made.opcode != "phi"]
        is_fixed = any(
            step.operands[:1] == (Local(phi.type, str(phi.result)),) and _adds_constant(step) for step in steps
        )
        return replace(added, is_runtime=added.is_runtime and not is_fixed)

    def _constant_bounds(self) -> dict[Instruction, int]:
        """For each counter of a loop that is compared with a constant, that constant."""
        bounds: dict[Instruction, int] = {}
        for compare in (each for each in self._instructions if each.opcode == "icmp"):
            counter, bound = self._definition(compare.operands[0]), _flat(self._value(compare.operands[1]))
            if counter and _adds_constant(counter):
                counter = self._definition(counter.operands[0])
            if counter and isinstance(compare.operands[1], Constant) and bound.constant > 0:
                bounds[counter] = max(bound.constant, bounds.get(counter, 0))
        return bounds


def _adds_constant(step: Instruction) -> bool:
    return step.opcode in ("add", "getelementptr") and isinstance(step.operands[-1], Constant)


def _takes_high_half(at: Instruction) -> bool:
    return at.opcode in ("lshr", "ashr") and at.operands[1] == Constant(types.I64, 32)


def _is_float(type: types.Type) -> bool:
    return isinstance(type, types.Scalar | types.Vector) and isinstance(types.element_of(type), types.Float)


def _is_global(operand: Operand) -> bool:
    return isinstance(operand.type, types.Pointer) and operand.type.space not in _LOCAL_SPACES


def _is_buffer_access(at: Instruction) -> bool:
    return ".buffer." in (at.callee or "") and "make.buffer" not in str(at.callee)


def _reads_memory(at: Instruction) -> bool:
    is_assembly_load = at.asm is not None and ("load" in at.asm.text or "ld." in at.asm.text)
    return at.opcode in ("load", "atomicrmw") or _is_buffer_access(at) or is_assembly_load


def _inputs(at: Instruction) -> Sequence[Operand]:
    """The operands that an address can be computed from."""
    if _is_float(at.type) or _reads_memory(at) or at.opcode in ("icmp", "fcmp", "cmpxchg"):
        return ()
    return at.operands


def _address_operands(at: Instruction) -> Sequence[Operand]:
    if at.opcode in ("load", "store", "atomicrmw", "cmpxchg"):
        return [pointer for pointer in [at.operands[at.opcode == "store"]] if _is_global(pointer)]
    if at.opcode != "call" or "make.buffer" in (at.callee or "") or "readfirstlane" in (at.callee or ""):
        return ()
    if not _is_buffer_access(at):
        return [operand for operand in at.operands if _is_global(operand) or (at.asm and isinstance(operand, Local))]
    # A store or an atomic has its data first, and the last operand of each holds the cache bits.
    first = next((i for i, operand in enumerate(at.operands) if _is_global(operand)), None)
    if first is None:
        return ()
    return [at.operands[first], *(each for each in at.operands[first + 1 : -1] if each.type == types.I32)]


def _stepped(at: Instruction, args: Sequence[Linear]) -> Linear:
    address, pointee = args[0], at.pointee
    for depth, (index, operand) in enumerate(zip(args[1:], at.operands[1:], strict=True)):
        if depth and isinstance(pointee, types.Struct):
            address = address.plus(Linear(types.field_offsets(pointee)[index.constant]))
            pointee = pointee.fields[index.constant]
            continue
        if depth and isinstance(pointee, types.Array | types.Vector):
            pointee = pointee.element
        bound = 2 ** (bits_in(operand.type) - 1)
        address = address.plus(index.read(bound, at).times(types.allocation_size(pointee)))
    return address


def _flat(value: Members) -> Linear:
    return value if isinstance(value, Linear) else either(map(_flat, value or [Linear()]))


def _elements(value: Members, type: types.Type) -> list[Linear]:
    count = types.count_of(type)
    return list(map(_flat, value)) if isinstance(value, tuple) and len(value) == count else [_flat(value)] * count


def _regrouped(parts: Sequence[Linear], count: int) -> Members:
    """A bitcast to another number of elements. The lowest part stands for each wide value."""
    if count < len(parts):
        wide = tuple(replace(part, is_half=False) for part in parts[:: len(parts) // count])[:count]
        return wide if count > 1 else wide[0]
    rest = count // len(parts) - 1
    return tuple(
        each for part in parts for each in (replace(part, is_half=True), *[Linear.varying(0, part.is_data)] * rest)
    )


def _member(value: Members, path: Sequence[int | None]) -> Members:
    for index in path:
        value = (
            value[index]
            if isinstance(value, tuple) and index in range(len(value)) and index is not None
            else _flat(value)
        )
    return value


def _with_member(whole: Members, type: types.Type, path: Sequence[int], member: Members) -> Members:
    if not path:
        return member
    fields = (
        type.fields if isinstance(type, types.Struct | types.Array) else [types.element_of(type)] * types.count_of(type)
    )
    members: list[Members] = list(whole) if isinstance(whole, tuple) else [whole] * len(fields)
    index = path[0] % len(members)
    members[index] = _with_member(members[index], fields[index], path[1:], member)
    return tuple(members)

"""From a kernel's instructions to a graph of operations, with every call inlined."""

import gc
import importlib
import pkgutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import takewhile

import numpy as np

from irguard.ir import Module, types
from irguard.ir import model as ir
from irguard.ir.types import Type
from irguard.kernel import arrays, instructions, routines
from irguard.kernel.addresses import ARGUMENT_SPACING, BARRIER_SPACING, NAMED_BARRIERS, OWN_ARGUMENTS
from irguard.kernel.builder import INSTRUCTIONS, Builder
from irguard.kernel.denormals import DenormalMode
from irguard.kernel.graph import Block, Edge, reverse_postorder
from irguard.kernel.operations import AddressOf, Branch, Compute, Operation, Parameter, Site, Value, new_phi
from irguard.kernel.registry import INLINE_ASM
from irguard.kernel.vendors import vendor_of
from irguard.model import Target, Unsupported

for _family in pkgutil.walk_packages(instructions.__path__, f"{instructions.__name__}."):
    importlib.import_module(_family.name)  # registers its handlers

_HOLD_NO_DATA = ("void", "metadata", "token", "label")


@dataclass
class InlinedCall:
    values: dict[str, Value]
    blocks: dict[str, Block]
    callers: tuple[str, ...]
    called_at: str | None
    """The `!dbg` node of the call, for instructions that have no line of their own."""
    continuation: Block | None
    result: Value | None
    edges: dict[tuple[str, str], list[Edge]] = field(default_factory=dict)
    phis: list[tuple[str, ir.Instruction, Value]] = field(default_factory=list)
    targets: set[str] = field(default_factory=set)
    """The labels that some decoded branch can go to."""


class Decoder:
    def __init__(self, module: Module, target: Target) -> None:
        self._module = module
        self._target = target
        self._own_instructions = vendor_of(target).instructions
        self._denormals = DenormalMode()
        self._by_reference: dict[int, Type] = {}
        self._entry = Block()
        self._block = self._entry
        self._constants: dict[int, tuple[ir.Operand, Value]] = {}
        """By identity: the parser shares equal constants, and hashing a long shuffle mask is slow."""

    def kernel(self, name: str) -> list[Block]:
        """Its blocks in reverse postorder: the entry first, and each block after those that dominate it."""
        function = self._module.function(name)
        self._denormals = DenormalMode.of(self._module.attributes(name))
        site = Site(name, self._module, None)
        self._by_reference = function.by_reference
        args = [
            Value(parameter.type, arrays.from_bits(parameter.type, [OWN_ARGUMENTS + index * ARGUMENT_SPACING]))
            if index in function.by_reference
            else self._parameter(site, parameter.type, index, 0)
            for index, parameter in enumerate(function.parameters)
        ]
        self._inline(function, args, site, None, ())
        return reverse_postorder(self._entry, lambda block: block.successors)

    def _parameter(self, site: Site, type: Type, index: int, offset: int) -> Value:
        if isinstance(type, types.Struct | types.Array):
            fields = zip(type.fields, types.field_offsets(type), strict=True)
            return Value(type, members=tuple(self._parameter(site, t, index, offset + at) for t, at in fields))
        if isinstance(type, types.Vector) and type.element.bits == 64:  # each may point into another tensor
            elements = [self._parameter(site, type.element, index, offset + 8 * at) for at in range(type.count)]
            return self._vector(type, elements)
        return self._at_entry(Parameter(site, (), index, offset), type)

    def _field(self, frame: InlinedCall, load: ir.Instruction, site: Site) -> Value | None:
        """A load from a fixed place in a `byref` argument is a parameter like any other."""
        pointer, address = self._value(frame, load.operands[0]), 0
        while isinstance(step := pointer.definition, Compute) and step.meaning == "step":
            if step.inputs[1].constant is None:
                return None
            pointer, address = (
                step.inputs[0],
                address + int(arrays.signed(step.inputs[1].constant).item()) * step.stride,
            )
        if pointer.constant is None:
            return None
        index, offset = divmod(int(pointer.constant.item(0)) + address - OWN_ARGUMENTS, ARGUMENT_SPACING)
        whole = self._by_reference.get(index)
        is_inside = whole is not None and offset + types.store_size(load.type) <= types.store_size(whole)
        return self._parameter(site, load.type, index, offset) if is_inside else None

    def _at_entry(self, operation: Operation, type: Type) -> Value:
        operation.result = Value(type, definition=operation)
        self._entry.operations.append(operation)
        return operation.result

    def _inline(
        self, function: ir.Function, args: list[Value], site: Site, continuation: Block | None, callers: tuple[str, ...]
    ) -> Value | None:
        labels = reverse_postorder(next(iter(function.blocks)), lambda label: function.blocks[label][-1].labels)
        frame = InlinedCall(
            {parameter.name: arg for parameter, arg in zip(function.parameters, args, strict=True)},
            {label: Block() for label in labels},
            (*callers, function.name),
            site.debug,
            continuation,
            None if function.result == types.VOID else new_phi(site, function.result),
        )
        self._jump(site, frame.blocks[labels[0]])
        for label in labels:
            if label != labels[0] and label not in frame.targets:
                continue
            self._block = frame.blocks[label]
            for instruction in function.blocks[label]:
                self._instruction(frame, label, instruction)
        for label, instruction, phi in frame.phis:
            for source, operand in zip(instruction.labels, instruction.operands, strict=True):
                for edge in frame.edges.get((source, label), ()):
                    edge.move(phi, self._value(frame, operand))
        return frame.result

    def _instruction(self, frame: InlinedCall, label: str, instruction: ir.Instruction) -> None:
        name = INLINE_ASM if instruction.asm else instruction.callee or instruction.opcode
        has_line = frame.called_at is None or self._module.debug.stack(instruction.debug)
        site = Site(name, self._module, instruction.debug if has_line else frame.called_at, instruction)
        result: Value | None = None
        if name == "phi":
            result = new_phi(site, instruction.type)
            frame.phis.append((label, instruction, result))
        elif name in ("br", "switch", "ret"):
            self._terminate(frame, label, instruction, site)
        elif instruction.callee and self._module.defines(routines.callee_of(instruction)):
            result = self._call(frame, instruction, site)
        elif not (name == "load" and self._by_reference and (result := self._field(frame, instruction, site))):
            result = self._emit(frame, instruction, site, self._block.operations)
            if name == "unreachable":
                self._block.branch = Branch(site, ())
        if instruction.result and result:
            frame.values[instruction.result] = result

    def _emit(self, frame: InlinedCall, instruction: ir.Instruction, site: Site, into: list[Operation]) -> Value | None:
        builder = Builder(self._target, site, instruction, (), into, denormals=self._denormals)
        handler = self._own_instructions.lookup(site.name) or INSTRUCTIONS.lookup(site.name) or builder.unsupported()
        try:
            for type in (instruction.type, *(operand.type for operand in instruction.operands)):
                if isinstance(type, types.Opaque) and type.name not in _HOLD_NO_DATA:
                    builder.unsupported(f"the emulator has no {type}")
            builder.args = [self._value(frame, operand) for operand in instruction.operands]
            return handler(builder)
        except types.UnsizedType as error:  # inside another type
            raise site.unsupported(str(error)) from error

    def _call(self, frame: InlinedCall, instruction: ir.Instruction, site: Site) -> Value | None:
        if site.name in frame.callers:
            raise Unsupported("call", site.location.file, site.location.line, f"{site.name} is recursive")
        args = [self._value(frame, operand) for operand in instruction.operands]
        continuation = Block()
        result = self._inline(
            self._module.function(routines.callee_of(instruction)), args, site, continuation, frame.callers
        )
        self._block = continuation
        return result

    def _terminate(self, frame: InlinedCall, label: str, instruction: ir.Instruction, site: Site) -> None:
        args = [self._value(frame, operand) for operand in instruction.operands]
        if instruction.opcode != "ret":
            if args[1:] and types.bits_of(args[0].type) > 64:
                raise site.unsupported(f"on {args[0].type}, which is wider than 64 bits")
            targets = instruction.labels
            if instruction.opcode == "br" and args and (condition := args[0].constant) is not None:
                # The device library has branches for other cards and ABIs, until LLVM's optimiser removes them.
                args, targets = [], (targets[0 if condition.item() else 1],)
            frame.targets.update(targets)
            cases = tuple(int(arg.constant.item()) for arg in args[1:] if arg.constant is not None)
            self._block.branch = Branch(site, tuple(args[:1]), cases)
            for target in targets:
                self._block.edges.append(Edge(frame.blocks[target]))
                frame.edges.setdefault((label, target), []).append(self._block.edges[-1])
        elif frame.continuation:
            self._jump(site, frame.continuation)
            if frame.result:
                self._block.edges[0].move(frame.result, args[0])
        else:
            self._block.branch = Branch(site, ())

    def _jump(self, site: Site, target: Block) -> None:
        self._block.branch = Branch(site, ())
        self._block.edges = [Edge(target)]

    def _value(self, frame: InlinedCall, operand: ir.Operand) -> Value:
        if isinstance(operand, ir.Local):
            return frame.values[operand.name]
        if id(operand) not in self._constants:
            self._constants[id(operand)] = operand, self._constant(frame, operand)
        return self._constants[id(operand)][1]

    def _constant(self, frame: InlinedCall, operand: ir.Symbol | ir.Constant | ir.Expression) -> Value:
        type = operand.type
        if isinstance(operand, ir.Symbol):
            if operand.name not in self._module.variables:
                raise Unsupported(f"@{operand.name}", reason="the address of a function")
            if _count_barriers(self._module.variables[operand.name].type):
                return self._named_barrier(operand)
            types.store_size(self._module.variables[operand.name].type)  # raises now, while the line is known
            site = Site(f"@{operand.name}", self._module, None)
            return self._at_entry(AddressOf(site, (), self._module.variables[operand.name]), type)
        if isinstance(operand, ir.Expression):
            site = Site(operand.instruction.opcode, self._module, None)
            return self._emit(frame, operand.instruction, site, self._entry.operations) or Value(type)
        if isinstance(type, types.Opaque):
            return Value(type)
        if isinstance(type, types.Struct | types.Array):
            members = operand.value or [ir.Constant(member, 0) for member in type.fields]
            assert not isinstance(members, int)
            return Value(type, members=tuple(self._value(frame, member) for member in members))
        if isinstance(operand.value, tuple):
            elements = [self._value(frame, element).constant for element in operand.value]
            if any(element is None for element in elements):
                return self._vector(type, [self._value(frame, element) for element in operand.value])
            return Value(type, np.concatenate([element for element in elements if element is not None], axis=3))
        return Value(type, arrays.from_bits(type, [operand.value or 0] * types.count_of(type)))

    def _named_barrier(self, symbol: ir.Symbol) -> Value:
        """It takes no room in LDS."""
        earlier = takewhile(lambda variable: variable.name != symbol.name, self._module.variables.values())
        address = NAMED_BARRIERS.start + BARRIER_SPACING * sum(_count_barriers(it.type) for it in earlier)
        return Value(symbol.type, arrays.from_bits(symbol.type, [address]))

    def _vector(self, type: Type, elements: list[Value]) -> Value:
        site = Site("insertelement", self._module, None)
        b = Builder(self._target, site, ir.Instruction(site.name), (), self._entry.operations)
        vector = b.constant(type, 0)
        for place, element in enumerate(elements):
            vector = b.emit("insertelement", type, vector, element, b.constant(types.I32, place))
        return vector


def _count_barriers(type: Type) -> int:
    if isinstance(type, types.Array):
        return type.count * _count_barriers(type.element)
    if isinstance(type, types.Struct):
        return sum(map(_count_barriers, type.fields))
    return int(isinstance(type, types.Opaque) and "amdgcn.named.barrier" in type.name)


@contextmanager
def without_collection() -> Iterator[None]:
    """Decoding makes many objects and no garbage, and the collector would take more than half of its time."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_collecting:
            gc.enable()

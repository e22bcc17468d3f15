"""What an instruction's handler is given: the instruction, and methods that emit its operations."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NoReturn

import numpy as np

from irguard.ir import Instruction, types
from irguard.ir.types import Type
from irguard.kernel import arrays
from irguard.kernel import operations as ops
from irguard.kernel.arrays import Array
from irguard.kernel.denormals import DenormalMode
from irguard.kernel.named import Named
from irguard.kernel.operations import PLAIN, Address, BufferAddress, Counter, Flow, Moves, Site, Spread, Sync, Value
from irguard.kernel.registry import Registry
from irguard.model import Kind, LaunchError, Target

INSTRUCTIONS: Registry[Callable[["Builder"], Value | None]] = Registry()
"""By opcode or callee."""
instruction = INSTRUCTIONS.register


@dataclass(slots=True)
class Builder:
    target: Target
    site: Site
    instruction: Instruction
    args: Sequence[Value]
    emitted: list[ops.Operation]
    is_outline: bool = False
    """Nothing in an outline is computed, not even constants, so the emulator's limits on types do not apply."""
    denormals: DenormalMode = DenormalMode()  # noqa: RUF009 (it is frozen)
    predicate: Value | None = None
    """If it is set, only the lanes in which it is true take part in the accesses and effects that are emitted."""

    @property
    def name(self) -> str:
        """The opcode, or the callee with its type suffixes."""
        return self.instruction.callee or self.instruction.opcode

    @property
    def stem(self) -> str:
        """The name as it was registered."""
        return INSTRUCTIONS.stem(self.name)

    @property
    def type(self) -> Type:
        """Of the result."""
        return self.instruction.type

    def require(self, archs: tuple[str, ...], what: str = "it") -> None:
        """`archs` are all that have the instruction, so on any other the kernel cannot even be compiled."""
        if self.target.arch not in archs:
            owners = f"only {', '.join(archs)}" if archs else "no architecture"
            self.reject(f"{owners} {'have' if archs[1:] else 'has'} {what}")

    def reject(self, reason: str) -> NoReturn:
        """For what the hardware cannot run. `unsupported` is for what only the emulator cannot."""
        subject = self.instruction.asm.text.strip() if self.instruction.asm else self.site.name
        message = f"{self.target.arch}, with waves of {self.target.wave_size}, cannot run `{subject}`\n{reason}"
        raise LaunchError(self.site.finding(Kind.ERROR, message))

    def when(self, condition: Value) -> "Builder":
        """A builder for the lanes in which the condition is true too."""
        if condition.constant is not None and condition.constant.all():
            return self
        both = self.emit("and", types.I1, self.predicate, condition) if self.predicate else condition
        return replace(self, predicate=both)

    def unsupported(self, reason: str = "") -> NoReturn:
        raise self.site.unsupported(reason)

    def immediate(self, index: int) -> int:
        """An argument that has to be a constant, unsigned. Of a vector, the first element."""
        constant = self.args[index].constant
        if constant is None:
            self.unsupported(f"operand {index} is not a constant")
        return int(constant.item(0))

    def constant(self, type: Type, bits: int) -> Value:
        """A scalar, or a vector with the same bits in each element."""
        bits %= 1 << types.element_of(type).bits
        return Value(type, arrays.from_bits(type, [bits] * types.count_of(type)))

    def struct(self, *members: Value) -> Value:
        return Value(types.Struct(tuple(member.type for member in members)), members=members)

    def emit(self, name: str, type: Type, *args: Value, flags: tuple[str, ...] = ()) -> Value:
        """Do what another opcode or intrinsic does. A `getelementptr` counts bytes."""
        handler = INSTRUCTIONS.lookup(name) or self.unsupported(f"it needs {name}")
        other = replace(self, instruction=Instruction(name, type, flags=flags, pointee=types.I8), args=args)
        return handler(other) or Value(types.VOID)

    def compute(
        self,
        function: Callable[..., Array],
        *inputs: Value,
        type: Type | None = None,
        flow: Flow = Spread.ELEMENT,
        contextual: bool = False,
        meaning: str = "",
        stride: int = 1,
    ) -> Value:
        """A value with no side effects, of the instruction's type unless another is given."""
        result = Value(type or self.type)
        constants = [value.constant for value in inputs if value.constant is not None]
        if len(constants) == len(inputs) and not (contextual or self.is_outline):
            with np.errstate(all="ignore"):
                result.constant = function(*constants)
            return result
        return self.define(ops.Compute(self.site, inputs, function, flow, contextual, meaning, stride, result=result))

    def arithmetic(self, function: Callable[..., Array], *inputs: Value, flow: Flow = Spread.ELEMENT) -> Value:
        """Like `compute`, for what obeys the kernel's denormal mode. What only moves or tests bits does not."""
        return self.compute(self.denormals.applied(function, inputs, self.type), *inputs, flow=flow)

    def bitcast(self, value: Value, type: Type) -> Value:
        source = value.type
        if source == type:
            return value
        if arrays.is_dense(source) and arrays.is_dense(type):
            dtype = arrays.dtype_of(type)
            return self.compute(
                Named("bitcast", lambda x: arrays.reinterpret(x, dtype)), value, type=type, flow=Moves()
            )
        return self.compute(lambda x: arrays.bitcast(x, source, type), value, type=type, flow=Moves())

    def offset(self, pointer: Value, offset: Value) -> Value:
        """A pointer plus a signed number of bytes."""
        return self.emit("getelementptr", pointer.type, pointer, offset)

    def load(
        self, address: Address, type: Type, *, align: int = 1, sync: Sync = PLAIN, counter: Counter | None = Counter.VM
    ) -> Value:
        stored = _stored(type)
        inputs, buffered = self._address(address)
        load = ops.Load(self.site, inputs, buffered, stored, align, sync, counter, result=Value(stored))
        return self.bitcast(self.define(load), type)

    def store(self, address: Address, data: Value, *, align: int = 1, sync: Sync = PLAIN) -> None:
        data = self.bitcast(data, _stored(data.type))
        inputs, buffered = self._address(address)
        self.add(ops.Store(self.site, (*inputs, data), buffered, data.type, align, sync))

    def atomic(self, address: Address, function: Callable[..., Array], *data: Value, sync: Sync = ops.RELAXED) -> Value:
        """Replace each lane's `old` with `function(old, *data)`, one lane after another, and give `old`."""
        type = data[0].type
        inputs, buffered = self._address(address)
        size = types.store_size(type)
        atomic = ops.Atomic(self.site, (*inputs, *data), buffered, type, size, sync, function, result=Value(type))
        return self.define(atomic)

    def copy_to_lds(
        self, source: Address, destination: Value, size: int, *, counter: Counter = Counter.VM, tracked: bool = False
    ) -> None:
        """Read `size` bytes a lane now, and write them at each lane's `destination` when the wave waits for them."""
        data = self.load(source, types.Vector(types.I8, size), counter=counter)
        self.add(ops.Copy(self.site, (destination, data), False, data.type, 1, PLAIN, counter, tracked))

    def wait(self, counter: Counter, allowed: int) -> None:
        """Finish all but the `allowed` latest of what the counter counts."""
        self.add(ops.Wait(self.site, (), counter, allowed))

    def fence(self, sync: Sync) -> None:
        self.add(ops.Fence(self.site, (), sync))

    def barrier(self, when: Value | None = None) -> None:
        """The waves for which `when` is false neither arrive nor wait."""
        self.add(ops.Arrive(self.site, (when,) if when else ()))
        self.emitted.append(ops.Depart(self.site, ()))

    def effect(self, function: Callable[..., object], *inputs: Value) -> None:
        """Call `function(context, *inputs)` in program order."""
        self.add(ops.Effect(self.site, inputs, function))

    def add(self, operation: ops.Operation) -> None:
        if self.predicate and not isinstance(operation, ops.Compute):
            operation.inputs, operation.is_predicated = (*operation.inputs, self.predicate), True
        self.emitted.append(operation)

    def define(self, operation: ops.Operation) -> Value:
        assert operation.result is not None
        operation.result.definition = operation
        self.add(operation)
        return operation.result

    def _address(self, address: Address) -> tuple[tuple[Value, ...], bool]:
        if isinstance(address, BufferAddress):
            descriptor = self.bitcast(address.descriptor, types.Pointer(types.BUFFER_RESOURCE))
            return (descriptor, address.offset, address.scalar_offset), True
        spaces = (types.FLAT, types.GLOBAL, types.LDS, types.CONSTANT, types.PRIVATE)
        if not isinstance(address.type, types.Pointer) or not (address.type.space in spaces or self.is_outline):
            self.unsupported(f"memory access through {address.type}")
        return (address,), False


def _stored(type: Type) -> Type:
    return type if arrays.is_dense(type) else types.Vector(types.I8, types.store_size(type))

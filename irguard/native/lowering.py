"""From a decoded kernel to blocks of the engine's instructions."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from irguard.ir import types
from irguard.kernel import operations as ops
from irguard.kernel.arrays import dtype_of, width_of
from irguard.kernel.decoded import Kernel
from irguard.kernel.denormals import Flushing
from irguard.kernel.graph import Block, Edge
from irguard.kernel.matrix_product import Unpacking
from irguard.kernel.named import PER_LAUNCH, Named
from irguard.kernel.operations import Compute, Value
from irguard.model import Target
from irguard.native import floats, matrices
from irguard.native.accesses import Accesses
from irguard.native.arithmetic import LOWERINGS, NamedUse
from irguard.native.assembler import ZERO, Assembler, Bytes, Lacking, LaunchValue, Plane, VmInstruction, bytes_of
from irguard.native.checks import ValueChecks


@dataclass
class Exit:
    edge: Edge
    condition: list[Plane]
    """Empty for the last, which the remaining lanes take."""
    moves: dict[Plane, Plane] = field(default_factory=dict)
    """What each plane gets, in the lanes that take it."""


@dataclass
class LoweredBlock:
    block: Block
    instructions: list[VmInstruction]
    exits: list[Exit]


class Lowering:
    """Raises `Lacking`."""

    def __init__(self, kernel: Kernel, target: Target) -> None:
        if not kernel.memory_model.has_lockstep or any(edge.polls for edge in kernel.edges):
            raise Lacking("lanes or waves that wait for one another")
        self._a = self.assembler = Assembler()
        self.accesses = Accesses(kernel, target, self._a)
        self._checks = ValueChecks(kernel, self._a)
        self._wave_size = target.wave_size
        self._values: dict[Value, Bytes] = {}
        self._phis: dict[Value, list[Plane]] = {}
        self.blocks = [self._block(block) for block in kernel.blocks]

    def _block(self, block: Block) -> LoweredBlock:
        self._a.start_block()
        if barrier := block.barrier:
            if barrier.is_for_cluster or barrier.is_named or barrier.is_for_phase:
                raise Lacking("this kind of barrier")
            self._a.emit("depart")
        for operation in block.operations:
            if operation.is_predicated:
                raise Lacking("a predicated instruction")
            result = self._operation(operation, [self._bytes(value) for value in operation.inputs])
            if operation.result:
                self._values[operation.result] = result
        return LoweredBlock(block, self._a.instructions, self._exits(block))

    def _bytes(self, value: Value) -> Bytes:
        if value not in self._values:
            if value.constant is None or value.constant.shape[:3] != (1, 1, 1):
                raise Lacking("a value that is used before it is made")
            self._values[value] = self._a.constant_bytes(np.ascontiguousarray(value.constant).tobytes())
        return self._values[value]

    def _operation(self, operation: ops.Operation, args: Sequence[Bytes]) -> Bytes:
        match operation:
            case Compute():
                result = self._compute(operation, args)
                self._checks.add(operation, args, result)
                return result
            case ops.MemoryOperation():
                return self.accesses.lower(operation, args)
            case ops.Parameter() | ops.AddressOf():
                return self._for_each_launch(operation)
            case ops.Wait():
                self.accesses.wait(operation)
            case ops.Mark(counter=ops.Counter.MARK):
                self._a.emit("mark")
            case ops.Arrive(inputs=(), is_for_cluster=False):
                self._a.emit("arrive")
            case ops.Effect(function=Named(name="trap")):
                self._a.emit("trap")
            case ops.Effect(function=Named(name="set overflow mode")):
                pass  # an overflow to a minifloat is a suspicion, and passes/half_overflow.py takes the names off f16's
            case ops.Fence():
                pass  # it orders only flags
            case _:
                raise Lacking(f"`{operation.site.name}`")
        return ()

    def _compute(self, operation: Compute, args: Sequence[Bytes]) -> Bytes:
        assert operation.result is not None
        a, function, type = self._a, operation.function, operation.result.type
        if isinstance(function, Unpacking):
            return matrices.unpacked(a, function, *args)
        if flushing := function if isinstance(function, Flushing) else None:
            function, args = flushing.function, list(args)
            for index in flushing.operands:
                args[index] = floats.flushed(a, args[index], operation.inputs[index].type)
        name = function.name if isinstance(function, Named) else None
        if name == PER_LAUNCH and all(value.constant is not None for value in operation.inputs):
            return self._for_each_launch(operation)
        if not isinstance(function, Named) or name not in LOWERINGS:
            raise Lacking(f"`{operation.site.name}`")
        result = LOWERINGS[function.name](
            a, NamedUse(operation, function.name, function.detail, args, type, self._wave_size)
        )
        assert len(result) == _size_of(type), (function.name, type)
        return floats.flushed(a, result, type) if flushing and flushing.result else result

    def _for_each_launch(self, operation: ops.Operation) -> Bytes:
        assert operation.result is not None
        planes = self._a.new_planes(size := _size_of(operation.result.type))
        self._a.launch_values.append(LaunchValue(operation, planes))
        return bytes_of(planes, size)

    def _exits(self, block: Block) -> list[Exit]:
        a, branch, edges = self._a, block.branch, block.edges
        selector = a.words(self._bytes(branch.inputs[0])) if branch.inputs else []
        if branch.site.name == "switch" and selector:
            name = "eq" if len(selector) == 1 else "eq64"
            cases = ([a.constant(case >> 32 * word) for word in range(len(selector))] for case in branch.cases)
            conditions = [[a.compute(name, *selector, *case, size=1)] for case in cases]
            edges = [*edges[1:], edges[0]]
        else:
            conditions = [selector] if selector else []
        exits = [Exit(edge, condition) for edge, condition in zip(edges, [*conditions, []], strict=False)]
        for exit in exits:
            for phi, source in exit.edge.moves:
                exit.moves.update(zip(self._planes_of(phi), a.words(self._bytes(source)), strict=True))
            # The moves of an edge are simultaneous.
            exit.moves = {
                to: a.compute("or", source, ZERO) if source in exit.moves else source
                for to, source in exit.moves.items()
                if to != source
            }
        return exits

    def _planes_of(self, phi: Value) -> list[Plane]:
        if phi not in self._phis:
            self._phis[phi] = self._a.new_planes(size := _size_of(phi.type))
            self._values[phi] = bytes_of(self._phis[phi], size)
        return self._phis[phi]


def _size_of(type: types.Type) -> int:
    """As the interpreter holds it: a truth value takes a byte."""
    return width_of(type) * dtype_of(type).itemsize

"""Tracks how far each 32-bit value is from its ideal value, which unbounded integers would have given.

A value's shadow is its excess: the ideal value minus the signed reading of its bits, as a float64. Only arithmetic that
can reach a global address is followed. A remainder, a mask or a long shift clears the shadow: that is how every hash
ends, and their results are in range by design.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from math import prod

import numpy as np

from irguard.emulator.execution.batch import Batch
from irguard.emulator.observer import Tracker
from irguard.ir import types
from irguard.kernel import graph
from irguard.kernel.arrays import Array, at, concatenate, extremes, signed
from irguard.kernel.buffer_descriptors import Descriptor
from irguard.kernel.decoded import Kernel
from irguard.kernel.operations import DIVISIONS, Compute, MemoryOperation, Moves, Operation, Value

_GROWING: dict[str, Callable[[Array, Array], Array]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "shl": lambda x, amount: x * np.exp2(amount),
}
_SYMBOLS = {"add": "+", "sub": "-", "mul": "*", "shl": "<<"}
_NOUNS = {"add": "an addition", "sub": "a subtraction", "mul": "a multiply", "shl": "a shift", "trunc": "a conversion"}
_HASH_DIVISOR = 1 << 16
"""Dividing by less changes units or finds a row; dividing by more takes the top bits of a hash."""
_EXACT = np.zeros((1, 1, 1, 1))


@lru_cache(maxsize=16)
def address_arithmetic(kernel: Kernel) -> tuple[frozenset[Operation], frozenset[Operation]]:
    """What global addresses are computed by, and which of that can wrap."""
    addresses = [value for op in kernel.operations(MemoryOperation) if not op.is_in_lds for value in op.address]
    steps = frozenset(graph.sources(addresses, lambda op: () if isinstance(op, MemoryOperation) else op.inputs))
    computes = [step for step in steps if isinstance(step, Compute) and step.result]
    # A 64-bit value that is taken apart into halves loses nothing.
    halved = {op.inputs[0] for op in computes if op.meaning in ("lshr", "ashr") and _is_constant(op.inputs[1], 32)}
    in_i32 = [op for op in computes if op.result and types.element_of(op.result.type) == types.I32]
    wrapping = [op for op in in_i32 if op.meaning in _GROWING or (op.meaning == "trunc" and op.inputs[0] not in halved)]
    wrapping += [op for op in computes if op.meaning == "descriptor"]
    return steps, frozenset(wrapping)


@lru_cache(maxsize=16)
def has_wrapping_constants(kernel: Kernel) -> bool:
    """Whether the constants on the way to some address can make it wrap by themselves, and so undo another wrap."""
    steps, wrapping = address_arithmetic(kernel)
    largest: dict[Value | None, int] = {}
    for operation in filter(steps.__contains__, kernel.operations(Compute)):
        sizes = [largest.get(it, 1) if it.constant is None else _magnitude(it.constant) for it in operation.inputs]
        if operation.meaning == "shl" and operation.inputs[1].constant is not None:
            size = sizes[0] << min(sizes[1], 64)
        else:
            size = prod(sizes) if operation.meaning == "mul" else max(sizes, default=1)
        if size >= 2**31 and operation in wrapping and operation.meaning in ("mul", "shl", "trunc"):
            return True
        if operation.meaning not in (*DIVISIONS, "lshr", "ashr") and operation.site.name != "icmp":
            largest[operation.result] = size
    return False


def _magnitude(constant: Array) -> int:
    low, high = extremes(signed(constant)) if constant.dtype.kind == "u" else (0, 0)
    return max(high, -low, 1)


def _is_constant(value: Value, number: int) -> bool:
    return value.constant is not None and bool((value.constant == number).all())


def ideal(x: Array, excess: Array | None) -> Array:
    reading = signed(x).astype(np.float64)
    return reading if excess is None else reading + excess


class Wraps(Tracker):
    def __init__(self, batch: Batch) -> None:
        self.context = batch.context
        self._relevant, self.watched = address_arithmetic(batch.kernel)
        self._bounds: dict[int, tuple[Array, int]] = {}
        self._wrapped: dict[Operation, tuple[Sequence[Array], Array]] = {}

    def explain(self, values: Sequence[Value], lane: tuple[int, int, int]) -> str:
        """Where the values first wrapped, such as "767872 * 6144 wrapped in i32"."""
        steps = [op for op in graph.sources(values, lambda op: op.inputs) if op in self._wrapped]
        step = next((op for op in reversed(steps) if at(self._wrapped[op][1], lane)), None)
        if isinstance(step, Compute):
            numbers = [at(signed(arg), lane) for arg in self._wrapped[step][0]]
            if step.meaning in _SYMBOLS:
                what = f"{numbers[0]} {_SYMBOLS[step.meaning]} {numbers[1]}"
            elif step.meaning == "descriptor":
                what = f"the descriptor's size, {numbers[2]},"
            else:
                what = f"the conversion of {numbers[0]} to 32 bits"
            return f"{what} wrapped in i32{self._place_of(step)}"
        if steps and isinstance(step := steps[-1], Compute):  # only its latest operands are kept
            what = _NOUNS.get(step.meaning or "", "the descriptor's size")
            return f"{what} wrapped in i32{self._place_of(step)}, in an earlier round of a loop or in another lane"
        return "its offset wrapped in i32"

    def _place_of(self, step: Compute) -> str:
        is_elsewhere = step.site.location.file and step.site.location != self.context.operation.site.location
        return f" at {step.site.location}" if is_elsewhere else ""

    def computed(self, operation: Compute, args: Sequence[Array], result: Array) -> Array | None:
        shadows = self.shadows
        is_fresh = not shadows or not any(value.slot in shadows for value in operation.inputs)
        if is_fresh and self._surely_fits(operation, args, result):
            return None
        if operation not in self._relevant:
            return None
        excesses = [shadows.get(value.slot) for value in operation.inputs]
        excess = self._excess(operation, args, excesses, result)
        if excess is None or not (lanes := self.context.active & (excess != 0)).any():
            return None
        if operation in self.watched:
            self._wrapped[operation] = args, lanes.any(axis=3, keepdims=True)
        return np.broadcast_to(excess, (*excess.shape[:3], result.shape[3]))

    def _surely_fits(self, operation: Compute, args: Sequence[Array], result: Array) -> bool:
        """By bounds on magnitudes, which are plain integers and so cost next to nothing."""
        meaning = operation.meaning
        if meaning == "descriptor" or operation.result is None:
            return False
        bound = self._bound(operation.inputs[0], args[0])
        if meaning != "trunc":
            other = self._bound(operation.inputs[1], args[1])
            bound = bound * other if meaning == "mul" else bound << other if meaning == "shl" else bound + other
        if bound >= 2**31:
            return False
        self._bounds[operation.result.slot] = result, bound
        return True

    def _bound(self, value: Value, x: Array) -> int:
        if x.size == 1 and (number := x.item()) < 2**31:
            return int(number)
        known = self._bounds.get(value.slot)
        if known is None or known[0] is not x:
            low, high = extremes(signed(x))
            known = self._bounds[value.slot] = x, max(high, -low)
        return known[1]

    def _excess(
        self, operation: Compute, args: Sequence[Array], excesses: Sequence[Array | None], result: Array
    ) -> Array | None:
        meaning = operation.meaning
        first, second = (_EXACT if excess is None else excess for excess in (*excesses, None)[:2])
        if result.dtype.kind != "u" or result.itemsize < 4:
            return None
        if meaning in _GROWING:
            exact = _GROWING[meaning](ideal(args[0], first), ideal(args[1], second))
            actual = signed(result) if result.itemsize == 4 else _GROWING[meaning](*[ideal(x, None) for x in args])
            return np.asarray(exact - actual)
        if meaning in ("trunc", "sext"):
            return ideal(args[0], first) - signed(result) if operation in self.watched else first
        if meaning == "zext":
            return np.where(first != 0, ideal(args[0], first) - result, 0)
        if meaning in ("udiv", "sdiv", "lshr", "ashr"):
            divisor = np.exp2(args[1].astype(np.float64)) if "sh" in meaning else ideal(args[1], None)
            quotient = np.floor(ideal(args[0], first) / divisor) - signed(result)
            return np.where((first != 0) & (divisor > 0) & (divisor < _HASH_DIVISOR), quotient, 0)
        if meaning == "and":
            # Rounding down to a multiple keeps the top bits; any other mask drops them on purpose.
            return np.asarray(first * _rounds_down(args[1], second) + second * _rounds_down(args[0], first))
        if meaning in ("or", "xor", "step"):
            return np.asarray(first + second)
        if meaning == "clamp":
            return np.where(result == args[0], first, second)
        if meaning == "descriptor":
            records = ideal(args[2], excesses[2])
            lost = np.where(records >= 2**32, records - Descriptor.of(result, self.context).records, 0)
            return concatenate(first, _EXACT, lost, _EXACT)
        return self._moved(operation, args, excesses, result)

    def _moved(
        self, operation: Compute, args: Sequence[Array], excesses: Sequence[Array | None], result: Array
    ) -> Array | None:
        flow = operation.flow
        if not isinstance(flow, Moves) or any(args[index].dtype != result.dtype for index in flow.operands):
            return None
        floats, operands = np.dtype(f"f{result.itemsize}"), list(args)
        for index in flow.operands:
            excess = excesses[index]
            carried = np.zeros((1, 1, 1, args[index].shape[3])) if excess is None else excess
            operands[index] = carried.astype(floats).view(result.dtype)
        moved = operation.function(*([self.context] if operation.contextual else []), *operands)
        return moved.view(floats).astype(np.float64)


def _rounds_down(mask: Array, excess: Array) -> Array:
    rounds: Array = (signed(mask) < 0) & (signed(mask) >= -_HASH_DIVISOR) & (excess == 0)
    return rounds

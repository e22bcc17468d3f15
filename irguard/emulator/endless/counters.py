"""Works out from two rounds of a loop whether its counters will ever change the result of a test."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from irguard.analysis.loop_exits import Counters
from irguard.ir import types
from irguard.kernel.arrays import Array, at
from irguard.kernel.context import Context
from irguard.kernel.graph import Step
from irguard.kernel.operations import Compute, Operation, Value

Lane = tuple[int, int, int]

_MOST_ROUNDS_TO_A_WRAP = 1 << 16
"""A loop that ends by wrapping sooner, as one with a 16-bit counter may mean to, is left to run."""


@dataclass(frozen=True)
class Progression:
    """An integer that moves by `step` in each round."""

    start: int
    """Unsigned."""
    step: int
    bits: int

    @classmethod
    def through(cls, first: int, second: int, bits: int) -> "Progression":
        return cls(first, _signed((second - first) % 2**bits, bits), bits)

    def read(self, is_signed: bool) -> int:
        return _signed(self.start, self.bits) if is_signed else self.start

    def rounds_to_wrap(self, is_signed: bool) -> float:
        if not self.step:
            return math.inf
        place = self.read(is_signed) + (2 ** (self.bits - 1) if is_signed else 0)
        return (2**self.bits - 1 - place if self.step > 0 else place) // abs(self.step) + 1

    def may_mean_to_wrap(self, is_signed: bool) -> bool:
        """An unsigned number that passes 0 is how compilers write `0 <= i < n`, and how people count down."""
        return not is_signed and (self.step < 0 or (self.step > 0 and self.read(True) < 0))


def rounds_stuck(
    predicate: str, a: Progression, b: Progression, widened: Sequence[tuple[Progression, bool]], age: int
) -> float:
    """For how many rounds a test keeps its result, if only an overflow can change it. Otherwise 0.

    `widened` are the narrower values that the operands come from, each with whether it is signed. `age` is the number
    of rounds so far.
    """
    is_signed = predicate[0] == "s"
    if predicate in ("eq", "ne"):
        change = _rounds_until_equality_changes(a, b)
        # Nothing says whether these are signed. One that has just gone down through 0 is not unsigned.
        is_fresh = any(each.step < 0 and each.start - (age + 1) * each.step >= 2**each.bits for each in (a, b))
        readings = (True,) if is_fresh else (True, False)
        wrap = max(min(a.rounds_to_wrap(reading), b.rounds_to_wrap(reading)) for reading in readings)
        ranges, is_after_wrap = list(widened), change > wrap
    else:
        change = _rounds_until_order_changes(predicate, a.read(is_signed) - b.read(is_signed), a.step - b.step)
        ranges, is_after_wrap = [*widened, (a, is_signed), (b, is_signed)], False
    if any(each.may_mean_to_wrap(reading) for each, reading in ranges):
        return 0
    linear = min((each.rounds_to_wrap(reading) for each, reading in ranges), default=math.inf)
    return min(change, linear) if is_after_wrap or change >= linear else 0


def _rounds_until_equality_changes(a: Progression, b: Progression) -> float:
    modulus = 2**a.bits
    gap, closing = (b.start - a.start) % modulus, (a.step - b.step) % modulus
    if not closing or gap % (common := math.gcd(closing, modulus)):
        return math.inf
    return gap // common * pow(closing // common, -1, modulus // common) % (modulus // common) if gap else 1


def _rounds_until_order_changes(predicate: str, difference: int, step: int) -> float:
    """If nothing wraps."""
    if predicate[1:] in ("le", "gt"):
        difference -= 1  # now every predicate asks only whether it is negative
    if difference < 0:
        return -(difference // step) if step > 0 else math.inf
    return difference // -step + 1 if step < 0 else math.inf


def _signed(value: int, bits: int) -> int:
    return value - (value >> (bits - 1) << bits)


class CounterRecord:
    """Notes the operands of a loop's tests in a few lanes, for two rounds."""

    def __init__(self, counters: Counters, context: Context, lanes: Sequence[Lane]) -> None:
        self._counters, self._context, self._lanes = counters, context, list(lanes)
        self._noted = {*counters.tests, *(each for widenings in counters.tests.values() for each in widenings)}
        self._rounds: list[dict[tuple[Operation, Lane], list[int]]] = []
        self._others: list[list[Array]] = []

    @property
    def is_complete(self) -> bool:
        return len(self._rounds) > 2

    def begin_round(self, mask: Array, registers: Sequence[Array]) -> None:
        self._lanes = [lane for lane in self._lanes if at(mask, lane)]
        self._rounds.append({})
        self._others.append([registers[value.slot] for value in self._counters.others])

    def noting(self, step: Step) -> Step:
        operation, function, fetch, inputs, slot = step
        if operation not in self._noted or function is None:
            return step
        return operation, partial(self._note, operation, function), fetch, inputs, slot

    def _note(self, operation: Operation, function: Callable[..., Array], *args: Array) -> Array:
        for lane in self._lanes:
            if at(self._context.active, lane):
                self._rounds[-1][operation, lane] = [int(at(arg, lane)) for arg in args]
        return function(*args)

    def stuck_lanes(self, age: int) -> Iterator[tuple[Lane, str]]:
        """Each lane that will go round as it did in these two rounds, with the reason."""
        for lane in self._lanes:
            others = zip(*self._others[:2], strict=True)
            if any(_elements(then, lane) != _elements(now, lane) for then, now in others):
                continue
            tests = [test for test in self._counters.tests if any((test, lane) in each for each in self._rounds)]
            rounds, reason = min((self._judge(test, lane, age) for test in tests), default=(0, ""))
            if rounds > _MOST_ROUNDS_TO_A_WRAP:
                yield lane, reason

    def _judge(self, test: Operation, lane: Lane, age: int) -> tuple[float, str]:
        def progression(operation: Operation, place: int) -> Progression:
            first, second = (each[operation, lane][place] for each in self._rounds[:2])
            return Progression.through(first, second, _bits(operation.inputs[place]))

        def has_run(operation: Operation) -> list[bool]:
            return [(operation, lane) in each for each in self._rounds[:2]]

        widenings = [each for each in self._counters.tests[test] if any(has_run(each))]
        if not all(all(has_run(each)) for each in (test, *widenings)):
            return 0, ""
        predicate, a, b = test.site.flags[0], progression(test, 0), progression(test, 1)
        widened = [(progression(each, -1), not _is_zext(each)) for each in widenings]
        rounds = rounds_stuck(predicate, a, b, widened, age)
        counter, bound = (b, a) if b.step and not a.step else (a, b)
        is_signed = predicate[0] != "u"
        fact = f"its counter is {counter.read(is_signed):,} and moves by {counter.step:,} a round"
        fact += f", against a bound of {bound.read(is_signed):,}"
        if rounds == math.inf:
            return rounds, f"{fact}, so the test never changes"
        return rounds, f"{fact}\nonly an overflow can change the test, and not for {rounds:,} more rounds"


def _is_zext(operation: Operation) -> bool:
    return isinstance(operation, Compute) and operation.meaning == "zext"


def _bits(value: Value) -> int:
    return types.bits_of(value.type)


def _elements(x: Array, lane: Lane) -> bytes:
    return bytes(x[tuple(index if length > 1 else 0 for index, length in zip(lane, x.shape, strict=False))].tobytes())

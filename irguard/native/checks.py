"""The checks on computed values. Each stops wherever its sanitizer would start to follow a value, used or not."""

from collections.abc import Sequence

import numpy as np

from irguard.ir import types
from irguard.kernel.decoded import Kernel
from irguard.kernel.operations import Compute, Value
from irguard.native.arithmetic import split
from irguard.native.assembler import ZERO, Assembler, Bytes, Lacking, Plane
from irguard.native.floats import as_f32, float_constant
from irguard.sanitizers import undefined
from irguard.sanitizers.division import doubtful_divisions
from irguard.sanitizers.overflow.wraps import address_arithmetic


class ValueChecks:
    def __init__(self, kernel: Kernel, assembler: Assembler) -> None:
        self._a = assembler
        self._wrapping = address_arithmetic(kernel)[1]
        self._divisions = doubtful_divisions(kernel)
        self._poison = undefined.poison_sources(kernel)

    def add(self, operation: Compute, args: Sequence[Bytes], result: Bytes) -> None:
        if operation in self._wrapping:
            self._wraps(operation, args)
        if operation in self._divisions:
            for divisor in _elements(operation.inputs[1], args[1]):
                self._a.check("check_divisor", *(*self._a.words(divisor), ZERO)[:2])
        if operation in self._poison:
            self._promises(operation, args, result)

    def _wraps(self, operation: Compute, args: Sequence[Bytes]) -> None:
        a, name = self._a, f"check_{operation.meaning}"
        if operation.meaning == "descriptor":
            if len(args[2]) == 8 and a.word(args[2][4:]) != ZERO:
                a.check(name, *a.words(args[2]))
            return
        for operands in zip(*map(_elements, operation.inputs, args), strict=True):
            if len(words := [word for operand in operands for word in a.words(operand)]) != 2:
                raise Lacking(f"the check of `{operation.meaning}` on {operation.inputs[0].type}")
            a.check(name, *words)

    def _promises(self, operation: Compute, args: Sequence[Bytes], result: Bytes) -> None:
        assert operation.result is not None
        a = self._a
        if bounds := undefined.integer_range(operation):
            below = min(bounds[0] - 1, float(np.nextafter(np.float32(bounds[0]), np.float32(-np.inf))))
            for x in self._floats(operation.inputs[0], args[0]):
                a.check("check_between", x, float_constant(a, below), float_constant(a, bounds[1]))
            return
        values = list(zip(operation.inputs, args, strict=True)) if undefined.checks_operands(operation) else []
        no_nan, no_infinity = undefined.forbidden(operation)
        for value, held in (*values, (operation.result, result)):
            for x in self._floats(value, held) if types.is_float(value.type) else ():
                if no_infinity:  # which here forbids NaN too
                    a.check("check_between", x, float_constant(a, -np.inf), float_constant(a, np.inf))
                elif no_nan:
                    a.check("check_false", a.compute("uno", x, x, size=1))

    def _floats(self, value: Value, held: Bytes) -> list[Plane]:
        return [as_f32(self._a, x, value.type) for x in _elements(value, held)]


def _elements(value: Value, held: Bytes) -> list[Bytes]:
    return split(held, types.count_of(value.type))

"""One inline PTX call: its registers, and the statement that is being decoded."""

import ast
import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NoReturn

import numpy as np

from irguard.ir import types
from irguard.ir.types import Type
from irguard.kernel import arrays
from irguard.kernel.arrays import Array
from irguard.kernel.builder import Builder
from irguard.kernel.instructions.llvm.vectors import vector_of
from irguard.kernel.instructions.nvvm.syntax import PtxStatement, declared, members, parse
from irguard.kernel.operations import AddressOf, Flow, Spread, Value
from irguard.kernel.registry import INLINE_ASM, Registry
from irguard.kernel.vendors.nvidia import NVIDIA

INTEGERS: dict[str, Type] = {f"{kind}{bits}": types.Int(bits) for kind in "bus" for bits in (8, 16, 32, 64)}
FLOATS: dict[str, Type] = {
    "f16": types.F16,
    "bf16": types.BF16,
    "f32": types.F32,
    "f64": types.F64,
    "f16x2": types.Vector(types.F16, 2),
    "bf16x2": types.Vector(types.BF16, 2),
}
TYPES = {**INTEGERS, **FLOATS, "pred": types.I1}
GLOBAL, SHARED, GENERIC = (types.Pointer(space) for space in (types.GLOBAL, types.LDS, types.FLAT))

STATEMENTS: Registry[Callable[["Ptx"], None]] = Registry()
"""By the first words of a statement."""
statement = STATEMENTS.register

_CONSTRAINT = re.compile(r"(=&?)?[bchrlfd]|[in]|\d+")
_OPERAND = re.compile(r"\$(\d+)|\$\{(\d+)\}")
_FLOAT_BITS = re.compile(r"0[fFdD][0-9a-fA-F]{8}(?:[0-9a-fA-F]{8})?")
_ADDRESS = re.compile(r"([^\s+-]+)\s*\+?\s*(.*)")
_OPERATORS: dict[type, Callable[..., int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.LShift: operator.lshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.USub: operator.neg,
    ast.Invert: operator.invert,
}


class Ptx:
    def __init__(self, b: Builder, outputs: Sequence[Type], inputs: Sequence[Value]) -> None:
        """Outputs are numbered first, from `$0`, and then inputs."""
        self.b = self._always = b
        """Its predicate is the statement's."""
        self.registers = {f"${place}": value for place, value in enumerate(inputs, len(outputs))}
        self._declared = {f"${place}": type for place, type in enumerate([*outputs, *(it.type for it in inputs)])}
        self._outputs = outputs
        self.statement = PtxStatement("", None, (), ())
        self.name = ""
        """The statement's first words, as they were registered."""
        self._modifiers: list[str] = []

    def run(self, text: str) -> list[Value]:
        """Gives the outputs."""
        for each in parse(text):
            self.statement = each
            if each.words[:2] == ("", "reg"):
                type, names = declared(each)
                self._declared.update(dict.fromkeys(names, TYPES.get(type) or self.refuse()))
            else:
                self._decode(each)
        self.b = self._always
        # An output that is never written holds anything. Triton uses one where a statement has no result.
        held = [self.registers.get(f"${place}") or self.b.constant(type, 0) for place, type in enumerate(self._outputs)]
        return [self.cast(value, type) for value, type in zip(held, self._outputs, strict=True)]

    def _decode(self, each: PtxStatement) -> None:
        names = (".".join(each.words[:count]) for count in range(len(each.words), 0, -1))
        self.name = next((name for name in names if name in STATEMENTS.handlers), "") or self.refuse()
        self._modifiers = list(each.words[self.name.count(".") + 1 :])
        self.b = self._always
        if each.predicate:
            self.b = self.b.when(self.read(each.predicate, types.I1))
        STATEMENTS.handlers[self.name](self)
        if self._modifiers:  # one that is ignored would be a guess
            self.refuse(f"the modifier .{self._modifiers[0]}")

    def refuse(self, reason: str = "") -> NoReturn:
        text = re.sub(r"\{[^}]{40,}\}", "{...}", self.statement.text)
        self.b.unsupported(f"`{text}`" + (f": {reason}" if reason else ""))

    def take(self, *names: str) -> str:
        """Remove the first modifier that is one of these, or starts with one that ends in `*`. Empty if none is."""
        for word in self._modifiers:
            if word in names or any(word.startswith(name[:-1]) for name in names if name[-1] == "*"):
                self._modifiers.remove(word)
                return word
        return ""

    def need(self, *names: str) -> str:
        return self.take(*names) or self.refuse(f"it is emulated only with one of .{', .'.join(names)}")

    def operands(self, *counts: int) -> tuple[str, ...]:
        if len(self.statement.operands) not in counts:
            self.refuse(f"it is emulated only with {' or '.join(map(str, counts))} operands")
        return self.statement.operands

    def apply(self, function: Callable[..., Array], result: Type, *given: Type, flow: Flow = Spread.ELEMENT) -> None:
        """For a statement whose first operand becomes a function of the others."""
        target, *sources = self.operands(len(given) + 1)
        self.write(target, self.b.compute(function, *map(self.read, sources, given), type=result, flow=flow))

    def read(self, operand: str, type: Type) -> Value:
        if value := self.registers.get(operand):
            return self.cast(value, type)
        b = self.b
        if operand[0] == "{":
            parts = members(operand)
            if types.bits_of(type) % (8 * len(parts)):
                self.refuse(f"{len(parts)} registers do not make a {type}")
            return self.cast(self.vector(operand, types.Int(types.bits_of(type) // len(parts))), type)
        if operand[0] == "!":
            return b.emit("xor", types.I1, self.read(operand[1:], types.I1), b.constant(types.I1, 1))
        if operand in self._declared:
            return b.constant(type, 0)  # it holds anything
        if special := NVIDIA.instructions.lookup(name := f"llvm.nvvm.read.ptx.sreg.{operand.removeprefix('%')}"):
            instruction = replace(b.instruction, callee=name, type=types.I32)
            return self.cast(special(replace(b, instruction=instruction)) or self.refuse(), type)
        if variable := b.site.module.variables.get(operand):
            address = AddressOf(b.site, (), variable, result=Value(types.Pointer(variable.space)))
            return self.cast(self._always.define(address), type)
        return self._literal(operand, type)

    def vector(self, operand: str, element: Type) -> Value:
        """The registers of `{a, b}`, side by side."""
        parts = [self.read(part, element) for part in members(operand)]
        return vector_of(self.b, parts) if parts[1:] else parts[0]

    def number(self, operand: str) -> int:
        constant = self.read(operand, types.I32).constant
        return int(arrays.signed(constant).item()) if constant is not None else self.refuse(f"{operand} is no constant")

    def address(self, operand: str, type: types.Pointer) -> Value:
        """Of `[a]` or `[a + 8]`."""
        match = _ADDRESS.fullmatch(operand.strip("[] \t\n")) or self.refuse(f"the address {operand}")
        base = self.read(match[1], type)
        return self.b.offset(base, self.read(match[2], types.I32)) if match[2] else base

    def write(self, operand: str, value: Value, *, is_signed: bool = False) -> None:
        """A register that is wider than the value gets it extended."""
        if operand[0] == "{":
            self._write_each(members(operand), value, is_signed)
            return
        if operand == "_":
            return
        type = self._declared.get(operand) or self.refuse(f"{operand} is not a register")
        if is_signed and types.bits_of(type) > types.bits_of(value.type):
            value = self.b.emit("sext", types.Int(types.bits_of(type)), value)
        self.registers[operand] = self.chosen(value, operand)

    def chosen(self, value: Value, operand: str) -> Value:
        """The value where the statement's predicate is true, and elsewhere what the register held."""
        if self.b.predicate is None or not (old := self.registers.get(operand)):
            return value
        type = old.type if types.bits_of(old.type) > types.bits_of(value.type) else value.type
        return self.b.emit("select", type, self.b.predicate, self.cast(value, type), self.cast(old, type))

    def _write_each(self, parts: Sequence[str], value: Value, is_signed: bool) -> None:
        if types.bits_of(value.type) % (8 * len(parts)):
            self.refuse(f"a {value.type} does not fill {len(parts)} registers")
        if types.count_of(value.type) != len(parts):
            value = self.cast(value, types.Vector(types.Int(types.bits_of(value.type) // len(parts)), len(parts)))
        element = types.element_of(value.type)
        for place, part in enumerate(parts):
            index = self.b.constant(types.I32, place)
            self.write(part, self.b.emit("extractelement", element, value, index), is_signed=is_signed)

    def cast(self, value: Value, type: Type) -> Value:
        """The same bits, cut or extended with zeros, since registers have no types."""
        b = self.b
        while value.members:  # LLVM takes a struct's first member, and Triton relies on it
            value = value.members[0]
        if value.type == type:
            return value
        have, want = types.bits_of(value.type), types.bits_of(type)
        if have == want:
            return b.bitcast(value, type)
        return b.bitcast(b.emit("trunc", types.Int(want), b.bitcast(value, types.Int(have))), type)

    def _literal(self, text: str, type: Type) -> Value:
        if _FLOAT_BITS.fullmatch(text):
            number = float(np.frombuffer(bytes.fromhex(text[2:]), ">f4" if text[1] in "fF" else ">f8")[0])
            if len(text) - 2 == types.bits_of(type) // 4:
                return self.b.bitcast(self.b.constant(types.Int(types.bits_of(type)), int(text[2:], 16)), type)
        else:
            try:
                number = _evaluate(ast.parse(re.sub(r"(?<=[\da-fA-F])U\b", "", text), mode="eval").body)
            except (SyntaxError, LookupError, TypeError):
                self.refuse(f"the operand {text}")
        if isinstance(number, int):
            return self.b.bitcast(self.b.constant(types.Int(types.bits_of(type)), number), type)
        if not isinstance(type, types.Float):
            self.refuse(f"{text} as a {type}")
        return Value(type, np.full((1, 1, 1, 1), number, arrays.dtype_of(type)))


def _evaluate(node: ast.expr) -> float:
    """Python's constant expressions are C's, as far as kernels use them."""
    if isinstance(node, ast.BinOp):
        return _OPERATORS[type(node.op)](_evaluate(node.left), _evaluate(node.right))
    if isinstance(node, ast.UnaryOp):
        return _OPERATORS[type(node.op)](_evaluate(node.operand))
    if isinstance(node, ast.Constant) and isinstance(node.value, int | float):
        return node.value
    raise TypeError(node)


def outputs_of(b: Builder) -> tuple[Type, ...]:
    return b.type.fields if isinstance(b.type, types.Struct) else () if b.type == types.VOID else (b.type,)


def result_of(b: Builder, outputs: Sequence[Value]) -> Value | None:
    return b.struct(*outputs) if isinstance(b.type, types.Struct) else next(iter(outputs), None)


@NVIDIA.instruction(INLINE_ASM)
def inline_assembly(b: Builder) -> Value | None:
    """An input whose constraint is a number is in the register of that output."""
    assert b.instruction.asm is not None
    codes = [code.strip() for code in b.instruction.asm.constraints.split(",") if code and "~" not in code]
    outputs = outputs_of(b)
    for code in codes:
        if not _CONSTRAINT.fullmatch(code):
            b.unsupported(f"the constraint {code}")
    ptx, tied = Ptx(b, outputs, b.args), {str(place): code for place, code in enumerate(codes) if code.isdigit()}
    ptx.registers.update({f"${output}": ptx.registers[f"${place}"] for place, output in tied.items()})
    text = _OPERAND.sub(lambda it: f"${tied.get(it[1] or it[2], it[1] or it[2])}", b.instruction.asm.text)
    return result_of(b, ptx.run(text))

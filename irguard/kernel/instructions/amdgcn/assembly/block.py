"""One inline assembly call: its operands, and the registers that its statements share."""

import re
import struct
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NoReturn

from irguard.ir import types
from irguard.ir.types import Type
from irguard.kernel.builder import Builder
from irguard.kernel.instructions.amdgcn.assembly import dpp
from irguard.kernel.instructions.amdgcn.assembly.availability import requirements
from irguard.kernel.instructions.amdgcn.assembly.syntax import Statement, parse
from irguard.kernel.operations import Value
from irguard.kernel.registry import INLINE_ASM, Registry
from irguard.kernel.vendors.amd import AMD
from irguard.model import targets

_PLACEHOLDER = re.compile(r"\$(\d+)|\$\{(\d+)\}")
_INTEGER = re.compile(r"-?(0x[0-9a-fA-F]+|0|[1-9]\d*)")
_FLOAT = re.compile(r"-?\d+\.\d+")
_CONSTRAINT = re.compile(r"(=&?)?[vsa]|[in]|\d+")


@dataclass
class AsmBlock:
    b: Builder
    outputs: tuple[Type, ...]
    operands: list[Value | None]
    named: dict[str, Value] = field(default_factory=dict)
    """`vcc`, `scc` and `m0`, once a statement here has set them."""
    conditions: dict[Value, Value] = field(default_factory=dict)
    """The `i1` behind each lane mask that was made here."""
    skip: tuple[str, Value] | None = None
    """After a forward branch: its label, and whether the wave runs the statements up to it."""
    statement: Statement = field(init=False)

    def refuse(self, reason: str = "") -> NoReturn:
        self.b.unsupported(f"`{self.statement.text}`" + (f": {reason}" if reason else ""))

    def expect(self, operands: int, *modifiers: str) -> None:
        """Refuse any other form of the statement, since a modifier that is ignored is a guess."""
        if len(self.statement.operands) != operands:
            self.refuse(f"only the form with {operands} operands is emulated")
        for name in self.statement.modifiers:
            if name not in modifiers:
                self.refuse(f"the modifier {name}")

    def number(self, modifier: str) -> int:
        """A modifier's value; zero if it is left out."""
        value = self._resolve(self.statement.modifiers.get(modifier, "0"))
        if value.constant is None:
            self.refuse(f"{modifier} is not a constant")
        return int(value.constant.item())

    def immediate(self, modifier: str) -> Value:
        return self.b.constant(types.I32, self.number(modifier))

    def value(self, position: int) -> Value:
        """An operand of the statement, with whatever type it has."""
        return self._resolve(self.statement.operands[position])

    def read(self, position: int, type: Type) -> Value:
        value = self.value(position)
        if _INTEGER.fullmatch(self.statement.operands[position]):
            return self._literal(int(self.statement.operands[position], 0), type)
        if types.bits_of(value.type) != types.bits_of(type):
            self.refuse(f"operand {position} is {value.type}, where {types.bits_of(type)} bits are read")
        if isinstance(value.type, types.Pointer) and isinstance(type, types.Int):
            return self.b.emit("ptrtoint", type, value)
        return self.b.bitcast(value, type)

    def sources(self, count: int, type: Type) -> list[Value]:
        """Of a statement that has a destination, this many operands of one type, and no modifiers."""
        self.expect(count + 1)
        return [self.read(position + 1, type) for position in range(count)]

    def read_half(self, position: int) -> Value:
        """An f16, from the low half of its register."""
        if _FLOAT.fullmatch(self.statement.operands[position]):
            return self.b.emit("fptrunc", types.F16, self.value(position))
        if types.bits_of(self.value(position).type) == 16:
            return self.read(position, types.F16)
        return self.b.bitcast(self.b.emit("trunc", types.I16, self.read(position, types.I32)), types.F16)

    def write_half(self, half: Value) -> None:
        """CDNA clears the rest of the register, and the others keep it."""
        b = self.b
        word = b.emit("zext", types.I32, b.bitcast(half, types.I16))
        if b.target.arch not in targets.CDNA and types.bits_of(self.result_type()) == 32:
            word = b.emit(
                "or", types.I32, word, b.emit("and", types.I32, self.previous(), b.constant(word.type, ~0xFFFF))
            )
        self.write_low(word)

    def previous(self) -> Value:
        """What the destination held, for a statement that keeps part of it. If nothing is tied to it, `undef`."""
        index = self._index(self.statement.operands[0])
        is_defined = index is not None and index < len(self.operands) and self.operands[index] is not None
        return self.read(0, types.I32) if is_defined else self.b.constant(types.I32, 0)

    def pointer(self, position: int, space: int) -> Value:
        value, type = self.value(position), types.Pointer(space)
        if isinstance(value.type, types.Pointer) and value.type.bits == type.bits:
            return value
        return self.b.emit("inttoptr", type, self.read(position, types.Int(type.bits)))

    def result_type(self) -> Type:
        """Of the output that the statement's first operand names."""
        index = self._index(self.statement.operands[0])
        if index is None or index >= len(self.outputs):
            self.refuse("its destination is not an output")
        return self.outputs[index]

    def write(self, value: Value) -> Value:
        """Set the statement's first operand, and give what it then holds."""
        target = self.statement.operands[0]
        if target in ("vcc", "vcc_lo"):
            self.named["vcc"] = value
            return value
        type, index = self.result_type(), self._index(target)
        if types.bits_of(type) != types.bits_of(value.type):
            self.refuse(f"it writes {types.bits_of(value.type)} bits to {type}")
        assert index is not None
        self.operands[index] = held = self.b.bitcast(value, type)
        return held

    def write_low(self, word: Value) -> None:
        """The same for an output that may be narrower than its register."""
        bits = types.bits_of(self.result_type())
        self.write(self.b.emit("trunc", types.Int(bits), word) if bits < 32 else word)

    def _literal(self, number: int, type: Type) -> Value:
        if number and (
            isinstance(type, types.Vector) or (types.bits_of(type) > 32 and not isinstance(type, types.Int))
        ):
            self.refuse(f"the literal {number} as {type}")
        return self.b.constant(type, number)

    def _index(self, text: str) -> int | None:
        match = _PLACEHOLDER.fullmatch(text)
        return int(match[1] or match[2]) if match else None

    def _resolve(self, text: str) -> Value:
        if _INTEGER.fullmatch(text):
            return self.b.constant(types.I32, int(text, 0))
        if _FLOAT.fullmatch(text):
            return self.b.constant(types.F32, int.from_bytes(struct.pack("<f", float(text)), "little"))
        index = self._index(text)
        in_range = index is not None and index < len(self.operands)
        value = self.operands[index or 0] if in_range else self.named.get(text.removesuffix("_lo"))
        return value or self.refuse(f"{text} holds nothing that the IR defines")


MNEMONICS: Registry[Callable[[AsmBlock], None]] = Registry()
mnemonic = MNEMONICS.register


def _bind(b: Builder, constraints: str) -> AsmBlock:
    """Outputs are numbered first, then inputs. An input whose constraint is a number starts off that output."""
    codes = [code for code in constraints.split(",") if code and not code.startswith("~")]
    for code in codes:
        if not _CONSTRAINT.fullmatch(code):
            b.unsupported(f"the constraint {code}")
    outputs = b.type.fields if isinstance(b.type, types.Struct) else () if b.type == types.VOID else (b.type,)
    block = AsmBlock(b, outputs, [None] * len(outputs))
    for code, value in zip(codes[len(outputs) :], b.args, strict=True):
        if code == "s" and value.constant is None and types.bits_of(value.type) <= 64:
            value = b.emit("llvm.amdgcn.readfirstlane", value.type, value)
        if code.isdigit():
            block.operands[int(code)] = b.bitcast(value, outputs[int(code)])
        block.operands.append(value)
    return block


def _run(block: AsmBlock, statement: Statement) -> None:
    block.statement = statement
    if statement.mnemonic.endswith(":") and not statement.operands:
        if block.skip and block.skip[0] == statement.mnemonic[:-1]:
            block.skip = None
    elif block.skip and statement.mnemonic not in ("s_barrier", "s_nop"):
        block.refuse("a branch may skip only s_barrier and s_nop")
    elif statement.partner:
        _run_together(block, replace(statement, partner=None), statement.partner)
    else:
        handler = MNEMONICS.lookup(statement.mnemonic) or block.refuse()
        for archs, what in requirements(statement):
            block.b.require(archs, what)
        if statement.modifiers.keys() & dpp.MODIFIERS:
            _run_with_dpp(block, handler)
        else:
            handler(block)


def _run_with_dpp(block: AsmBlock, handler: Callable[[AsmBlock], None]) -> None:
    """A lane keeps what it held if the masks leave it out, or if it has no source and `bound_ctrl` is not given."""
    b, statement, control = block.b, block.statement, dpp.control_of(block.statement)
    if control is None or not dpp.MNEMONICS.fullmatch(statement.mnemonic) or len(statement.operands) < 2:
        block.refuse("this use of DPP")
    zero, one = b.constant(types.I32, 0), b.constant(types.I32, 1)
    masks = [block.number(name) if name in statement.modifiers else 15 for name in ("row_mask", "bank_mask")]

    def fetched(value: Value, control: int) -> Value:
        settings = (b.constant(types.I32, number) for number in (control, *masks))
        return b.emit("llvm.amdgcn.update.dpp", types.I32, zero, value, *settings, b.constant(types.I1, 0))

    old, writes = block.previous(), fetched(one, dpp.IN_PLACE if "bound_ctrl" in statement.modifiers else control)
    block.operands.append(fetched(block.read(1, types.I32), control))
    operands = (statement.operands[0], f"${len(block.operands) - 1}", *statement.operands[2:])
    others = {name: value for name, value in statement.modifiers.items() if name not in dpp.MODIFIERS}
    block.statement = replace(statement, operands=operands, modifiers=others)
    handler(block)
    block.operands.pop()
    block.write(b.emit("select", types.I32, b.emit("trunc", types.I1, writes), block.read(0, types.I32), old))


def _run_together(block: AsmBlock, first: Statement, second: Statement) -> None:
    """Both read their operands before either writes."""
    block.b.require(targets.GFX11_AND_UP)
    before = list(block.operands)
    _run(block, first)
    after_first, block.operands = block.operands, list(before)
    _run(block, second)
    versions = zip(before, after_first, block.operands, strict=True)
    block.operands = [theirs if mine is old else mine for old, mine, theirs in versions]


@AMD.instruction(INLINE_ASM)
def inline_assembly(b: Builder) -> Value | None:
    assert b.instruction.asm is not None
    block = _bind(b, b.instruction.asm.constraints)
    for statement in parse(b.instruction.asm.text):
        _run(block, statement)
    if block.skip:
        b.unsupported(f"a branch to {block.skip[0]}, which is not further on in the same assembly")
    results = [value or b.unsupported("an output is never written") for value in block.operands[: len(block.outputs)]]
    return b.struct(*results) if isinstance(b.type, types.Struct) else next(iter(results), None)

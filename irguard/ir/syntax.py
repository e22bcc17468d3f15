"""Types, constants and instructions from their printed form, after LLVM's LangRef.

Lines are split at top-level commas and each piece is parsed once, since unrolled kernels repeat themselves.
"""

import re
from collections.abc import Callable
from dataclasses import replace

import ml_dtypes
import numpy as np

from irguard.ir import types
from irguard.ir.model import Constant, Expression, InlineAsm, Instruction, Local, Operand, ParseError, Symbol
from irguard.ir.types import Array, Float, Int, Opaque, Pointer, Struct, Type, Vector

NAME = r'(?:"[^"]*"|[-\w.$]+)'
_HEADER = re.compile(rf"^define ([^@\n]*)@({NAME})(\(.*)", re.MULTILINE)
_TOKEN = re.compile(r'"[^"]*"|[(\[{<][^"(\[{<)\]}>]*[)\]}>]|[(\[{<)\]}>,]')
"""A string, a pair of brackets with none inside, or one bracket or comma."""
_SIMPLE_TYPE = re.compile(rf"ptr(?: addrspace\((\d+)\))?|i(\d+)\b|%{NAME}|target\([^()]*\)|\w+")
_FLAGS = re.compile(
    r"(?:(?:nsw|nuw|nusw|exact|disjoint|nneg|samesign|inbounds|volatile|atomic|weak|inrange\([^)]*\)"
    r"|fast|nnan|ninf|nsz|arcp|contract|afn|reassoc) )*"
)
_ATTRIBUTES = re.compile(
    r"(?:(?:noundef|nonnull|inreg|signext|zeroext|noalias|nocapture|readonly|writeonly|readnone|immarg|returned"
    r"|nofree|writable|noext|dead_on_\w+(?:\(\d+\))?|fastcc|coldcc|ccc|amdgpu_gfx|align \d+|align\(\d+\)"
    r"|(?:range|nofpclass|dereferenceable\w*|captures|elementtype|initializes|byref|sret)"
    r"\((?:[^()]|\([^()]*\))*\))(?: |$))*"
)
_ORDERINGS = re.compile(r'(?: ?syncscope\("([^"]*)"\))?((?: ?\b(?:unordered|monotonic|acq\w+|release|seq_cst))+)$')
_CALLEE = re.compile(rf'(?:\([^@]*\) )?(?:([@%]{NAME})|asm (?:\w+ )*"([^"]*)", "([^"]*)")\(')
_INCOMING = re.compile(rf"\[\s*(.*?)\s*,\s*%({NAME})\s*\]")
_LABEL = re.compile(rf"label %({NAME})")
_COMMENT = re.compile(r'("[^"]*")|/\*.*?\*/ ?')
_ESCAPE = re.compile(rb"\\(?:(\\)|([0-9A-Fa-f]{2}))")
_NAN = re.compile(r"([-+]?)(qnan|snan|nan)(?:\((\w+)\))?")
_FLOATS = {"half": np.float16, "bfloat": ml_dtypes.bfloat16, "float": np.float32, "double": np.float64}
_WORDS = {"true": 1, "false": 0, "null": 0, "zeroinitializer": 0, "undef": None, "poison": None, "none": None}

_BINARY = "add sub mul udiv sdiv urem srem shl lshr ashr and or xor fadd fsub fmul fdiv frem"
_CASTS = "trunc zext sext fptrunc fpext fptoui fptosi uitofp sitofp ptrtoint ptrtoaddr inttoptr bitcast addrspacecast"


def split(text: str) -> list[str]:
    """The pieces between the commas that no bracket or quote encloses."""
    pieces, depth, start = [], 0, 0
    for match in _TOKEN.finditer(text):
        mark = match.group()
        if mark == ",":
            if depth == 0:
                pieces.append(text[start : match.start()].strip())
                start = match.end()
        elif len(mark) == 1:
            depth += 1 if mark in "([{<" else -1
    last = text[start:].strip()
    return [*pieces, last] if last else pieces


def closing(text: str, start: int) -> int:
    """Where the bracket at `start` closes."""
    depth = 0
    for match in _TOKEN.finditer(text, start):
        mark = match.group()
        if len(mark) == 1 and mark != ",":
            depth += 1 if mark in "([{<" else -1
        if depth == 0:
            return match.end() - 1
    raise ParseError(f"unbalanced brackets in {text!r}")


def unescape(text: str) -> bytes:
    """LLVM prints a backslash doubled, and any other byte as a backslash and two hexadecimal digits."""
    return _ESCAPE.sub(lambda match: match[1] or bytes([int(match[2], 16)]), text.encode())


def unquote(name: str) -> str:
    return unescape(name[1:-1]).decode(errors="replace") if name.startswith('"') else name


def headers(module: str) -> dict[str, re.Match[str]]:
    """Each function's `define` line. Group 1 is what precedes its name, and group 3 starts at its parameters."""
    return {unquote(match[2]): match for match in _HEADER.finditer(module)}


def skip_attributes(text: str) -> str:
    return _ATTRIBUTES.sub("", text, count=1)


def float_bits(type: Float, text: str) -> int:
    """The bits of a literal in any of the spellings of LLVM 23 and 24."""
    if text.startswith(("f0x", "0xH", "0xR")):
        return int(text[3:], 16)
    if nan := _NAN.fullmatch(text):
        quiet = 0 if nan[2] == "snan" else 1 << (types.MANTISSA_BITS[type.name] - 1)
        return float_bits(type, nan[1] + "inf") | quiet | int(nan[3] or "0", 0)
    if re.fullmatch("0x[0-9A-Fa-f]+", text):
        number = np.array(int(text, 16), np.uint64).view(np.float64)
    else:
        number = np.array(float.fromhex(text) if "0x" in text else float(text))
    with np.errstate(all="ignore"):
        return int(number.astype(_FLOATS[type.name]).view(f"u{type.bits // 8}"))


class Syntax:
    """Parses the pieces of one module, whose named types it knows."""

    def __init__(self, named_types: dict[str, str]) -> None:
        self._named_types = named_types
        self._types: dict[str, Type] = {}
        self._prefixes: dict[str, Type] = {}
        self._operands: dict[str, Operand] = {}
        self._constants: dict[tuple[Type, str], Operand] = {}
        self._forms: dict[str, Callable[[str, str], Instruction]] = {
            **dict.fromkeys([*_BINARY.split(), "fneg", "freeze"], self._arithmetic),
            **dict.fromkeys(_CASTS.split(), self._cast),
            **dict.fromkeys(["icmp", "fcmp"], self._compare),
            **dict.fromkeys(["select", "extractelement", "insertelement", "shufflevector"], self._plain),
            **dict.fromkeys(["extractvalue", "insertvalue"], self._member),
            **dict.fromkeys(["load", "store", "atomicrmw", "cmpxchg", "fence"], self._memory),
            **dict.fromkeys(["br", "switch", "ret"], self._terminator),
            "getelementptr": self._address,
            "alloca": self._allocation,
            "phi": self._phi,
            "call": self._call,
        }

    def typed(self, text: str) -> tuple[Type, str]:
        """The type that `text` starts with, and what follows it."""
        if text[0] in "<[{":
            end = closing(text, 0) + 1
        elif simple := _SIMPLE_TYPE.match(text):
            end = simple.end()
        else:
            raise ParseError(f"expected a type in {text!r}")
        name = text[:end]
        if name not in self._types:
            self._types[name] = self._type(name)
        return self._types[name], text[end:].lstrip()

    def _type(self, text: str) -> Type:
        if text.startswith(("{", "<{")):
            return Struct(tuple(self.typed(field)[0] for field in split(_inside(text))), text[0] == "<")
        if text[0] in "<[":
            count, _, rest = text[1:-1].partition(" x ")
            element = self.typed(rest)[0]
            return Vector(types.element_of(element), int(count)) if text[0] == "<" else Array(element, int(count))
        if text[0] == "%":
            return self.typed(self._named_types[text])[0]
        simple = _SIMPLE_TYPE.match(text)
        if simple and simple[2]:
            return Int(int(simple[2]))
        if simple and text.startswith("ptr"):
            return Pointer(int(simple[1] or 0))
        return Float(text) if text in types.FLOAT_BITS else Opaque(text)

    def operand(self, text: str) -> Operand:
        """From a type, any attributes, and a value."""
        prefix, _, last = text.rpartition(" ")
        if last[0] == "%" and last[-1] not in '")':
            if prefix not in self._prefixes:
                self._prefixes[prefix] = self.typed(prefix)[0]
            return Local(self._prefixes[prefix], last[1:])
        if text not in self._operands:
            type, rest = self.typed(text)
            self._operands[text] = self.value(type, skip_attributes(rest))
        return self._operands[text]

    def value(self, type: Type, text: str) -> Operand:
        if text[0] == "%":
            return Local(type, unquote(text[1:]))
        if (type, text) not in self._constants:
            self._constants[type, text] = self._constant(type, text)
        return self._constants[type, text]

    def _constant(self, type: Type, text: str) -> Operand:
        if text[0] == "@":
            return Symbol(type, unquote(text[1:]))
        if text in _WORDS or isinstance(type, Opaque):
            return Constant(type, _WORDS.get(text))
        if text[0] in "<[{":
            return Constant(type, tuple(map(self.operand, split(_inside(text)))))
        if text.startswith('c"'):
            return Constant(type, tuple(Constant(types.I8, byte) for byte in unescape(text[2:-1])))
        if text.startswith("splat ("):
            return Constant(type, (self.operand(text[7:-1]),) * types.count_of(type))
        if " (" in text:
            head, _, body = text[:-1].partition(" (")
            if (opcode := head.split()[0]) in _BINARY.split():
                return Expression(type, Instruction(opcode, type, tuple(map(self.operand, split(body)))))
            return Expression(type, self.instruction(f"{head} {body}"))
        if isinstance(type, Float):
            return Constant(type, float_bits(type, text))
        if text.startswith(("u0x", "s0x")):
            text = str(int(text[1:], 16))
        return Constant(type, int(text) % (1 << types.bits_of(type)))

    def instruction(self, text: str) -> Instruction:
        """From an opcode and its operands. An opcode that is not known comes back bare, for its user to refuse."""
        opcode, _, rest = (_COMMENT.sub(r"\1", text) if "/*" in text else text).partition(" ")
        if opcode in ("tail", "musttail", "notail"):
            return self.instruction(rest)
        if opcode not in self._forms:
            return Instruction(opcode)
        flags = _FLAGS.match(rest)
        assert flags is not None
        instruction = self._forms[opcode](opcode, rest[flags.end() :])
        if flags.end():
            instruction.flags += tuple(flags.group().split())
        return instruction

    def _arithmetic(self, opcode: str, text: str) -> Instruction:
        first, *others = split(text)
        left = self.operand(first)
        return Instruction(opcode, left.type, (left, *[self.value(left.type, other) for other in others]))

    def _compare(self, opcode: str, text: str) -> Instruction:
        predicate, _, rest = text.partition(" ")
        both = self._arithmetic(opcode, rest)
        return Instruction(opcode, types.with_element(both.type, types.I1), both.operands, (predicate,))

    def _cast(self, opcode: str, text: str) -> Instruction:
        source, _, target = text.rpartition(" to ")
        return Instruction(opcode, self.typed(target)[0], (self.operand(source),))

    def _plain(self, opcode: str, text: str) -> Instruction:
        operands = tuple(map(self.operand, split(text)))
        type = operands[1 if opcode == "select" else 0].type
        if opcode == "extractelement":
            type = types.element_of(type)
        elif opcode == "shufflevector":
            type = types.with_element(operands[2].type, types.element_of(type))
        return Instruction(opcode, type, operands)

    def _member(self, opcode: str, text: str) -> Instruction:
        pieces = split(text)
        operands = tuple(self.operand(piece) for piece in pieces if not piece.isdigit())
        indices = tuple(map(int, pieces[len(operands) :]))
        type = operands[0].type
        if opcode == "extractvalue":
            for index in indices:
                if not isinstance(type, Struct | Array):
                    raise ParseError(f"{type} has no members")
                type = type.fields[index]
        return Instruction(opcode, type, operands, indices=indices)

    def _address(self, opcode: str, text: str) -> Instruction:
        pointee, *pieces = split(text)
        operands = tuple(map(self.operand, pieces))
        widest = next((operand.type for operand in operands if isinstance(operand.type, Vector)), operands[0].type)
        type = types.with_element(widest, types.element_of(operands[0].type))
        return Instruction(opcode, type, operands, pointee=self.typed(pointee)[0])

    def _allocation(self, opcode: str, text: str) -> Instruction:
        pointee, *options = split(text)
        counts = tuple(self.operand(option) for option in options if not option.startswith(("align ", "addrspace(")))
        pointer = self.typed(f"ptr {options[-1]}" if options else "ptr")[0]
        return Instruction(opcode, pointer, counts, pointee=self.typed(pointee)[0])

    def _memory(self, opcode: str, text: str) -> Instruction:
        instruction = Instruction(opcode)
        text, _, align = text.partition(", align ")
        instruction.align = int(align or 1)
        if opcode == "atomicrmw":
            operation, _, text = text.partition(" ")
            instruction.flags = (operation,)
        if orderings := _ORDERINGS.search(text):
            instruction.scope = orderings[1] or ""
            instruction.flags += tuple(orderings[2].split())
            text = text[: orderings.start()]
        pieces = split(text)
        if opcode == "load":
            instruction.type = self.typed(pieces.pop(0))[0]
        instruction.operands = tuple(map(self.operand, pieces))
        if opcode in ("atomicrmw", "cmpxchg"):
            value = instruction.operands[1].type
            instruction.type = value if opcode == "atomicrmw" else Struct((value, types.I1))
        return instruction

    def _phi(self, opcode: str, text: str) -> Instruction:
        type, rest = self.typed(text)
        matches = [_INCOMING.fullmatch(piece) for piece in split(rest)]
        if not all(matches):
            raise ParseError("each of a phi's operands is written `[ value, %block ]`")
        pairs = [(match[1], match[2]) for match in matches if match]
        operands = tuple(self.value(type, value) for value, _ in pairs)
        return Instruction(opcode, type, operands, labels=tuple(unquote(label) for _, label in pairs))

    def _terminator(self, opcode: str, text: str) -> Instruction:
        labels = tuple(map(unquote, _LABEL.findall(text)))
        pieces = [piece.strip(" ,[]") for piece in _LABEL.split(text)[::2]] if labels else [text]
        operands = tuple(self.operand(piece) for piece in pieces if piece not in ("", "void"))
        return Instruction(opcode, operands=operands, labels=labels)

    def _call(self, opcode: str, text: str) -> Instruction:
        type, rest = self.typed(re.sub(r"^addrspace\(\d+\) ", "", skip_attributes(text)))
        callee = _CALLEE.match(rest)
        if not callee:
            raise ParseError(f"expected a callee in {rest!r}")
        arguments = split(rest[callee.end() : closing(rest, callee.end() - 1)])
        call = Instruction(opcode, type, tuple(map(self.operand, arguments)))
        if callee[1] is None:
            return replace(call, asm=InlineAsm(unescape(callee[2]).decode(), unescape(callee[3]).decode()))
        call.callee = unquote(callee[1][1:]) if callee[1][0] == "@" else None
        return call


def _inside(text: str) -> str:
    return text[2:-2] if text.startswith("<{") else text[1:-1]

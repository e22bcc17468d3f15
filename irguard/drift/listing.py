"""Code as lines that define and use values, with nothing left in it that depends on numbering."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from irguard import frontends
from irguard.ir import Module
from irguard.model import Frame

VALUE = "\0"
"""Stands for a value or a block in a template."""

_NAME = r'%(?:[-\w.$]+|"[^"]*")'
_STRING = r'"[^"]*"'
_TOKEN = re.compile(rf"({_NAME}|\.L\w+|{_STRING})")
_DEFINITION = re.compile(rf"\s*({_NAME}|\.L\w+)(?::| = )")
_OPERATION = re.compile(r"(?:tail )?(?:call|declare|define)\b[^@\"]*(@[^(]+| asm)|[^\s,(]+")


class Listing:
    """One function, or whatever else is compared as a unit. Each line defines at most one value."""

    def __init__(self, lines: Sequence[str], parameters: Sequence[str] = ()) -> None:
        """The first line is followed by one line for each of the `parameters`, which are given by name."""
        self.lines, self.parameters = lines, range(1, len(parameters) + 1)
        self.definitions = dict(zip(parameters, self.parameters, strict=True))
        self.definitions |= {match[1]: index for index, line in enumerate(lines) if (match := _DEFINITION.match(line))}
        self.templates: list[str] = []
        self.operands: list[tuple[int, ...]] = []
        """For each `VALUE` in a line's template, the line that defines it."""
        for line in lines:
            parts, operands = _TOKEN.split(line), []
            for place in range(1, len(parts), 2):
                if (definition := self.definitions.get(parts[place])) is not None:
                    parts[place] = VALUE
                    operands.append(definition)
            self.templates.append("".join(parts))
            self.operands.append(tuple(operands))

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def names(self) -> dict[int, str]:
        return {index: name for name, index in self.definitions.items()}

    @cached_property
    def operations(self) -> list[str]:
        """Each line's opcode or callee."""
        known = {template: _operation(template) for template in set(self.templates)}
        return [known[template] for template in self.templates]

    @cached_property
    def uses(self) -> list[list[tuple[int, int]]]:
        """For each line, the other lines that use its value, and as which operand."""
        uses: list[list[tuple[int, int]]] = [[] for _ in self.lines]
        for user, operands in enumerate(self.operands):
            for position, definition in enumerate(operands):
                if definition != user:
                    uses[definition].append((user, position))
        return uses

    def renamed(self, index: int, name_of: Callable[[int], str]) -> str:
        first, *rest = self.templates[index].split(VALUE)
        return first + "".join(name_of(value) + text for value, text in zip(self.operands[index], rest, strict=True))


def _operation(template: str) -> str:
    match = _OPERATION.search(template.replace(f"{VALUE} = ", "", 1))
    return (match[1] or match[0]) if match else ""


# LLVM IR.

MODULE = "module"
_FUNCTION = re.compile(r'^(define [^@\n]*(@(?:[-\w.$]+|"[^"]*"))[^\n]*) \{\n(.*?)^\}$', re.M | re.S)
_COMMENT = re.compile(rf"({_STRING})|\s*;.*")
_LABEL = re.compile(rf"(?:[-\w.$]+|{_STRING}):")
_NUMBERED = re.compile(r"^(?:attributes )?([#!]\d+) = (.*)$", re.M)
_REFERENCE = re.compile(rf"{_STRING}|[#!]\d+")
_PARAMETER_END = re.compile(rf"{_STRING}|({_NAME})(?:, |(?=\)))")


def llvm_listings(ir: str) -> dict[str, Listing]:
    """Each function by its `@name`, and everything outside them as `MODULE`."""
    outside = _FUNCTION.sub("", ir)
    inline = _Inliner(outside)
    listings = {
        name: Listing([inline(line) for line in lines], parameters) for name, lines, parameters in _functions(ir)
    }
    rest = [inline(line) for line in _code_lines(_NUMBERED.sub("", outside))]
    # LLVM prints declarations in order of first use, which any edit can change.
    rest.sort(key=lambda line: line[line.index("@") :] if line.startswith("declare ") else "")
    return {**listings, MODULE: Listing(rest + inline.distinct)}


def source_lines(annotated_ir: str) -> dict[str, list[Frame | None]]:
    """The source of each line of each function's listing."""
    module = Module(annotated_ir)

    def location(line: str) -> Frame | None:
        # A phi's location is a line of the MLIR that FlyDSL printed and parsed again, not of any source.
        node = None if " = phi " in line else re.search(r"!dbg (!\d+)", line)
        stack = module.debug.stack(node[1]) if node else ()
        return stack[0] if stack else None

    return {name: [location(line) for line in lines] for name, lines, _ in _functions(annotated_ir)}


def _functions(ir: str) -> Iterator[tuple[str, list[str], list[str]]]:
    types = set(re.findall(rf"^({_NAME}) = type ", ir, re.M))
    for function in _FUNCTION.finditer(ir):
        header, body = function[1], _code_lines(function[3])
        start = function.end(2) - function.start() + 1
        lines, parameters = [header[:start]], []
        for end in _PARAMETER_END.finditer(header, start):
            if end[1] and end[1] not in types:
                lines.append("  " + header[start : end.end(1)])
                parameters.append(end[1])
                start = end.end()
        # An entry block with no label takes the number after the last unnamed parameter's.
        entry = [] if _LABEL.match(body[0]) else [f"{sum(name[1:].isdigit() for name in parameters)}:"]
        lines += [header[start:], *(f"%{line}" if _LABEL.match(line) else line for line in entry + body)]
        yield function[2], lines, parameters


def _code_lines(text: str) -> list[str]:
    lines = (_COMMENT.sub(lambda match: match[1] or "", line) if ";" in line else line for line in text.split("\n"))
    return [line for line in lines if line]


class _Inliner:
    """Writes attribute groups and metadata where they are used, in place of their numbers."""

    def __init__(self, module: str) -> None:
        self._nodes = dict(_NUMBERED.findall(module))
        self._inlined: dict[str, str] = {}
        self.distinct: list[str] = []
        """Distinct nodes have an identity, so they keep lines of their own, numbered in order of use."""

    def __call__(self, line: str) -> str:
        return _REFERENCE.sub(self._inline, line) if "#" in line or "!" in line else line

    def _inline(self, match: re.Match[str]) -> str:
        reference = match[0]
        if reference not in self._nodes:
            return reference
        if reference not in self._inlined:
            node = self._nodes[reference]
            if node.startswith("distinct "):
                number = len(self.distinct)
                self._inlined[reference] = f"!{number}"
                self.distinct.append("")
                self.distinct[number] = f"!{number} = {self(node)}"
            else:
                self._inlined[reference] = "!cycle"
                self._inlined[reference] = self(node)
        return self._inlined[reference]


# The launcher, the options and the machine code.

# These repeat what other lines say, and LLVM releases spell and place them differently.
_ISA_BOOKKEEPING = re.compile(
    r"\s*(\.set \S+\.(num|max_num|private_seg|uses_|has_)|\.Lfunc_end|\.size\s|\.amdgcn_target |amdhsa\.target:|$)"
)


def launcher_listing(frontend: str, launcher: str) -> Listing:
    return Listing(frontends.named(frontend).programs.launcher_lines(launcher))


def option_values(options: str) -> Iterator[tuple[str, object]]:
    """A program's options, with nested ones as `outer.inner`, and each item of a list by itself."""
    for name, value in json.loads(options).items():
        if isinstance(value, dict):
            yield from ((f"{name}.{key}", json.dumps(setting)) for key, setting in value.items())
        else:
            yield from ((name, item) for item in (value if isinstance(value, list) else [value]))


def isa_lines(isa: str) -> list[str]:
    return [line.expandtabs(2) for line in isa.splitlines() if not _ISA_BOOKKEEPING.match(line)]

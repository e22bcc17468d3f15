"""A module of printed LLVM IR. Function bodies and debug locations are parsed only when asked for."""

import contextlib
import re
from collections.abc import Iterator
from functools import cached_property

from irguard.findings import Frame
from irguard.ir.debug import DebugInfo
from irguard.ir.model import Function, Instruction, Local, Location, ParseError, Variable
from irguard.ir.syntax import NAME, Syntax, closing, headers, skip_attributes, split, unquote

_NAMED_TYPE = re.compile(rf"^(%{NAME}) = type (.*)", re.MULTILINE)
_VARIABLE = re.compile(rf"^@({NAME}) = (?:[\w()]+ )*?(?:addrspace\((\d+)\) )?(?:\w+ )?(global|constant) (.*)", re.M)
_LINKAGE = re.compile(
    r"(?:(?:private|internal|external|weak\w*|linkonce\w*|available_externally|dso_\w+|hidden|protected"
    r"|amdgpu_\w+|ptx_\w+) )*"
)
_BLOCK = re.compile(rf"({NAME}):")
_TUPLE = re.compile(r"^(!\d+) = (?:distinct )?!\{(.*)\}$", re.MULTILINE)
_MISREAD = (ValueError, LookupError, TypeError, ArithmeticError, RecursionError)
"""What the syntax raises for text that is not as LLVM prints it."""
_ATTACHMENT = re.compile(r", !([\w.]+) (!\d+)")


@contextlib.contextmanager
def _reading(what: str) -> Iterator[None]:
    try:
        yield
    except ParseError:
        raise
    except _MISREAD as error:
        raise ParseError(f"cannot read {what}: {error}") from error


class Module:
    def __init__(self, text: str) -> None:
        self._text = text
        self.named_types: dict[str, str] = dict(_NAMED_TYPE.findall(text))
        self._syntax = Syntax(self.named_types)
        self._definitions = headers(text)
        self._functions: dict[str, Function] = {}
        self.debug = DebugInfo(text)
        with _reading("a global variable"):
            self.variables = {unquote(match[1]): self._variable(match) for match in _VARIABLE.finditer(text)}

    def defines(self, name: str) -> bool:
        return name in self._definitions

    def function(self, name: str) -> Function:
        if name not in self._functions:
            with _reading(f"@{name}"):
                self._functions[name] = self._function(name)
        return self._functions[name]

    def attributes(self, function: str) -> str:
        """As they are printed: its header, and the group that this names."""
        header = self._definitions[function][0]
        number = re.search(r" (#\d+)", header)
        group = number and re.search(f"^attributes {number[1]} = (.*)", self._text, re.MULTILINE)
        return header + (group[1] if group else "")

    def location(self, node: str | None) -> Location:
        """The innermost source line of a `!dbg` node."""
        stack = self.debug.stack(node)
        return Location(*stack[0]) if stack else Location()

    def source_frames(self) -> set[Frame]:
        """Every source line that the line tables name."""
        return {frame for node in self.debug.of_kind("Location") for frame in self.debug.stack(node)[:1]}

    def flag(self, name: str) -> int:
        """A module flag that is a number, or 0 if there is none."""
        found = re.search(rf'= !{{i32 \d+, !"{name}", i32 (\d+)}}', self._text)
        return int(found[1]) if found else 0

    def members(self, node: str) -> list[str]:
        """Of a metadata tuple, as they are printed."""
        return split(self._tuples.get(node, ""))

    @cached_property
    def _tuples(self) -> dict[str, str]:
        return dict(_TUPLE.findall(self._text))

    def _variable(self, match: re.Match[str]) -> Variable:
        first, *options = split(match[4])
        type, initializer = self._syntax.typed(first)
        align = next((int(option.split()[1]) for option in options if option.startswith("align ")), 1)
        value = self._syntax.value(type, initializer) if initializer else None
        name = unquote(match[1])
        source_name = self.debug.variable_names.get(name, name)
        return Variable(name, type, int(match[2] or 0), align, match[3] == "constant", value, source_name)

    def _function(self, name: str) -> Function:
        header = self._definitions[name]
        end = closing(self._text, header.start(3))
        printed = self._text[header.start(3) + 1 : end]
        if "ptx_kernel" in header[1]:  # there it means what `byref` does on AMD
            printed = printed.replace(" byval(", " byref(")
        parameters = tuple(map(self._parameter, split(printed)))
        result = self._syntax.typed(skip_attributes(_LINKAGE.sub("", header[1], count=1)))[0]
        function = Function(name, result, parameters, printed)
        for index, parameter in enumerate(split(printed)):
            if " byref(" in parameter:
                function.by_reference[index] = self._syntax.typed(parameter.partition(" byref(")[2])[0]
        # An entry block with no label takes the number after the last unnamed parameter's.
        label = str(sum(parameter.name.isdigit() for parameter in parameters))
        for position, line in enumerate(self._body(end)):
            if line[0] != " " and (block := _BLOCK.match(line)):
                label = unquote(block[1])
            else:
                function.blocks.setdefault(label, []).append(self._instruction(line.strip(), position))
        targets = {target for block in function.blocks.values() for target in block[-1].labels}
        if missing := targets - function.blocks.keys():
            raise ParseError(f"@{name} branches to %{min(missing)}, which is not one of its blocks")
        return function

    def _parameter(self, text: str) -> Local:
        if " byval(" in text:
            raise ParseError(f"cannot read the parameter `{text}`")
        return Local(self._syntax.typed(text)[0], unquote(text.rpartition("%")[2]))

    def _body(self, start: int) -> Iterator[str]:
        end = self._text.find("\n}", start)
        if end < 0:
            raise ParseError("a function has no closing brace")
        lines = iter(self._text[start:end].splitlines()[1:])
        for line in lines:
            if line.endswith("["):
                while not (case := next(lines, "]").strip()).startswith("]"):
                    line += " " + case
                line += " " + case
            if line.strip() and not line.lstrip().startswith((";", "#dbg_")):
                yield line

    def _instruction(self, line: str, position: int) -> Instruction:
        attached = _ATTACHMENT.search(line)
        text = line[: attached.start()] if attached else line
        result, _, rest = text.partition(" = ") if text[0] == "%" else ("", "", text)
        try:
            instruction = self._syntax.instruction(rest)
        except _MISREAD as error:
            node = dict(_ATTACHMENT.findall(line)).get("dbg")
            raise ParseError(f"cannot read `{text}`: {error}", self.location(node)) from error
        instruction.result = unquote(result[1:]) if result else None
        instruction.position, instruction.text = position, text
        if attached and attached[1] == "dbg" and attached.end() == len(line):
            instruction.debug = attached[2]
        elif attached:
            instruction.attachments = tuple(_ATTACHMENT.findall(line, attached.start()))
            instruction.debug = dict(instruction.attachments).get("dbg")
        return instruction

"""Debug metadata: the source's call stacks, and its names for parameters and variables."""

import os
import re
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from irguard.findings import Frame
from irguard.ir.syntax import headers, unquote

_NODE = re.compile(r"^(!\d+) = (?:distinct )?!DI(.*)", re.MULTILINE)
_NUMBER = re.compile(r"^!(\d+) = ", re.MULTILINE)
_FIELD = re.compile(r'(\w+): ("[^"]*"|[^,)]*)')
_SUBPROGRAM = re.compile(r" !dbg (!\d+)")


class Position(NamedTuple):
    file_name: str
    line: int
    column: int


class DebugInfo:
    def __init__(self, text: str) -> None:
        self._text = text
        self._stacks: dict[str | None, tuple[Frame, ...]] = {None: ()}
        self._positions: dict[str, Position | None] = {}

    def stack(self, node: str | None) -> tuple[Frame, ...]:
        """The source lines of a `!dbg` node, innermost first. A frame with no line or no file name is left out."""
        if node not in self._stacks:
            fields = self._fields(node)
            file = self._fields(self._fields(fields.get("scope")).get("file"))
            name, line = unquote(file.get("filename", "")), int(fields.get("line", 0))
            own = (Frame(os.path.join(unquote(file.get("directory", "")), name), line),) if name and line else ()
            self._stacks[node] = own + self.stack(fields.get("inlinedAt"))
        return self._stacks[node]

    def position(self, node: str) -> Position | None:
        """The innermost one of a `!dbg` node."""
        if node not in self._positions:
            fields = self._fields(node)
            file = self._fields(self._fields(fields.get("scope")).get("file"))
            name, line = os.path.basename(unquote(file.get("filename", ""))), int(fields.get("line", 0))
            self._positions[node] = Position(name, line, int(fields.get("column", 0))) if line else None
        return self._positions[node]

    def library_function(self, node: str | None) -> str:
        """If a `!dbg` node is inside a function that has no file, the outermost such function."""
        name = ""
        while node and (position := self.position(node)) and not position.file_name:
            scope = self._fields(self._fields(node).get("scope"))
            while "name" not in scope and "scope" in scope:
                scope = self._fields(scope["scope"])
            name, node = unquote(scope.get("name", "")).partition("<")[0], self._fields(node).get("inlinedAt")
        return name

    def parameter_names(self, function: str) -> dict[int, str]:
        """By position."""
        scope = _subprograms(self._text).get(function)
        variables = map(self._fields, self.of_kind("LocalVariable"))
        own = [fields for fields in variables if fields["scope"] == scope and "arg" in fields]
        return {int(fields["arg"]) - 1: unquote(fields.get("name", "")) for fields in own}

    @cached_property
    def variable_names(self) -> dict[str, str]:
        """By symbol."""
        known = [fields for fields in map(self._fields, self.of_kind("GlobalVariable")) if "linkageName" in fields]
        return {unquote(fields["linkageName"]): unquote(fields["name"]) for fields in known}

    @cached_property
    def _nodes(self) -> dict[str, str]:
        return dict(_NODE.findall(self._text))

    def _fields(self, node: str | None) -> dict[str, str]:
        return dict(_FIELD.findall(self._nodes.get(node or "", "")))

    def of_kind(self, kind: str) -> list[str]:
        return [node for node, text in self._nodes.items() if text.startswith(f"{kind}(")]


class DebugWriter:
    """Nodes to be appended to a module, for a front end whose compiler leaves out what `DebugInfo` reads."""

    def __init__(self, text: str) -> None:
        self._subprograms = _subprograms(text)
        self._first = max(map(int, _NUMBER.findall(text)), default=-1) + 1
        self._nodes: dict[str, str] = {}

    def __str__(self) -> str:
        return "".join(f"{node} = {text}\n" for text, node in self._nodes.items())

    def location(self, stack: Sequence[Frame], scope: str) -> str:
        """The text of a location within `scope`. Nodes are added for its callers."""
        (path, line), *callers = stack
        file = self.add(f'!DIFile(filename: {quoted(path)}, directory: "")')
        block = self.add(f"!DILexicalBlockFile(scope: {scope}, file: {file}, discriminator: 0)")
        caller = f", inlinedAt: {self.add(self.location(callers, scope))}" if callers else ""
        return f"!DILocation(line: {line}, scope: {block}{caller})"

    def name_parameters(self, function: str, names: Mapping[int, str]) -> None:
        if scope := self._subprograms.get(function):
            for index, name in names.items():
                self.add(f"!DILocalVariable(name: {quoted(name)}, arg: {index + 1}, scope: {scope})")

    def name_variable(self, symbol: str, name: str) -> None:
        self.add(f"distinct !DIGlobalVariable(name: {quoted(name)}, linkageName: {quoted(symbol)})")

    def subprogram(self, line: int) -> str:
        return self.add(f"distinct !DISubprogram(line: {line}, scopeLine: {len(self._nodes)})")

    def empty(self) -> str:
        return self.add("!{}")

    def add(self, text: str) -> str:
        """Gives the node's name."""
        return self._nodes.setdefault(text, f"!{self._first + len(self._nodes)}")


def _subprograms(text: str) -> dict[str, str]:
    return {name: node for name, header in headers(text).items() for node in _SUBPROGRAM.findall(header[3])}


@lru_cache(maxsize=256)
def quoted(text: str) -> str:
    escaped = (chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:02X}" for byte in os.fsencode(text))
    return f'"{"".join(escaped)}"'

"""Replaces the names that an author or a compiler is free to choose, so that they move no hash."""

import re
from collections.abc import Mapping

from irguard.ir.syntax import NAME

_FUNCTION = re.compile(r"^define .*?^}$", re.M | re.S)
_TYPE = re.compile(rf"^(%{NAME}) = type ", re.M)
_DEFINED = re.compile(rf"^  (%{NAME}) = |^({NAME}):", re.M)
_PARAMETER = re.compile(rf'"[^"]*"| (%{NAME})(?=[,)])')
_IN_A_FUNCTION = re.compile(rf'(%{NAME})|^({NAME}):|("[^"]*")|\s*;.*', re.M)
_IN_THE_MODULE = re.compile(rf'([@%]{NAME}|#\d+)|"[^"]*"')
_NAMED_BY_STRINGS = re.compile(r"!(?:tbaa(?:\.struct)?|alias\.scope|noalias) (!\d+)|metadata (!\d+)")
_SOURCE_OFFSET = re.compile(r", !srcloc !\d+")
_STRING = re.compile(r'!"[^"]*"')
_NODE = re.compile(r"^(!\d+) = (.*)", re.M)


def with_plain_names(module: str, symbols: Mapping[str, str]) -> str:
    """Values, blocks, types and attribute groups are numbered in order. `symbols` maps old `@name`s to new ones.

    The text must be as LLVM prints it, with a label on every block that is named anywhere.
    """
    types = _TYPE.findall(module)
    module = _FUNCTION.sub(lambda function: _with_plain_locals(function[0], types), _SOURCE_OFFSET.sub("", module))
    names = dict(symbols) | {name: f"%t{number}" for number, name in enumerate(types)}
    groups = re.findall(r"^attributes (#\d+)", module, re.M)
    names |= {name: f"#{number}" for number, name in enumerate(groups)}
    return _with_plain_strings(_IN_THE_MODULE.sub(lambda it: names.get(it[0], it[0]), module))


def _with_plain_locals(function: str, types: list[str]) -> str:
    header, _, body = function.partition("\n")
    parameters = [name for name in _PARAMETER.findall(header) if name]
    defined = [*parameters, *(value or f"%{label}" for value, label in _DEFINED.findall(body))]
    # Where a value has a type's name, the two are told apart only by their places, so both take the type's new name.
    names = {name: f"%v{number}" for number, name in enumerate(it for it in defined if it not in types)}
    labels = names | {name: f"%t{number}" for number, name in enumerate(types)}

    def renamed(match: re.Match[str]) -> str:
        if match[2]:
            return f"{labels[f'%{match[2]}'][1:]}:"
        return names.get(match[1], match[1]) if match[1] else match[3] or ""

    return re.sub(r"\n\n+", "\n", _IN_A_FUNCTION.sub(renamed, function))


def _with_plain_strings(module: str) -> str:
    """The nodes that say what may alias are named after the source's types, functions and parameters."""
    nodes = dict(_NODE.findall(module))
    order = list(dict.fromkeys(first or second for first, second in _NAMED_BY_STRINGS.findall(module)))
    changed: dict[str, str] = {}
    strings: dict[str, str] = {}
    for node in order:  # it grows
        # A node with one string and nothing else is a value, such as a scope's or a register's name.
        if node not in changed and re.match(r"(distinct )?!\{(?!!\"[^\"]*\"})", nodes.get(node, "")):
            changed[node] = _STRING.sub(lambda it: strings.setdefault(it[0], f'!"{len(strings)}"'), nodes[node])
            order += re.findall(r"!\d+", changed[node])
    return _NODE.sub(lambda it: f"{it[1]} = {changed.get(it[1], it[2])}", module)

"""Carries call stacks and names from MLIR's locations into LLVM's debug metadata.

MLIR's own line tables keep two frames of a stack, and often give them the wrong file. So each stack goes through the
translation as one made-up line number, and is written out afterwards.
"""

import re
from collections.abc import Callable
from typing import Any

from irguard.findings import Frame
from irguard.frontends.flydsl import mlir
from irguard.ir import DebugWriter
from irguard.ir.syntax import NAME, unquote

_PASS = "ensure-debug-info-scope-on-llvm-func{emission-kind=LineTablesOnly}"
_FIRST_STACK = 1 << 24
"""The made-up line numbers start here."""
_STRING = r'"(?:[^"\\]|\\.)*"'
_ALIAS = re.compile(r"^(#loc\d*) = loc\((.*)\)$", re.MULTILINE)
_PART = re.compile(rf"(#loc\d*)|({_STRING})(?::(\d+))?")
_GLOBAL = re.compile(rf"^ *llvm\.mlir\.global [^@\n]*@({NAME})\(.* loc\((#loc\d*)\)$", re.MULTILINE)
_FUNCTION = re.compile(rf"^ *llvm\.func [^@\n]*@({NAME})\((.*)", re.MULTILINE)
_PARAMETER = re.compile(rf"%arg(\d+): [^%]*? loc\(({_STRING})\)")
_LOCATION = re.compile(r"!DILocation\(line: (\d{8,}), (?:column: \d+, )?scope: (!\d+)[^)]*\)")


def annotate(module: str, translate: Callable[[Any], str]) -> str:
    """LLVM IR with debug metadata, from a module that was printed with its locations."""
    aliases = dict(_ALIAS.findall(module))
    stacks: list[list[Frame]] = []

    def flattened(alias: re.Match[str]) -> str:
        if not (stack := _stack(alias[2], aliases)):
            return alias[0]
        stacks.append(stack)
        return f'{alias[1]} = loc("":{_FIRST_STACK + len(stacks) - 1}:0)'

    llvm_ir = translate(mlir.run_pass(mlir.parse(_ALIAS.sub(flattened, module)), _PASS))
    writer = DebugWriter(llvm_ir)
    llvm_ir = _LOCATION.sub(lambda found: writer.location(stacks[int(found[1]) - _FIRST_STACK], found[2]), llvm_ir)
    for symbol, alias in _GLOBAL.findall(module):
        if name := re.fullmatch(rf"({_STRING})\(.*\)", aliases[alias]):
            writer.name_variable(unquote(symbol), unquote(name[1]))
    for function, header in _FUNCTION.findall(module):
        names = {int(index): unquote(name) for index, name in _PARAMETER.findall(header)}
        writer.name_parameters(unquote(function), names)
    return f"{llvm_ir}{writer}"


def _stack(location: str, aliases: dict[str, str]) -> list[Frame]:
    parts = [
        _stack(aliases[alias], aliases) if alias else [Frame(unquote(file), int(line))] if line else []
        for alias, file, line in _PART.findall(location)
    ]
    if location.startswith("fused"):
        return next(filter(None, parts), [])  # several operations became one
    return [frame for part in parts for frame in part]

"""Marks the instructions that came from AMD's device library or NVIDIA's libdevice, which Triton links and inlines.

The library has no line tables, so its code takes the line and column of each call. Triton's own IR still has the calls.
"""

import os
import re

from irguard.ir.debug import DebugInfo, DebugWriter, Position
from irguard.ir.model import FROM_LIBRARY
from irguard.ir.syntax import unquote

_CALL = re.compile(r'= (?:math\.|tt\.extern_elementwise .*symbol = "__(?:oc[km]l|triton_hip|nv)_).* (loc\(.*\))$', re.M)
_CONVERSION = re.compile(r"= arith\.fpto[su]i .* to (?:tensor<(?:\d+x)+)?i(?:32|64)\b.* (loc\(.*\))$", re.M)
_ALIAS = re.compile(r"^(#loc\d*) = (.*)", re.M)
_INNERMOST = re.compile(r'(#loc\d*)|("[^"]*"):(\d+):(\d+)')
_INSTRUCTION = re.compile(r"^  [^ #].*(?<!\[)$", re.M)
_FUNCTION = re.compile(r"^define [^@\n]*@(\S+).*?^}", re.M | re.S)
_OWN_FUNCTIONS = ("__nv_", "__internal_")
"""Those of libdevice that are not inlined. They have no positions at all."""
_LOCATION = re.compile(r"!dbg (!\d+)")
_LLVM_CONVERSION = re.compile(r"= fpto[su]i ")


def marked(llvm_ir: str, triton_ir: str) -> str:
    aliases = dict(_ALIAS.findall(triton_ir))
    calls, conversions = ({_position(at, aliases) for at in it.findall(triton_ir)} for it in (_CALL, _CONVERSION))
    if not calls:
        return llvm_ir
    debug, nodes = DebugInfo(llvm_ir), DebugWriter(llvm_ir)
    mark = f", !{FROM_LIBRARY} {nodes.empty()}"

    def position(line: str) -> Position | None:
        return debug.position(match[1]) if (match := _LOCATION.search(line)) else None

    placed = {position(line) for line in llvm_ir.splitlines() if _LLVM_CONVERSION.search(line)} - {None}

    def is_from_library(line: str) -> bool:
        at, converts = position(line), _LLVM_CONVERSION.search(line)
        if at is not None:
            return at in calls and not (converts and at in conversions)
        # LLVM drops the position of an instruction that it moves. Triton itself sets no fast-math flags.
        return conversions <= placed if converts else " nnan " in line or " ninf " in line

    def with_marks(function: re.Match[str]) -> str:
        is_whole = function[1].startswith(_OWN_FUNCTIONS)
        return _INSTRUCTION.sub(lambda it: it[0] + mark if is_whole or is_from_library(it[0]) else it[0], function[0])

    return _FUNCTION.sub(with_marks, llvm_ir) + str(nodes)


def _position(location: str, aliases: dict[str, str]) -> Position | None:
    """Of an MLIR location. A call site names its callee first."""
    match = _INNERMOST.search(location)
    if match and match[1]:
        return _position(aliases[match[1]], aliases)
    return Position(os.path.basename(unquote(match[2])), int(match[3]), int(match[4])) if match else None

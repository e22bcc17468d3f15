"""Printed LLVM IR as data."""

from irguard.ir.debug import DebugWriter
from irguard.ir.model import (
    Constant,
    Expression,
    Function,
    InlineAsm,
    Instruction,
    Local,
    Location,
    Operand,
    ParseError,
    Symbol,
    Variable,
)
from irguard.ir.module import Module

__all__ = [
    "Constant",
    "DebugWriter",
    "Expression",
    "Function",
    "InlineAsm",
    "Instruction",
    "Local",
    "Location",
    "Module",
    "Operand",
    "ParseError",
    "Symbol",
    "Variable",
]

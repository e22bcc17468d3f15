"""Printed LLVM IR as data. The rest of its classes are in `irguard.ir.model`."""

from irguard.ir.debug import DebugWriter
from irguard.ir.model import Constant, Instruction, Location, Operand, ParseError, Variable
from irguard.ir.module import Module

__all__ = ["Constant", "DebugWriter", "Instruction", "Location", "Module", "Operand", "ParseError", "Variable"]

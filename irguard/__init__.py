"""Golden LLVM IR, numeric gates and sanitizers for FlyDSL kernels."""

from irguard.case import Case, Input, Output, Scratch, State
from irguard.suites import suite

__all__ = ["Case", "Input", "Output", "Scratch", "State", "suite"]

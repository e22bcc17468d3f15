"""Inline assembly, mapped statement by statement onto the functions that run the intrinsics.

Syntax is from LLVM's LangRef, AMDGPUOperandSyntax.rst and AMDGPUModifierSyntax.rst.
"""

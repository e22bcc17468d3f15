"""Inline assembly, mapped statement by statement onto the functions that run the intrinsics.

The syntax is LLVM's, and the semantics are from the pseudocode in AMD's CDNA4 instruction set guide.
"""

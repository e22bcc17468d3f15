"""Runs amdgcn LLVM IR on NumPy arrays, many workgroups at once."""

from irguard.emulator.machine import Machine

__all__ = ["Machine"]

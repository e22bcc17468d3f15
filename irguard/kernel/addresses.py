"""Addresses at which no tensor lies, and what each stands for."""

from irguard.kernel.arrays import Array

LDS_APERTURE = 1 << 48
"""Where LDS appears among flat addresses; no host address is so high."""
IMPLICIT_ARGUMENTS = 2 << 48
"""Where the arguments that the runtime adds appear to be."""
OWN_ARGUMENTS = 4 << 48
ARGUMENT_SPACING = 1 << 20
"""A kernel's `byref` arguments appear from `OWN_ARGUMENTS` on, this far apart."""
PRIVATE_APERTURE = 5 << 48
"""Where a lane's private arrays appear among flat addresses."""
BARRIER_SPACING = 16
NAMED_BARRIERS = range(1 << 30, (1 << 30) + 16 * BARRIER_SPACING)
"""Where the variables that stand for a workgroup's 16 named barriers appear among LDS addresses."""
NOWHERE = -(1 << 62)
"""The global address of a lane that takes no part in a copy."""
MASKED_LDS = range(2**31 - 1, 2**31 + 2**20)
"""Kernels mask a lane with the LDS address 0x7fffffff, to which offsets may be added."""


def is_masked(lds_address: Array) -> Array:
    masked: Array = (lds_address >= MASKED_LDS.start) & (lds_address < MASKED_LDS.stop)
    return masked

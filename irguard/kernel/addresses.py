"""Addresses at which no tensor lies, and what each stands for."""

from irguard.kernel.arrays import Array

LDS_APERTURE = 1 << 48
"""Where LDS appears among flat addresses; no host address is so high."""
NOWHERE = -(1 << 62)
"""The global address of a lane that takes no part in a copy."""
MASKED_LDS = range(2**31 - 1, 2**31 + 2**20)
"""Kernels mask a lane with the LDS address 0x7fffffff, to which offsets may be added."""


def is_masked(lds_address: Array) -> Array:
    masked: Array = (lds_address >= MASKED_LDS.start) & (lds_address < MASKED_LDS.stop)
    return masked

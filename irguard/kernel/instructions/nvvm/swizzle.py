"""How TMA and `wgmma` spread a tile's rows over the banks of shared memory."""

from irguard.kernel.arrays import Array


def swizzled(address: Array, width: Array | int) -> Array:
    """`width` is 32, 64 or 128 bytes, or 16 for no swizzle. The pattern follows the address, not the tile's start."""
    moved: Array = address ^ (address >> 7 & width // 16 - 1) << 4
    return moved

"""Device memory as a kernel may see it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Region:
    """One allocation. Addresses are real ones, in this process.

    Bytes from `address` to `address + size` are safe to touch. Only those from `start` to `end` belong to the
    tensor; the others are its guard bands.
    """

    name: str
    description: str
    """Such as `768000 x 6144, bf16`."""
    address: int
    size: int
    start: int
    end: int
    initialized: bool = True

"""What memory holds before a kernel writes it."""

import torch

_BITS = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}
# Quiet NaNs whose payloads no arithmetic produces, in two fills.
_NANS = {
    torch.float16: (0x7EA5, 0x7F5A),
    torch.bfloat16: (0x7FE5, 0x7FDA),
    torch.float32: (0x7FE5A5A5, 0x7FDA5A5A),
    torch.float64: (0x7FFDA5A5A5A5A5A5, 0x7FFA5A5A5A5A5A5A),
}


def bits(tensor: torch.Tensor) -> torch.Tensor:
    """The same memory as integers, which compare exactly."""
    return tensor.view(_BITS[tensor.element_size()])


def is_spare(dtype: torch.dtype) -> bool:
    """Whether poison is a value that no right result has."""
    return dtype in _NANS


def pattern(dtype: torch.dtype, fill: int) -> int:
    """The bits of poison. Fills alternate, and those of integers differ in every bit."""
    if dtype in _NANS:
        return _NANS[dtype][fill % 2]
    return int.from_bytes((b"\xa5", b"\x5a")[fill % 2] * dtype.itemsize, "little", signed=dtype.itemsize > 1)


def poison(tensor: torch.Tensor, fill: int) -> None:
    bits(tensor).fill_(pattern(tensor.dtype, fill))

"""Builds swizzle.hip with hipcc on first use, and calls it through ctypes."""

import ctypes
import functools
import subprocess
import tempfile
from pathlib import Path

import torch

TILE_ROWS, TILE_COLUMNS, MOST_EXPERTS = 128, 4, 64


@functools.cache
def _library() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        source, built = Path(__file__).with_name("swizzle.hip"), Path(folder, "libswizzle.so")
        subprocess.run(["hipcc", "-std=c++17", "-shared", "-fPIC", source, "-o", built], check=True)
        library = ctypes.CDLL(str(built))
    library.swizzle_scales.argtypes = [*[ctypes.c_void_p] * 3, *[ctypes.c_int] * 3, ctypes.c_void_p]
    return library


def swizzle_scales(scales: torch.Tensor, row_counts: torch.Tensor, workgroups: int = 0) -> torch.Tensor:
    """`scales` has each expert's rows in turn. The result has room for their worst split, and ends in zeros."""
    (rows, columns), experts = scales.shape, len(row_counts)
    assert scales.dtype == torch.uint8 and row_counts.dtype == torch.int32
    assert scales.is_contiguous() and row_counts.is_contiguous() and scales.data_ptr() % 4 == 0
    assert columns % TILE_COLUMNS == 0 and experts <= MOST_EXPERTS and workgroups >= 0
    out = scales.new_zeros((rows // TILE_ROWS + experts) * TILE_ROWS * columns)
    pointers, stream = (scales.data_ptr(), row_counts.data_ptr(), out.data_ptr()), torch.cuda.current_stream()
    if status := _library().swizzle_scales(*pointers, experts, columns, workgroups, stream.cuda_stream):
        raise RuntimeError(f"HIP gave the error {status}")
    return out

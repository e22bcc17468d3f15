"""The structs of vm.h that Python fills or reads."""

from ctypes import POINTER, Structure, c_int32, c_int64, c_uint8, c_void_p
from enum import IntEnum

import numpy as np

MOST_LANES, MOST_LEVELS, MOST_WORDS, MOST_SOURCES = 1024, 4, 32, 64
TILE_ROWS, TILE_COLUMNS = 16, 16
"""The largest tile of a matrix product that any CPU gets."""

INSTRUCTION = np.dtype([("run", "u8"), ("operands", "u8"), ("outputs", "i4"), ("inputs", "i4")])


class Form(IntEnum):
    """Of an address."""

    LDS_POINTER = 0
    POINTER = 1
    CDNA_BUFFER = 2
    RDNA_BUFFER = 3
    SCALAR_BUFFER = 4


def _each(type: type, names: str) -> list[tuple[str, type]]:
    return [(name, type) for name in names.split()]


class TensorFields(Structure):
    _fields_ = (
        ("bytes", c_void_p),
        ("size", c_int64),
        ("history", c_void_p),
        *_each(c_int32, "has_data cell_shift is_written notes_reads"),
    )


class ExtentFields(Structure):
    _fields_ = (
        *_each(c_int64, "start end run"),
        *_each(c_int64 * MOST_LEVELS, "counts strides"),
        *_each(c_int32, "levels tensor"),
    )


class LaunchFields(Structure):
    _fields_ = (
        *_each(c_void_p, "code constants tables loops tensors extents block_costs"),
        ("step_budget", c_int64),
        *_each(c_int32, "code_length constant_count plane_count block_count edge_count tensor_count"),
        *_each(c_int32, "lanes threads wave_size"),
        ("grid", c_int32 * 3),
        *_each(c_int32, "lds_bytes lds_cell_shift barrier_completes_stores"),
    )


class WorkerFields(Structure):
    """Only its first."""

    _fields_ = (*_each(c_int64, "cost finished_groups"), *_each(POINTER(c_uint8), "edges_taken tensors_read"))

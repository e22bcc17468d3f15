"""The 128 bytes that describe a tensor to TMA. NVIDIA keeps their layout to itself, so this one is irguard's own.

Fields and codes are those of `tensormap.replace` in the PTX ISA. Dimension 0 is the contiguous one.
"""

import ml_dtypes
import numpy as np

LAYOUT = np.dtype(
    [
        ("global_address", "<u8"),
        ("global_stride", "<u8", 5),  # in bytes, from dimension 1 on
        ("global_dim", "<u4", 5),
        ("box_dim", "<u4", 5),
        ("element_stride", "<u4", 5),
        ("rank", "<u4"),  # less one
        ("elemtype", "<u4"),
        ("interleave_layout", "<u4"),
        ("swizzle_mode", "<u4"),
        ("fill_mode", "<u4"),
    ]
)
ELEMENTS = tuple(map(np.dtype, ("u1", "u2", "u4", "i4", "u8", "i8", "f2", "f4", "f4", "f8", ml_dtypes.bfloat16, "f4")))
"""By `elemtype`."""
TF32 = 11
"""The `elemtype` whose loads are rounded."""

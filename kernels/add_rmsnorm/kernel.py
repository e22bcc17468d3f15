"""The kernel. A workgroup holds a few whole rows in registers, so each tensor is read once."""

import functools
from collections.abc import Callable, Sequence

import torch
import triton
import triton.language as tl

from .spec import ACCESS_BYTES, Spec

_POINTERS = ("x", "residual", "weight", "out")
_INTEGERS = ("rows", "width", "x_stride", "residual_stride", "out_stride")


def _add_rmsnorm(
    x: tl.tensor,
    residual: tl.tensor,
    weight: tl.tensor,
    out: tl.tensor,
    rows: tl.int32,
    width: tl.int32,
    x_stride: tl.int32,
    residual_stride: tl.int32,
    out_stride: tl.int32,
    eps: tl.float32,
    tile_rows: tl.constexpr,
    max_width: tl.constexpr,
    vector: tl.constexpr,
) -> None:
    """The width and the strides count vectors, which tells the compiler that whole vectors can be moved."""
    row = tl.program_id(0).to(tl.int64) * tile_rows + tl.arange(0, tile_rows)[:, None]
    column = tl.arange(0, max_width)[None, :]
    in_width = column < width * vector
    inside = (row < rows) & in_width

    state = residual + (row * residual_stride * vector + column)
    added = tl.load(x + (row * x_stride * vector + column), inside, 0.0)
    total = (added.to(tl.float32) + tl.load(state, inside, 0.0).to(tl.float32)).to(added.dtype)
    tl.store(state, total, inside)

    # The rounded sum is what is normalized, so the result is that of an add followed by a norm.
    wide = total.to(tl.float32)
    scale = tl.rsqrt(tl.sum(wide * wide, axis=1, keep_dims=True) / (width * vector) + eps)
    gain = tl.load(weight + column, in_width, 0.0).to(tl.float32)
    tl.store(out + (row * out_stride * vector + column), wide * scale * gain, inside)


class _AnySize:
    """A tensor argument for which Triton must not assume that 32-bit offsets reach all of its storage."""

    def __init__(self, tensor: torch.Tensor) -> None:
        self.dtype = tensor.dtype
        self.data_ptr = tensor.data_ptr

    def ptr_range(self) -> int:
        return 2**63


@functools.cache
def build(spec: Spec) -> Callable[..., None]:
    """A launcher that takes the four tensors, the number of rows, the width, the three strides and eps.

    Left to itself, Triton compiles other code for each mix of odd sizes, unaligned pointers and large tensors, and
    most of those would ship unchecked. Here a spec is one program, whatever it is called with.
    """
    vector = ACCESS_BYTES // spec.dtype.itemsize if spec.vectorized else 1
    unspecialized = _INTEGERS if spec.vectorized else (*_POINTERS, *_INTEGERS)
    kernel = triton.jit(_add_rmsnorm, do_not_specialize=unspecialized, repr=lambda _: spec.name)

    def launch(tensors: Sequence[torch.Tensor], rows: int, width: int, strides: Sequence[int], eps: float) -> None:
        kernel[(triton.cdiv(rows, spec.tile.rows),)](
            *map(_AnySize, tensors),
            rows,
            *(elements // vector for elements in (width, *strides)),
            eps,
            tile_rows=spec.tile.rows,
            max_width=spec.max_width,
            vector=vector,
            num_warps=spec.tile.warps,
            enable_fp_fusion=True,
        )

    return launch

"""The GEMM kernel and its launcher. Workgroup x is a tile of C, in row-major order; y is a share of K."""

import functools
from typing import Any

import flydsl.compiler as flyc
import flydsl.expr as fx

from ..common.device import Value
from ..common.host import CompiledLauncher
from . import epilogue, splitk
from .mainloop import LANE_RESULTS, Matrix, multiply, place_of
from .spec import FRAGMENT, Spec


def _gemm(spec: Spec, pointers: list[Value], sizes: list[Value], out_stride: Value) -> None:
    a, b, bias, out, semaphores = pointers
    m, n, k, a_stride, b_stride = map(fx.Uint32, sizes)
    tile = spec.tile
    tile_index, tiles_per_row = fx.Uint32(fx.block_idx.x), n // tile.tile_n
    first_row = tile_index // tiles_per_row * tile.tile_m
    first_column = tile_index % tiles_per_row * tile.tile_n

    allocator = fx.SharedAllocator()
    place = place_of(spec, fx.Uint32(fx.thread_idx.x))
    sums = multiply(spec, allocator, Matrix(a, m, a_stride, first_row), Matrix(b, n, b_stride, first_column), k, place)

    rows = [first_row + row for row in place.a_rows]
    columns = [first_column + row // FRAGMENT * FRAGMENT + place.quarter * LANE_RESULTS for row in place.b_rows]
    results = epilogue.Results(out, out_stride, m, bias if spec.bias else None, rows, columns, sums)
    if tile.split_k == 1:
        epilogue.store(results)
    else:
        splitk.combine(results, semaphores, tile.split_k, allocator)


@functools.cache
def build(spec: Spec) -> CompiledLauncher:
    """The launcher for `spec`. It checks nothing: `gemm_a16w16` does."""
    # A constant leaves no trace in the signature, so the contiguous variant has no such argument.
    stride_type: Any = fx.Int32 if spec.strided_out else fx.Constexpr[int]

    @flyc.kernel(name=spec.name, known_block_size=[spec.threads, 1, 1])
    def gemm(
        a: fx.Pointer,
        b: fx.Pointer,
        bias: fx.Pointer,
        out: fx.Pointer,
        semaphores: fx.Pointer,
        m: fx.Int32,
        n: fx.Int32,
        k: fx.Int32,
        a_stride: fx.Int32,
        b_stride: fx.Int32,
        out_stride: stride_type,
    ) -> None:
        row_stride = out_stride if fx.const_expr(spec.strided_out) else n
        _gemm(spec, [a, b, bias, out, semaphores], [m, n, k, a_stride, b_stride], row_stride)

    @flyc.jit
    def launch_gemm(
        _variant: fx.Constexpr[str],
        a: fx.Pointer,
        b: fx.Pointer,
        bias: fx.Pointer,
        out: fx.Pointer,
        semaphores: fx.Pointer,
        m: fx.Int32,
        n: fx.Int32,
        k: fx.Int32,
        a_stride: fx.Int32,
        b_stride: fx.Int32,
        out_stride: stride_type,
        stream: fx.Stream,
    ) -> None:
        tiles = ((m - 1) // spec.tile.tile_m + 1) * (n // spec.tile.tile_n)
        gemm(a, b, bias, out, semaphores, m, n, k, a_stride, b_stride, out_stride).launch(
            grid=(tiles, spec.tile.split_k, 1), block=(spec.threads, 1, 1), stream=stream
        )

    return CompiledLauncher(launch_gemm, spec.name)

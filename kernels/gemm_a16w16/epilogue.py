"""Writing a workgroup's sums to C."""

from collections.abc import Callable
from dataclasses import dataclass

import flydsl.compiler as flyc
import flydsl.expr as fx

from ..common.device import Value, atomic_add_floats, load_underaligned, store_underaligned
from .mainloop import LANE_RESULTS
from .spec import OUT_ALIGNMENT


@dataclass(frozen=True)
class Results:
    """A thread's sums: `LANE_RESULTS` neighbours from each of `columns` on, in each of `rows`."""

    out: Value
    out_stride: Value
    m: Value
    bias: Value | None
    rows: list[Value]
    columns: list[Value]
    sums: list[Value]


def store(results: Results) -> None:
    """Overwrites C with the sums and the bias."""
    sums = results.sums
    if results.bias is not None:
        pieces = [load_underaligned(results.bias + column, LANE_RESULTS, alignment=2) for column in results.columns]
        biases = [piece.to(fx.Float32) for piece in pieces]
        sums = [total + bias for total, bias in zip(sums, biases * len(results.rows), strict=True)]
    _write(results, sums, _store_piece)


def add(results: Results) -> None:
    """Adds the sums to what C holds."""
    _write(results, results.sums, atomic_add_floats)


def _store_piece(pointer: Value, piece: Value) -> None:
    store_underaligned(pointer, piece, OUT_ALIGNMENT)


@flyc.jit
def _write(results: Results, sums: list[Value], write_piece: Callable[[Value, Value], None]) -> None:
    width = len(results.columns)
    for i in fx.range_constexpr(len(results.rows)):
        row = results.rows[i]
        if row < results.m:
            # 64 bits: at N = 6,144, C passes 2^31 elements by row 349,526.
            row_start = results.out + fx.Int64(row) * results.out_stride
            for j in fx.range_constexpr(width):
                write_piece(row_start + results.columns[j], sums[i * width + j].to(row_start.element_type))

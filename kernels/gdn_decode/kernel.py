"""The GDN decode kernel.

A workgroup owns a block of rows of one head's [DV, DK] state. `warp_threads_k` neighbouring lanes share a row, 16 bytes
a lane at a time, so a dot product along a row is a sum in registers and then a butterfly. Nothing goes through LDS.
"""

import functools
import operator
from typing import NamedTuple

import flydsl.compiler as flyc
import flydsl.expr as fx

from ..common.device import Value, aligned, butterfly_sum, vector_of
from ..common.host import CompiledLauncher
from .spec import ACCESS_BYTES, Spec

NORM_EPSILON = 1e-6


class Head(NamedTuple):
    """One sequence's value head: each tensor from that head's first element on."""

    q: Value
    k: Value
    v: Value
    out: Value
    old_state: Value
    new_state: Value
    decay: Value
    beta: Value


class Token(NamedTuple):
    """The columns that this lane holds, and its pieces of the scaled q and k."""

    columns: list[Value]
    q: list[Value]
    k: list[Value]
    k_dot_q: Value


def _softplus(x: Value) -> Value:
    # In this form exp cannot overflow.
    return (x > 0.0).select(x, fx.Float32(0.0)) + fx.log1p(fx.exp(-fx.absf(x)))


def _sigmoid(x: Value) -> Value:
    return 1.0 / (1.0 + fx.exp(-x))


def _load_row(spec: Spec, row: Value, columns: list[Value]) -> list[Value]:
    """This lane's pieces of a row of DK elements, as they are stored."""
    element = row.element_type
    piece_bytes = spec.lane_columns * element.width // 8
    return [aligned(row + column, piece_bytes).load(vector_of(spec.lane_columns, element)) for column in columns]


def _widen(pieces: list[Value]) -> list[Value]:
    return [piece.to(fx.Float32) for piece in pieces]


def _dot(spec: Spec, left: list[Value], right: list[Value]) -> Value:
    products = functools.reduce(operator.add, map(operator.mul, left, right))
    return butterfly_sum(products.reduce("add"), spec.tile.warp_threads_k, spec.wave_size)


def _load_scaled(spec: Spec, row: Value, columns: list[Value], scale: float) -> list[Value]:
    pieces = _widen(_load_row(spec, row, columns))
    factor = fx.rsqrt(_dot(spec, pieces, pieces) + NORM_EPSILON) * scale if spec.normalize_qk else fx.Float32(scale)
    return [piece * factor for piece in pieces]


def _update_rows(spec: Spec, head: Head, token: Token, first_row: Value) -> None:
    columns, q, k, k_dot_q = token
    rows = [first_row + step * spec.rows_per_pass for step in range(spec.passes_in_flight)]
    # All loads come first: the compiler cannot move one past a store, since the two pages may be the same.
    loaded = [(_load_row(spec, head.old_state + row * spec.head_k_dim, columns), head.v[row]) for row in rows]
    results = []
    for row, (stored, v) in zip(rows, loaded, strict=True):
        state = [piece * head.decay for piece in _widen(stored)]
        u = (v.to(fx.Float32) - _dot(spec, state, k)) * head.beta
        results.append(_dot(spec, state, q) + u * k_dot_q)
        for column, piece, k_piece in zip(columns, state, k, strict=True):
            updated = (piece + k_piece * u).to(head.new_state.element_type)
            aligned(head.new_state + (row * spec.head_k_dim + column), ACCESS_BYTES).store(updated)
    _store_out(head.out, columns[0] == 0, rows, results)


def _load_token(spec: Spec, head: Head, thread: Value) -> Token:
    first_column = thread % spec.tile.warp_threads_k * spec.lane_columns
    columns = [first_column + step for step in range(0, spec.head_k_dim, spec.columns_per_access)]
    q = _load_scaled(spec, head.q, columns, spec.head_k_dim**-0.5)
    k = _load_scaled(spec, head.k, columns, 1.0)
    return Token(columns, q, k, _dot(spec, k, q))


@flyc.jit
def _update_block(spec: Spec, head: Head) -> None:
    thread = fx.Uint32(fx.thread_idx.x)
    token = _load_token(spec, head, thread)
    first_row = fx.Uint32(fx.block_idx.z) * spec.rows_per_block + thread // spec.tile.warp_threads_k
    for step in range(0, spec.rows_per_block, spec.passes_in_flight * spec.rows_per_pass):
        _update_rows(spec, head, token, first_row + fx.Uint32(step))


@flyc.jit
def _store_out(out: Value, leads_row: Value, rows: list[Value], results: list[Value]) -> None:
    if leads_row:
        for index in fx.range_constexpr(len(rows)):
            out[rows[index]] = results[index].to(out.element_type)


def _head_of_page(spec: Spec, state: Value, page: Value, head: Value, v_heads: Value) -> Value:
    # A pool passes 2^31 elements at 4,096 pages of the default size.
    return state + (fx.Int64(page) * v_heads + head) * (spec.head_v_dim * spec.head_k_dim)


@functools.cache
def build(spec: Spec) -> CompiledLauncher:
    """The launcher for `spec`. It checks nothing: `gdn_decode` does."""

    @flyc.kernel(name=spec.name, known_block_size=[spec.threads, 1, 1])
    def decode(
        q: fx.Pointer,
        k: fx.Pointer,
        v: fx.Pointer,
        a: fx.Pointer,
        b: fx.Pointer,
        dt_bias: fx.Pointer,
        a_log: fx.Pointer,
        read_indices: fx.Pointer,
        write_indices: fx.Pointer,
        state: fx.Pointer,
        out: fx.Pointer,
        k_heads: fx.Int32,
        v_heads: fx.Int32,
    ) -> None:
        sequence, v_head = fx.block_idx.x, fx.block_idx.y
        read_page, write_page = read_indices[sequence], write_indices[sequence]
        if (read_page >= 0) & (write_page >= 0):
            k_head = fx.Uint32(v_head) // (fx.Uint32(v_heads) // fx.Uint32(k_heads))
            k_slot = fx.Int64(sequence) * k_heads + fx.Int64(k_head)
            v_slot = fx.Int64(sequence) * v_heads + v_head
            time_step = _softplus(a[v_slot].to(fx.Float32) + dt_bias[v_head].to(fx.Float32))
            head = Head(
                q=q + k_slot * spec.head_k_dim,
                k=k + k_slot * spec.head_k_dim,
                v=v + v_slot * spec.head_v_dim,
                out=out + v_slot * spec.head_v_dim,
                old_state=_head_of_page(spec, state, read_page, v_head, v_heads),
                new_state=_head_of_page(spec, state, write_page, v_head, v_heads),
                decay=fx.exp(-fx.exp(a_log[v_head]) * time_step),
                beta=_sigmoid(b[v_slot].to(fx.Float32)),
            )
            _update_block(spec, head)

    @flyc.jit
    def launch_decode(
        _variant: fx.Constexpr[str],
        q: fx.Pointer,
        k: fx.Pointer,
        v: fx.Pointer,
        a: fx.Pointer,
        b: fx.Pointer,
        dt_bias: fx.Pointer,
        a_log: fx.Pointer,
        read_indices: fx.Pointer,
        write_indices: fx.Pointer,
        state: fx.Pointer,
        out: fx.Pointer,
        batch: fx.Int32,
        k_heads: fx.Int32,
        v_heads: fx.Int32,
        stream: fx.Stream,
    ) -> None:
        decode(q, k, v, a, b, dt_bias, a_log, read_indices, write_indices, state, out, k_heads, v_heads).launch(
            grid=(batch, v_heads, spec.tile.blocks_per_v_dim), block=(spec.threads, 1, 1), stream=stream
        )

    return CompiledLauncher(launch_decode, spec.name)

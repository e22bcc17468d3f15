"""The swizzle kernel: a persistent grid that stages each work item in LDS.

Neighbouring threads read neighbouring tiles of one row, and write neighbouring lines of one tile, so both sides of the
transpose are coalesced.
"""

import functools
from typing import NamedTuple

import flydsl.compiler as flyc
import flydsl.expr as fx

from ..common.device import Value, aligned, vector_of
from ..common.host import CompiledLauncher
from .schedule import Experts, Item, count_items, find_item
from .spec import LINE_BYTES, LINES, STAGED_TILES, STAGING_BYTES, THREADS, TILE_COLUMNS, TILE_ROWS, Spec

LINE_WORDS = LINE_BYTES // 4


class Scales(NamedTuple):
    pointer: Value
    rows: Value
    columns: Value


def _staged_line(staging: Value, tile: Value, line: Value) -> Value:
    # The xor does what padding would against bank conflicts; there is no room to pad.
    return aligned(staging + (tile * LINES + (line ^ tile % LINES)) * LINE_WORDS, LINE_BYTES)


def _load_word(spec: Spec, scales: Scales, item: Item, expert_row: Value, column: Value) -> Value:
    """Four scales of one row, with zeros for padding. Counts that overrun `scales` read as padding too."""
    row = item.rows_before + expert_row
    row_exists = (expert_row < item.rows) & (row < scales.rows)
    start = fx.Int64(row) * fx.Int64(scales.columns) + fx.Int64(column)
    word = fx.Uint32(0)
    for byte in range(0, TILE_COLUMNS, spec.load_bytes):
        exists = row_exists & (column + byte < scales.columns)
        source = aligned(scales.pointer + exists.select(start + byte, fx.Int64(0)), spec.load_bytes)
        loaded = source.load() if spec.load_bytes == 1 else fx.recast_iter(fx.Int32, source).load()
        bits = fx.Uint32(loaded) & 0xFF if spec.load_bytes == 1 else fx.Uint32(loaded)
        word = word | fx.Uint32(exists.select(bits, fx.Uint32(0))) << 8 * byte
    return word


def _load_line(spec: Spec, scales: Scales, item: Item, first_row: Value, column: Value) -> Value:
    words = [_load_word(spec, scales, item, first_row + step, column) for step in range(0, TILE_ROWS, LINES)]
    return fx.Vector.from_elements([fx.Int32(word) for word in words], fx.Int32)


@flyc.jit
def _stage(spec: Spec, scales: Scales, item: Item, tiles_across: Value, staging: Value) -> None:
    thread = fx.Uint32(fx.thread_idx.x)
    tile = thread % STAGED_TILES
    if tile < item.tiles:
        first_row = (item.first_tile + tile) // tiles_across * TILE_ROWS
        column = (item.first_tile + tile) % tiles_across * TILE_COLUMNS
        for step in range(0, LINES, THREADS // STAGED_TILES):
            line = thread // STAGED_TILES + fx.Uint32(step)
            _staged_line(staging, tile, line).store(_load_line(spec, scales, item, first_row + line, column))


@flyc.jit
def _drain(staging: Value, item: Item, out: Value, out_tiles: Value) -> None:
    thread = fx.Uint32(fx.thread_idx.x)
    line = thread % LINES
    for step in range(0, fx.Int32(item.tiles), THREADS // LINES):
        tile = thread // LINES + fx.Uint32(step)
        out_tile = item.tiles_before + item.first_tile + tile
        if (tile < item.tiles) & (out_tile < out_tiles):
            words = _staged_line(staging, tile, line).load(vector_of(LINE_WORDS, fx.Int32))
            destination = aligned(out + (fx.Int64(out_tile) * LINES + fx.Int64(line)) * LINE_BYTES, LINE_BYTES)
            fx.ptr_store(words, fx.recast_iter(fx.Int32, destination))


@functools.cache
def build(spec: Spec) -> CompiledLauncher:
    """The launcher for `spec`. It checks nothing: `scale_swizzle` does."""

    @flyc.kernel(name=spec.name, known_block_size=[THREADS, 1, 1])
    def swizzle(
        scales: fx.Pointer,
        row_counts: fx.Pointer,
        out: fx.Pointer,
        rows: fx.Int32,
        columns: fx.Int32,
        experts: fx.Int32,
        out_tiles: fx.Int32,
        workgroups: fx.Int32,
    ) -> None:
        staging = fx.SharedAllocator().allocate(fx.Array[fx.Int32, STAGING_BYTES // 4, 16]).peek().ptr
        source = Scales(scales, fx.Uint32(rows), fx.Uint32(columns))
        tiles_across = (source.columns + (TILE_COLUMNS - 1)) // TILE_COLUMNS
        groups = Experts(row_counts, experts, tiles_across, spec.wave_size)
        for index in range(fx.block_idx.x, fx.Int32(count_items(groups)), workgroups):
            item = find_item(groups, fx.Uint32(index))
            _stage(spec, source, item, tiles_across, staging)
            fx.barrier()
            _drain(staging, item, out, fx.Uint32(out_tiles))
            fx.barrier()  # the next item overwrites what slower waves may still be draining

    @flyc.jit
    def launch_swizzle(
        _variant: fx.Constexpr[str],
        scales: fx.Pointer,
        row_counts: fx.Pointer,
        out: fx.Pointer,
        rows: fx.Int32,
        columns: fx.Int32,
        experts: fx.Int32,
        out_tiles: fx.Int32,
        workgroups: fx.Int32,
        stream: fx.Stream,
    ) -> None:
        swizzle(scales, row_counts, out, rows, columns, experts, out_tiles, workgroups).launch(
            grid=(workgroups, 1, 1), block=(THREADS, 1, 1), stream=stream
        )

    return CompiledLauncher(launch_swizzle, spec.name)

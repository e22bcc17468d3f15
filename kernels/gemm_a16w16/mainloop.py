"""The K loop: buffer loads into registers, two stages of LDS, and MFMA.

B is the MFMA's first operand, so that the four results of a lane are neighbours in a row of C.
"""

from dataclasses import dataclass
from typing import NamedTuple

import flydsl.compiler as flyc
import flydsl.expr as fx

from ..common.device import Value, aligned, minimum, vector_of
from ..common.host import ELEMENT_TYPES
from .spec import FRAGMENT, PIECE, STEP_K, WAVE_SIZE, Spec

LANE_RESULTS = 4


class Matrix(NamedTuple):
    """A or B in global memory, and the first of its rows that this workgroup multiplies."""

    pointer: Value
    rows: Value
    stride: Value
    first_row: Value


class Place(NamedTuple):
    """Where a thread works: its rows of A's and B's tiles, one for each fragment, and its quarter of the wave."""

    a_rows: list[Value]
    b_rows: list[Value]
    quarter: Value


def place_of(spec: Spec, thread: Value) -> Place:
    tile = spec.tile
    wave, lane = thread // WAVE_SIZE, thread % WAVE_SIZE

    def rows(wave_index: Value, per_wave: int) -> list[Value]:
        first = wave_index * per_wave + lane % FRAGMENT
        return [first + step for step in range(0, per_wave, FRAGMENT)]

    a_rows = rows(wave // tile.waves_n, tile.tile_m // tile.waves_m)
    b_rows = rows(wave % tile.waves_n, tile.tile_n // tile.waves_n)
    return Place(a_rows, b_rows, lane // FRAGMENT)


@dataclass(frozen=True)
class Operand:
    """One thread's part in moving tiles of A or B. Offsets count elements."""

    descriptor: Value
    lds: Value
    stage_size: int
    sources: list[Value]
    destinations: list[Value]
    fragments: list[list[Value]]

    def fetch(self, k: Value) -> list[Value]:
        piece = vector_of(PIECE, self.lds.element_type)
        return [(self.descriptor + (source + k)).load(piece) for source in self.sources]

    def stash(self, pieces: list[Value], stage: Value) -> None:
        base = self.lds + stage * self.stage_size
        for destination, piece in zip(self.destinations, pieces, strict=True):
            aligned(base + destination, 16).store(piece)

    def read(self, step: int, stage: Value) -> list[Value]:
        base = self.lds + stage * self.stage_size
        piece = vector_of(PIECE, self.lds.element_type)
        return [aligned(base + offset, 16).load(piece) for offset in self.fragments[step]]


def _lds_offset(spec: Spec, row: Value, piece: Value) -> Value:
    # The xor spreads a column of pieces over the banks.
    return row * spec.tile.tile_k + (piece ^ row % spec.pieces_per_row) * PIECE


def _operand(
    spec: Spec, allocator: Value, matrix: Matrix, k: Value, tile_rows: int, fragment_rows: list[Value], quarter: Value
) -> Operand:
    element = ELEMENT_TYPES[spec.dtype]
    stage_size = tile_rows * spec.tile.tile_k
    thread = fx.Uint32(fx.thread_idx.x)
    piece = thread % spec.pieces_per_row
    rows = [thread // spec.pieces_per_row + step for step in range(0, tile_rows, spec.rows_per_load)]
    # Rows past the end read the last row again, so that no offset passes the span that the host checked.
    last_row = matrix.rows - 1
    clamped = [minimum(matrix.first_row + row, last_row) for row in rows]
    span = fx.Int64(last_row) * fx.Int64(matrix.stride) + fx.Int64(k)
    steps = range(0, spec.pieces_per_row, STEP_K // PIECE)
    return Operand(
        descriptor=fx.rocdl.make_buffer_ptr(matrix.pointer, span * spec.dtype.itemsize),
        lds=allocator.allocate(fx.Array[element, 2 * stage_size, 16]).peek().ptr,
        stage_size=stage_size,
        sources=[row * matrix.stride + piece * PIECE for row in clamped],
        destinations=[_lds_offset(spec, row, piece) for row in rows],
        fragments=[[_lds_offset(spec, row, quarter + step) for row in fragment_rows] for step in steps],
    )


def _mfma_inputs(spec: Spec, piece: Value) -> list[Value]:
    """gfx950 takes a piece whole. gfx942 takes it in halves, which reorders K alike in A and B."""
    if spec.arch == "gfx950":
        return [piece]
    piece = piece.bitcast(fx.Int16) if piece.dtype is fx.BFloat16 else piece
    return [piece.shuffle(piece, [0, 1, 2, 3]), piece.shuffle(piece, [4, 5, 6, 7])]


def _mfma(spec: Spec, first: Value, second: Value, accumulator: Value) -> Value:
    instruction = {
        ("gfx942", fx.Float16): fx.rocdl.mfma_f32_16x16x16f16,
        ("gfx942", fx.BFloat16): fx.rocdl.mfma_f32_16x16x16bf16_1k,
        ("gfx950", fx.Float16): fx.rocdl.mfma_f32_16x16x32_f16,
        ("gfx950", fx.BFloat16): fx.rocdl.mfma_f32_16x16x32_bf16,
    }[spec.arch, ELEMENT_TYPES[spec.dtype]]
    return fx.Vector(instruction(vector_of(LANE_RESULTS, fx.Float32), [first, second, accumulator]))


def _multiply_stage(spec: Spec, a: Operand, b: Operand, stage: Value, sums: list[Value]) -> list[Value]:
    for step in range(spec.tile.tile_k // STEP_K):
        a_inputs = [_mfma_inputs(spec, piece) for piece in a.read(step, stage)]
        b_inputs = [_mfma_inputs(spec, piece) for piece in b.read(step, stage)]
        for half in range(len(a_inputs[0])):
            pairs = [(b_input[half], a_input[half]) for a_input in a_inputs for b_input in b_inputs]
            sums = [_mfma(spec, *pair, accumulator) for pair, accumulator in zip(pairs, sums, strict=True)]
    return sums


def _overlap(spec: Spec, a: Operand, b: Operand, k: Value, stage: Value, sums: list[Value]) -> list[Value]:
    """Fills `stage` with the tiles at `k` while multiplying those in the other stage."""
    a_pieces, b_pieces = a.fetch(k), b.fetch(k)
    sums = _multiply_stage(spec, a, b, stage ^ 1, sums)
    a.stash(a_pieces, stage)
    b.stash(b_pieces, stage)
    fx.barrier()
    return sums


@flyc.jit
def _pipeline(spec: Spec, a: Operand, b: Operand, first_k: Value, steps: Value, sums: list[Value]) -> list[Value]:
    a.stash(a.fetch(first_k), 0)
    b.stash(b.fetch(first_k), 0)
    fx.barrier()
    for step in range(1, fx.Int32(steps)):
        sums = _overlap(spec, a, b, first_k + fx.Uint32(step) * spec.tile.tile_k, fx.Uint32(step) & 1, sums)
    return _multiply_stage(spec, a, b, (steps - 1) & 1, sums)


def multiply(spec: Spec, allocator: Value, a: Matrix, b: Matrix, k: Value, place: Place) -> list[Value]:
    """This thread's sums over its workgroup's share of K, a vector for each fragment, in row-major order."""
    tile = spec.tile
    a_operand = _operand(spec, allocator, a, k, tile.tile_m, place.a_rows, place.quarter)
    b_operand = _operand(spec, allocator, b, k, tile.tile_n, place.b_rows, place.quarter)
    share = k // tile.split_k
    zeros = [fx.Vector.filled(LANE_RESULTS, 0.0, fx.Float32)] * (len(place.a_rows) * len(place.b_rows))
    first_k = fx.Uint32(fx.block_idx.y) * share
    sums: list[Value] = _pipeline(spec, a_operand, b_operand, first_k, share // tile.tile_k, zeros)
    return sums

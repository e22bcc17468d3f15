"""Data-parallel primitives: fixed patterns of lanes.

From dpp_lane.h in AMD's rocjitsu. An inactive source lane counts as one that is out of range.
"""

import numpy as np

from irguard.kernel.arrays import Array
from irguard.kernel.builder import Builder, instruction
from irguard.kernel.context import Context
from irguard.kernel.lanes import fetch, lane_ids
from irguard.kernel.named import FIXED_PATTERN, Named
from irguard.kernel.operations import Moves, Value
from irguard.model import Target, targets

NOWHERE = -1


def sources(control: int, target: Target) -> Array | None:
    """The lane that each lane reads, or `NOWHERE`. None if the architecture has no such control."""
    lane = lane_ids(target.wave_size).astype(np.intp)
    is_cdna = target.arch in targets.CDNA
    row, column, n = lane & ~15, lane & 15, control & 15
    if control < 0x100:
        return lane & ~3 | control >> 2 * (lane & 3) & 3
    match control >> 4:
        case 0x10 if n:  # row_shl
            return np.where(column + n < 16, lane + n, NOWHERE)
        case 0x11 if n:  # row_shr
            return np.where(column >= n, lane - n, NOWHERE)
        case 0x12 if n:  # row_ror
            return row | (column - n) & 15
        case 0x14 if n < 2:  # row_mirror, row_half_mirror
            return lane ^ 15 >> n
        case 0x15:  # row_share, row_newbcast
            return row | n
        case 0x16 if not is_cdna:  # row_xmask
            return lane ^ n
    across_rows: dict[int, Array] = {
        0x130: np.where(lane < 63, lane + 1, NOWHERE),  # wave_shl
        0x134: (lane + 1) % 64,  # wave_rol
        0x138: np.where(lane > 0, lane - 1, NOWHERE),  # wave_shr
        0x13C: (lane - 1) % 64,  # wave_ror
        0x142: np.where(lane >= 16, row - 1, lane),  # row_bcast:15
        0x143: np.where(lane >= 32, 31, lane),  # row_bcast:31
    }
    return across_rows.get(control) if is_cdna else None


def written_lanes(row_mask: int, bank_mask: int, target: Target) -> Array:
    lane = lane_ids(target.wave_size).astype(np.intp)
    return np.asarray(row_mask >> (lane >> 4) & bank_mask >> (lane >> 2 & 3) & 1 != 0)


def sources_in_eights(selectors: int, target: Target) -> Array:
    lane = lane_ids(target.wave_size)
    return np.asarray(lane & 56 | selectors >> 3 * (lane & 7) & 7)


@instruction("llvm.amdgcn.update.dpp")
def update(b: Builder) -> Value:
    control, row_mask, bank_mask, zero_fill = map(b.immediate, range(2, 6))
    source, written = sources(control, b.target), written_lanes(row_mask, bank_mask, b.target)
    if source is None:
        b.reject(f"it has no DPP control {control:#x}")
    fetched = written & (source != NOWHERE)
    everywhere = fetched.all()

    def move(context: Context, old: Array, x: Array) -> Array:
        moved = fetch(context, x, source, None if zero_fill else old)
        if everywhere:
            return moved
        return np.where(fetched, moved, np.where(written, np.zeros((), old.dtype), old) if zero_fill else old)

    return b.compute(Named(FIXED_PATTERN, move), *b.args[:2], flow=Moves((0, 1)), contextual=True)


@instruction("llvm.amdgcn.mov.dpp")
def move(b: Builder) -> Value:
    return b.emit("llvm.amdgcn.update.dpp", b.type, b.constant(b.type, 0), *b.args)


@instruction("llvm.amdgcn.mov.dpp8")
def permute_eights(b: Builder) -> Value:
    b.require(targets.GFX11_AND_UP)
    source = sources_in_eights(b.immediate(1), b.target)
    return b.compute(lambda context, x: fetch(context, x, source), b.args[0], flow=Moves(), contextual=True)

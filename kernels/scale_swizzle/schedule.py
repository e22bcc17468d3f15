"""Dealing the experts' tiles out as work items, from row counts that only the device knows.

An item is a run of one expert's tiles that fits in the staging buffer. Every wave works this out for itself, a lane to
an expert, because the staging buffer leaves no LDS to share the answer through.
"""

from typing import NamedTuple

import flydsl.compiler as flyc
import flydsl.expr as fx

from ..common.device import Value, butterfly_sum, maximum, minimum
from .spec import STAGED_TILES, TILE_ROWS


class Experts(NamedTuple):
    row_counts: Value
    number: Value
    tiles_across: Value
    wave_size: int


class Item(NamedTuple):
    rows_before: Value
    tiles_before: Value
    """Rows and tiles of all earlier experts."""
    rows: Value
    """Rows of this item's expert."""
    first_tile: Value
    tiles: Value
    """The run of that expert's tiles."""


class Share(NamedTuple):
    """What one expert amounts to."""

    rows: Value
    tiles: Value
    items: Value
    tiles_per_item: Value


def _ceil_div(value: Value, divisor: Value) -> Value:
    return (value + divisor - 1) // divisor


def _lane(experts: Experts) -> Value:
    return fx.Uint32(fx.thread_idx.x) % experts.wave_size


def _share(experts: Experts, first_expert: Value) -> Share:
    """This lane's expert. Lanes past the last expert get nothing."""
    expert = fx.Int32(first_expert) + fx.Int32(_lane(experts))
    rows = fx.Uint32(maximum(experts.row_counts[minimum(expert, experts.number - 1)], fx.Int32(0)))
    tiles = _ceil_div(rows, TILE_ROWS) * experts.tiles_across
    items = _ceil_div(tiles, STAGED_TILES)
    # An expert's items are of even size. One with no rows has none.
    tiles_per_item = _ceil_div(tiles, maximum(items, fx.Uint32(1)))
    return Share(*(_where(expert < experts.number, value) for value in (rows, tiles, items, tiles_per_item)))


def _where(condition: Value, value: Value) -> Value:
    return fx.Uint32(condition.select(value, fx.Uint32(0)))


def _wave_sum(experts: Experts, value: Value) -> Value:
    return fx.Uint32(butterfly_sum(value, experts.wave_size, experts.wave_size))


def _wave_scan(experts: Experts, value: Value) -> tuple[Value, Value]:
    """The sum over the lanes before this one, and over them all."""
    before, total, lane = fx.Uint32(0), value, _lane(experts)
    for step in range(experts.wave_size.bit_length() - 1):
        other_half = fx.Uint32(fx.shuffle_xor(total, 1 << step, experts.wave_size))
        before = before + _where((lane & (1 << step)) != 0, other_half)
        total = total + other_half
    return before, total


@flyc.jit
def count_items(experts: Experts) -> Value:
    items = fx.Uint32(0)
    for first_expert in range(0, experts.number, experts.wave_size):
        items = items + _share(experts, first_expert).items
    return _wave_sum(experts, items)


def _contribute(experts: Experts, first_expert: Value, index: Value, found: list[Value]) -> list[Value]:
    """Adds this lane's expert to `found`: the items so far, then this lane's terms of each field of `Item`."""
    items_so_far, *terms = found
    share = _share(experts, first_expert)
    items_before, items = _wave_scan(experts, share.items)
    start = items_so_far + items_before
    earlier = start + share.items <= index
    owner = (start <= index) & (index < start + share.items)
    first_tile = _where(owner, index - start) * share.tiles_per_item
    mine = Item(
        rows_before=_where(earlier, share.rows),
        tiles_before=_where(earlier, share.tiles),
        rows=_where(owner, share.rows),
        first_tile=first_tile,
        tiles=_where(owner, minimum(share.tiles_per_item, share.tiles - first_tile)),
    )
    return [items_so_far + items, *(term + new for term, new in zip(terms, mine, strict=True))]


@flyc.jit
def find_item(experts: Experts, index: Value) -> Item:
    found = [fx.Uint32(0)] * (1 + len(Item._fields))
    for first_expert in range(0, experts.number, experts.wave_size):
        found = _contribute(experts, first_expert, index, found)
    return Item(*[_wave_sum(experts, term) for term in found[1:]])

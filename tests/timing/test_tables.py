"""Which tile wins, and which rows a table then has, on times that are given."""

from dataclasses import replace

import pytest

from irguard.commands.tune import rules
from irguard.model.sweeps import LegalTile, TableShape, TunedBand, TunedShape
from irguard.model.timings import Rounds

ROW = {"n": 8, "max_m": 64, "block": 1, "note": "a, b"}
SHAPE = TableShape(
    cells={"n": 8},
    lines=(2,),
    present=dict.fromkeys((4, 16, 64, None), ("1", ROW)),
    legal={str(block): LegalTile({"block": block}, {}) for block in range(1, 6)},
    illegal={},
)


def rounds(ratio, control=1.0):
    return Rounds((10e-6,) * 20, (10e-6 * ratio,) * 20, (10e-6 * control,) * 20)


def test_the_present_tile_meets_the_three_fastest():
    assert rules.finals({"1": 9, "2": 4, "3": 2, "4": 3, "5": 5}, "1") == [("1", "3"), ("1", "4"), ("1", "2")]
    assert rules.finals({"1": 9}, "1") == [("1", "1")]
    assert rules.finals({}, "1") == []


@pytest.mark.parametrize(
    ("timed", "block", "microseconds"),
    [
        ({"2": rounds(0.97), "3": rounds(0.9)}, 3, 9),
        ({"2": rounds(0.997)}, 1, 10),
        ({"2": rounds(0.97, control=1.04)}, 1, 10),
        ({"2": rounds(0.9, control=1.2), "3": rounds(0.95)}, 3, 9.5),
        ({"2": rounds(1.5)}, 1, 10),
    ],
)
def test_a_challenger_must_win_by_more_than_the_floor(timed, block, microseconds):
    band = rules.winner(SHAPE, 4, {("1", config): each for config, each in timed.items()})
    assert (band.tile, band.seconds) == ({"block": block}, pytest.approx(microseconds * 1e-6))
    assert (band.gain is None) == (block == 1)


def test_a_present_tile_that_was_rejected_is_replaced_whatever_its_speed():
    pairs = rules.finals({"2": 4, "3": 5}, "1")
    band = rules.winner(SHAPE, 4, {pair: rounds(1.2) for pair in pairs})
    assert (band.was, band.tile, band.gain) == ({"block": 1}, {"block": 2}, None)


def test_only_neighbouring_bands_merge():
    blocks = {4: 2, 16: 2, 64: 3, None: 2}
    bands = tuple(TunedBand(bound, {}, {"block": block}, (bound or 99) / 1e6, None) for bound, block in blocks.items())
    assert rules.rows_of(TunedShape(SHAPE, bands, {}), "max_m", "MI300X") == [
        (ROW, {"max_m": bound, "block": block, "card": "MI300X", "microseconds": bound or 99})
        for bound, block in ((16, 2), (64, 3), (None, 2))
    ]


def test_bands_whose_rows_differ_in_another_cell_do_not_merge():
    present = {4: ("1", ROW | {"max_m": 4, "note": "8 hangs"}), 16: ("1", ROW | {"card": "old"}), 64: ("1", ROW)}
    bands = tuple(TunedBand(bound, {}, {"block": 2}, 1e-6, None) for bound in present)
    rows = rules.rows_of(TunedShape(replace(SHAPE, present=present), bands, {}), "max_m", "MI300X")
    assert [(old["note"], changes["max_m"]) for old, changes in rows] == [("8 hangs", 4), ("a, b", 64)]

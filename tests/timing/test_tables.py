"""Which tile wins, and what a table then holds, on times that are given."""

import pytest

from irguard.commands.tune import rules, tables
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
        ROW | {"max_m": bound, "block": block, "card": "MI300X", "microseconds": bound or 99}
        for bound, block in ((16, 2), (64, 3), (None, 2))
    ]


def test_a_csv_keeps_its_other_rows_as_they_were_spelled():
    old = '\ufeffn,block,note\r\n8,1,x\r\n\r\n007, 1.0,"two\nlines"\r\n8,2,y'
    new = tables.rewritten(old.encode(), ".csv", {(2, 6): [{"n": 8, "block": 3, "note": "a, b", "card": 'M"I'}]})
    assert new.decode() == '\ufeffn,block,note,card\r\n8,3,"a, b","M""I"\r\n\r\n007, 1.0,"two\nlines",\r\n'


def test_each_untouched_row_keeps_its_own_line_end():
    new = tables.rewritten(b"n,block\n7,1\r\n8,1\r\n9,1\n", ".csv", {(3,): [{"n": 8, "block": 2}]})
    assert new == b"n,block\n7,1\r\n8,2\n9,1\n"


def test_a_yaml_list_keeps_its_comments():
    old = "# title\n- n: 8\n  block: 1\n# of the next\n- {n: 9,   block: 1}  # by hand\n"
    new = tables.rewritten(old.encode(), ".yaml", {(2,): [{"n": 8, "block": 2, "card": "a: b"}, {"n": None}]})
    assert new.decode() == (
        "# title\n- {n: 8, block: 2, card: 'a: b'}\n- {n: null}\n# of the next\n- {n: 9,   block: 1}  # by hand\n"
    )


@pytest.mark.parametrize(
    ("suffix", "text", "line"),
    [
        (".csv", "n;block\n8;1\n9;1\n", 2),
        (".yaml", "[{n: 8, block: 1}, {n: 9, block: 1}]", 1),
        (".yaml", "- &first {n: 8, block: 1}\n- {<<: *first, n: 9}\n", 1),
    ],
)
def test_a_layout_that_would_lose_a_row_is_refused(suffix, text, line):
    with pytest.raises(ValueError, match="would not read back"):
        tables.rewritten(text.encode(), suffix, {(line,): [{"n": 8, "block": 2, "card": "a"}]})

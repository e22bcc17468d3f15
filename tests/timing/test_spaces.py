"""What a space makes of a table."""

import pytest
import torch

import irguard
from irguard import Case, Input
from irguard.authoring import spaces, suites


@pytest.fixture
def declare(tmp_path, monkeypatch):
    monkeypatch.setattr(spaces, "declared", [])
    monkeypatch.setattr(suites, "declared", [])

    @irguard.suite(archs=["gfx942"])
    def family():
        pass

    def declare(text, function, **options):
        (tmp_path / "t.csv").write_text(text)
        irguard.space(family, tmp_path / "t.csv", **{"tiles": {"block": (1, 2, 3)}, **options})(function)
        return spaces.declared[-1]

    return declare


def case(name, size=1, timed=True):
    return Case(name, {"x": Input((size,), torch.float32)}, print, timed=timed)


def banded(n, m, block):
    if block == 3 or (block == 2 and m > 16):
        raise ValueError(f"{block} is too large")
    return case("small", timed=False), case(f"m-{m}", m)


def test_the_validator_decides_band_by_band_and_the_tables_own_bands_and_tiles_count(declare):
    space = declare("arch,n,m,block\ngfx942,8,16,1\ngfx950,8,16,2\ngfx942,8,64,5\n", banded, bands={"m": (4, 256)})
    (shape,) = space.plan("gfx942").shapes
    assert (shape.cells, shape.lines, shape.illegal) == ({"n": 8}, (2, 4), {"n=8,block=3": "3 is too large"})
    assert {bound: row["block"] for bound, (_, row) in shape.present.items()} == {4: 1, 16: 1, 64: 5, 256: 5}
    assert [list(tile.timed) for tile in shape.legal.values()] == [[4, 16, 64, 256], [4, 16, 64, 256], [4, 16]]
    assert [case.name for case in space.cases("n=8,block=2", "gfx942")] == ["small", "m-4", "m-16"]


@pytest.mark.parametrize(
    ("text", "function", "words"),
    [
        ("n,block\n8,1\n9,1\n", lambda block: case("c"), "lines 2 and 3 are one shape"),
        ("n,blocks\n8,1\n", lambda n, block: case("c"), "the row has no block"),
        ("n,block\n8,1\n", lambda n, block: case("c", timed=False), "0 cases with timed=True"),
        ("n,block\n8,1\n", lambda k, block: case("c"), "missing 1 required"),
    ],
)
def test_a_mistake_in_a_space_is_not_taken_for_an_illegal_tile(declare, text, function, words):
    with pytest.raises(Exception, match=words):
        declare(text, function).plan("gfx942")


def test_bands_may_not_give_one_name_to_different_cases(declare):
    space = declare("m,block\n4,1\n", lambda m, block: case("c", m), bands={"m": (8,)})
    with pytest.raises(ValueError, match="name them by m"):
        space.cases("block=1", "gfx942")


@pytest.mark.parametrize("tiles", [{}, {"block": ()}, {"a": range(200), "b": range(200)}])
def test_a_space_is_neither_empty_nor_endless(declare, tiles):
    with pytest.raises(ValueError, match="from 1 to 10,000"):
        declare("block\n1\n", banded, tiles=tiles)

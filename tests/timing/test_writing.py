"""The files that `tune` writes: through a link, on a full disk, and while others write them too."""

import time

import pytest

from irguard import forks
from irguard.authoring.spaces import Space
from irguard.commands.tune import writing
from irguard.model import CannotStart
from irguard.model.sweeps import TunedBand, TunedShape
from tests.full_disk import full_at
from tests.timing.test_spaces import case

ARCHS = ("gfx942", "gfx950", "gfx1201", "sm_90")
TABLE = "arch,n,m,block,rocm\n" + "".join(f"{arch},8,16,1,7.10\n" for arch in ARCHS)


@pytest.fixture
def table(tmp_path):
    (tmp_path / "tables").mkdir()
    (path := tmp_path / "tables/t.csv").write_text(TABLE)
    return path


def swept(path, arch):
    """The row splits into two bands, which moves the rows below it."""
    plan = Space(lambda n, m, block: case("c"), "s", path, {"block": (1, 2)}, "m", (4,)).plan(arch)
    bands = (TunedBand(4, {}, {"block": 2}, 1e-6, None), TunedBand(16, {}, {"block": 1}, 2e-6, None))
    return [writing.Winners(arch, plan, "card", [TunedShape(shape, bands, {}) for shape in plan.shapes])]


def test_tunes_of_different_rows_all_land_whatever_link_they_write_through(table, tmp_path):
    table.chmod(0o640)
    for arch in ARCHS:
        (tmp_path / arch).mkdir()
        (tmp_path / arch / "t.csv").symlink_to(table)
    sweeps = [swept(tmp_path / arch / "t.csv", arch) for arch in ARCHS]

    def write_slowly(sweep):
        write = writing.write_all_atomically
        writing.write_all_atomically = lambda contents: (time.sleep(0.1), write(contents))
        return writing.write(sweep, None)

    for child in [forks.RunningFork(lambda sweep=sweep: write_slowly(sweep)) for sweep in sweeps]:
        assert child.result(60) == [table]
        child.close()
    rows = "".join(f"{arch},8,4,2,7.10,card,1.0\n{arch},8,16,1,7.10,card,2.0\n" for arch in ARCHS)
    assert table.read_text() == "arch,n,m,block,rocm,card,microseconds\n" + rows
    assert (table.stat().st_mode & 0o777, (tmp_path / "sm_90/t.csv").is_symlink()) == (0o640, True)


@pytest.mark.parametrize("row", ["gfx942,8,16,2,7.10\n", "", "gfx942,8,16,1,7.10\ngfx942,8,4,1,7.10\n"])
def test_a_change_to_the_swept_rows_is_not_overwritten(table, row):
    sweep = swept(table, "gfx942")
    table.write_text(edited := TABLE.replace("gfx942,8,16,1,7.10\n", row))
    with pytest.raises(CannotStart, match="rows that were being tuned have changed"):
        writing.write(sweep, None)
    assert table.read_text() == edited


def test_a_full_disk_leaves_the_table(table):
    sweep = swept(table, "gfx942")
    with pytest.raises(CannotStart, match="no table was changed"), full_at(len(TABLE)):
        writing.write(sweep, None)
    assert (table.read_text(), list(table.parent.iterdir())) == (TABLE, [table])


def test_what_cannot_be_written_is_refused_before_the_sweep(table):
    plan = swept(table, "gfx942")[0].plan
    with pytest.raises(CannotStart, match="two sweeps would write"):
        writing.refuse_unwritable([("gfx942", plan)] * 2, None)
    (other := table.with_suffix(".yaml")).write_text(
        "- {arch: gfx942, n: 8, m: 4, block: &b 1}\n- {arch: x, n: 8, m: 4, block: *b}\n"
    )
    with pytest.raises(CannotStart, match="has an anchor"):
        writing.refuse_unwritable([("gfx942", swept(other, "gfx942")[0].plan)], None)

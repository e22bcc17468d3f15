"""Shards of a command, each in a checkout of its own, merge into what one run says."""

import json

import pytest

from tests.gate.kit import write_suites
from tests.shards.checkouts import checked_out, committed
from tests.support import Project

pytestmark = pytest.mark.slow

# Sorted, the two entries of each suite fall into different shards.
SUITES = """
BUILT = {}
TWO = {"a": {"c": 2.0}, "b": {"c": 3.0}}


def publish(out, value):
    out[0] = value


def harmless(out, value):
    out[fx.block_idx.x] = value


@irguard.suite(archs=["gfx942"], configs=TWO)
def forgets(c):
    return Case("c", args(), lambda x, out: BUILT.setdefault("one key", op(c))(x, out), lambda x: c * x)


@irguard.suite(archs=["gfx942"], configs=TWO)
def named(c):
    @flyc.kernel(name="same")
    def kernel(x: fx.Tensor, out: fx.Tensor, last: fx.Tensor):
        out[fx.block_idx.x] = x[fx.block_idx.x] * c
        (publish if c == 2 else harmless)(last, x[fx.block_idx.x])

    @flyc.jit
    def launcher(x: fx.Tensor, out: fx.Tensor, last: fx.Tensor):
        kernel(x, out, last).launch(grid=(4, 1, 1), block=(1, 1, 1))

    return Case("c", {**args(4), "last": Scratch((4,), F)}, launcher, lambda x, out, last: c * x)
"""
WAIVER = '[[tool.irguard.waivers]]\nkind = "race"\nat = "suites/all.py::{}"\nreason = "accepted"\n'
RUN = ("run", "--device", "emulator")


@pytest.fixture(scope="module")
def checkouts(tmp_path_factory):
    """Only the first shard needs the waiver of `publish`, and no shard needs that of `harmless`."""
    folder = tmp_path_factory.mktemp("shards")
    project = Project(folder / "merging")
    write_suites(project, SUITES)
    with (project.root / "pyproject.toml").open("a") as file:
        file.write(WAIVER.format("publish") + WAIVER.format("harmless"))
    committed(project)
    return project, checked_out(project, folder / "one"), checked_out(project, folder / "another place")


def sharded(checkouts, *command):
    """Each shard's report, and the files."""
    files = [checkouts[0].root.parent / f"{command[0]}-{number}.json" for number in (1, 2)]
    return [checkouts[n].irguard(*command, "--shard", f"{n}/2", "--shard-file", files[n - 1]) for n in (1, 2)], files


@pytest.fixture(scope="module")
def ran(checkouts):
    return sharded(checkouts, *RUN)


def test_the_merge_finds_what_no_shard_can_and_writes_what_one_run_does(checkouts, ran):
    project, (reports, files) = checkouts[0], ran
    assert [report.code for report in reports] == [0, 0]
    whole = project.irguard(*RUN, "--coverage", "whole.lcov", "--sarif", "whole.sarif")
    merged = project.irguard("merge", *reversed(files), "--coverage", "merged.lcov", "--sarif", "merged.sarif")
    assert (merged.code, merged.out) == (1, whole.out)
    for kind in ("cache-key", "name-collision", "stale-waiver"):
        assert f": {kind}\n" in merged.out
    assert "harmless waives nothing" in merged.out and "publish waives nothing" not in merged.out
    for suffix in ("lcov", "sarif"):
        assert (project.root / f"merged.{suffix}").read_text() == (project.root / f"whole.{suffix}").read_text()
    for line in ("out[0] = value", "out[fx.block_idx.x] = value"):
        assert f"DA:{project.line_of('suites/all.py', line)},1" in (project.root / "merged.lcov").read_text()
    assert str(project.root.parent) not in files[0].read_text()


def test_check_merges_into_the_same_json(checkouts, ran):
    project, (_, files) = checkouts[0], sharded(checkouts, "check")
    merged = project.irguard("merge", *files, "--json")
    assert (merged.code, merged.out) == (1, project.irguard("check", "--json").out)
    assert merged.kinds("forgets/b") == {"missing", "cache-key"}
    mixed = project.irguard("merge", files[0], ran[1][1])
    assert mixed.code == 2 and "`irguard check`" in mixed.err and "`irguard run --device emulator`" in mixed.err


def test_a_shard_may_have_no_entry(checkouts, tmp_path):
    project, files = checkouts[0], [tmp_path / "1.json", tmp_path / "2.json"]
    options = ("--suite", "forgets", "--config", "a", "--seconds", "1")
    first, second = (
        project.irguard("explore", *options, f"--shard={n}/2", "--shard-file", files[n - 1]) for n in (1, 2)
    )
    assert (second.code, second.out.splitlines()[0]) == (0, "explore: 0 entries")
    merged = project.irguard("merge", *files)
    assert (merged.code, merged.out) == (first.code, first.out) and "explore: 1 entry: " in merged.out


def test_the_merge_refuses_what_is_not_the_whole_run(checkouts, ran, tmp_path):
    project, (_, files) = checked_out(checkouts[0], tmp_path / "copy"), ran

    def refusal(*paths):
        report = project.irguard("merge", *paths)
        assert (report.code, report.out) == (2, "")
        return report.err

    assert "there is no file of shard 2/2" in refusal(files[0])
    document = json.loads(files[1].read_text())
    document["shard"]["entries"]["part"]["results"].pop()
    assert "no shard has a result for the entry named/b/" in refusal(files[0], project.write("2", json.dumps(document)))
    project.edit("common.py", "x[i] * c", "x[i] + c")
    assert "was made with another common.py" in refusal(*files)
    project.git("commit", "-qam", "Add")
    assert "and this checkout is at" in refusal(*files)

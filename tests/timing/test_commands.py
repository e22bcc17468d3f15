"""`bench` and `tune` through the real command line and compiler, on a card whose times are known."""

import json
import shutil

import pytest

from tests.existing.conftest import repository_in
from tests.gate.kit import write_suites
from tests.support import REPOSITORY, Project

BENCHED = """
BLOCKS = {"slower": 64, "faster": 32, "same": 64, "wrong": 64, "resized": 64}


@irguard.suite(archs=["gfx942"], configs={name: {"name": name} for name in BLOCKS})
def scale(name):
    launcher = build(2.0, BLOCKS[name])
    launch = lambda x, out: launcher(x, out, x.numel())
    yield Case("timed", args(640), launch, twice, timed=True)
    yield Case("larger", args(700), launch, twice)
"""
TUNED = """
@irguard.suite(archs=["gfx942"], configs=irguard.table("tiles.csv", lambda row: {"block": row["block"]}))
def scale(block):
    return Case("case", args(), lambda x, out: build(2.0, block)(x, out, 100), twice)


@irguard.space(scale, "tiles.csv", tiles={"block": (48, 64, 128, 256)}, bands={"max_n": (64, 256, 512)})
def tiles(block, max_n):
    if block % 64:
        raise ValueError("a block is whole waves")
    launcher = build(3.0 if block == 256 else 2.0, block)
    yield Case(f"n-{max_n}", args(max_n), lambda x, out: launcher(x, out, max_n), twice, timed=True)
"""
TABLE = "arch,max_n,block,note\ngfx942,512,64,by hand\n"


def on_card(project, *args, arch="gfx942"):
    return project.python("-m", "tests.timing.on_clocked_card", arch, *args, env={"PYTHONPATH": str(REPOSITORY)})


@pytest.fixture(scope="module")
def changed(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("bench"), require="none")
    suites = write_suites(project, BENCHED)
    assert project.irguard("bless", "--write").code == 0
    for command in (("init", "-q"), ("add", "."), ("commit", "-qm", "Blessed")):
        project.git(*command)
    project.edit(suites, '"slower": 64, "faster": 32', '"slower": 32, "faster": 128')
    project.edit(suites, "build(2.0,", 'build(3.0 if name == "wrong" else 2.0,')
    project.edit(suites, "args(640)", 'args(320 if name == "resized" else 640)')
    return project


@pytest.mark.slow
def test_bench_times_what_changed_and_is_right(changed):
    report = on_card(changed, "bench", "--json", "--fail-slower", "5")
    timings = json.loads(report.out)["timings"]
    found = {(it["id"].split("/")[1], it["case"]): (it["verdict"], it["ratio"]["mean"]) for it in timings["cases"]}
    assert found == {
        ("slower", "timed"): ("slower", pytest.approx(2)),
        ("faster", "timed"): ("faster", pytest.approx(0.25)),
    }
    assert all(0 < seconds < 1 for it in timings["cases"] for seconds in it["host_seconds"].values())
    assert timings["geometric_mean"] == {"native": pytest.approx(0.5**0.5), "retargeted": None}
    kinds = {name: report.kinds(f"scale/{name}") for name in ("slower", "faster", "same", "wrong", "resized")}
    assert kinds == {
        "slower": {"slower"},
        "faster": set(),
        "same": set(),
        "wrong": {"wrong-output"},
        "resized": {"unvalidated"},
    }
    assert "`x` was (640,), and is (320,)" in report.messages("scale/resized")
    assert report.code == 1


@pytest.mark.slow
def test_a_changed_pinned_test_is_not_taken_for_timed(tmp_path):
    project = repository_in(tmp_path)
    project.write("test_a.py", "import torch, gpu_ops\ndef test_it(): gpu_ops.axpy(*torch.ones(2, 64).cuda())")
    project.write("pyproject.toml", '[tool.irguard.tests]\npaths = ["test_a.py"]\narchs = ["gfx942"]')
    assert project.irguard("bless", "--write", "--device", "emulator").code == 0
    project.edit("gpu_ops.py", "* 2.0", "* 2.5")
    report = on_card(project, "bench", "--json")
    assert report.code == 1 and "only a suite can be timed" in report.messages("test_a")


@pytest.mark.slow
def test_bench_of_unchanged_code_on_another_card_is_labelled(changed):
    report = on_card(changed, "bench", "--all", "--config", "same", arch="sm_90")
    assert report.code == 0, report
    assert "unchanged (retargeted)" in report.out and "say nothing of AMD's cards" in report.out


@pytest.mark.slow
def test_the_drift_report_takes_the_timings(changed):
    report = on_card(changed, "diff", "--bench", "--no-run", "--config", "slower", "--config", "wrong")
    assert "+100.0% [+100.0%, +100.0%]" in report.out, report
    assert "scale/wrong/gfx942/installed was not timed: wrong-output" in report.out


@pytest.mark.slow
def test_with_no_old_source_bench_fails_and_says_why(changed, project):
    shutil.copytree(changed.root, project.root, ignore=shutil.ignore_patterns(".git"), dirs_exist_ok=True)
    report = on_card(project, "bench", "--config", "slower")
    assert (report.code, "the old wrapper comes from git, and git: " in report.out) == (1, True), report


@pytest.fixture
def tunable(project):
    write_suites(project, TUNED)
    project.write("tiles.csv", TABLE)
    return project


def test_tune_writes_the_fastest_right_tile_of_each_band(tunable):
    report = on_card(tunable, "tune", "--write")
    assert report.code == 0, report
    assert "4 candidates, 1 illegal, 1 rejected" in report.out
    assert "rejected block=256, case n-64: wrong-output" in report.out
    assert (tunable.root / "tiles.csv").read_text().splitlines() == [
        "arch,max_n,block,note,card,microseconds",
        "gfx942,64,64,by hand,Test card,1.0",
        "gfx942,512,128,by hand,Test card,4.0",
    ]


@pytest.mark.slow
def test_retargeted_times_go_only_into_another_file(tunable):
    for refused in (["--write"], ["--output", "tiles.csv"]):
        assert on_card(tunable, "tune", *refused, arch="sm_90").code == 2
    assert on_card(tunable, "tune", "--output", "scratch.csv", arch="sm_90").code == 0
    assert "gfx942,512,128,by hand,Test card (retargeted),4.0" in (tunable.root / "scratch.csv").read_text()
    assert (tunable.root / "tiles.csv").read_text() == TABLE


@pytest.mark.slow
def test_an_interrupted_sweep_leaves_the_table_and_resumes(tunable):
    script = (
        "import runpy\nfrom irguard.commands.tune.sweeping import Sweeper\n"
        "def interrupt(*_): raise KeyboardInterrupt\nSweeper._decide = interrupt\n"
        "runpy.run_module('tests.timing.on_clocked_card', run_name='__main__')"
    )
    assert tunable.python("-c", script, "gfx942", "tune", "--write", env={"PYTHONPATH": str(REPOSITORY)}).code == 130
    assert (tunable.root / "tiles.csv").read_text() == TABLE
    assert "resumed with the times of 2 candidates" in on_card(tunable, "tune").out
    assert "resumed" not in on_card(tunable, "tune").out

"""Triton suites through the command line, on the real compiler."""

import re

import pytest

from tests.triton_gate.support import project_with_suites

ON_GFX942 = ("--arch", "gfx942", "--json")
ROWS = """
import torch, triton, triton.language as tl
import irguard

@triton.jit
def double(x, out, width):
    start, columns = tl.program_id(0).to(tl.int64) * width, tl.arange(0, 128)
    tl.store(out + start + columns, 2 * tl.load(x + start + columns, columns < width), columns < width)

@irguard.suite(archs=["gfx942"])
def rows():
    def launch(x, out):
        double[(8,)](x, out, 100)

    arguments = {"x": irguard.Input((8, 100), torch.float32), "out": irguard.Output((8, 100), torch.float32)}
    return irguard.Case("c", arguments, launch, lambda x, out: 2 * x)
"""


@pytest.fixture(scope="module", params=["triton39", pytest.param("triton36", marks=pytest.mark.slow)])
def ran(request, tmp_path_factory):
    return project_with_suites(tmp_path_factory.mktemp("ran"), request.param).irguard("run", "--json")


def test_every_sound_kernel_is_validated(ran):
    failed = {name.rpartition("/")[0] for name, entry in ran.entries.items() if not entry["validated"]}
    assert failed == {f"wrong_in_one_config/default/{arch}" for arch in ("gfx942", "sm_90")}, ran.out
    assert len(ran.entries) == 10


def test_a_fault_in_the_last_autotune_config_is_found_and_named(ran):
    (finding,) = ran.entry("wrong_in_one_config/default/gfx942")["findings"]
    assert finding["kind"] == "wrong-output"
    assert "with autotune config 4 of 4 of `_scale` (block=256, num_warps=1" in finding["message"]


def test_a_config_that_the_autotuner_would_pass_over_is_noted(ran):
    (note,) = ran.entry("tuned/default/gfx942")["notes"]
    assert note.startswith("autotune config 3 of 4") and note.endswith("is never chosen: no power of two")


@pytest.mark.slow
def test_faults_are_found_at_the_kernels_own_lines(tmp_path):
    project = project_with_suites(tmp_path)
    project.edit("suites.py", "tl.load(x + at, at < size)", "tl.load(x + at)")
    project.edit("suites.py", "source.load([4, 16])", "source.load([4, 16]) + tl.sum(tl.arange(0, 3))")
    project.edit("suites.py", "0.25, num_warps=1", "0.25, num_warps=32")
    ran = project.irguard("run", "--suite", "tuned", "--suite", "descriptor", "--suite", "arguments", *ON_GFX942)
    for suite, kind, text, words in (
        ("tuned", "out-of-bounds", "tl.load(x + at)", "with autotune config 2 of 4"),
        ("descriptor", "error", "tl.arange(0, 3)", "power of 2"),
        ("arguments", "resource-limit", "num_warps=32", "threads"),
    ):
        first = ran.entry(suite)["findings"][0]
        assert (first["kind"], first["file"], first["line"]) == (kind, "suites.py", project.line_of("suites.py", text))
        assert words in first["message"]


@pytest.mark.slow
def test_a_narrower_offset_is_drift_though_small_tensors_get_the_same_code(tmp_path):
    project, narrow, wide = project_with_suites(tmp_path), "tl.program_id(0) *", "tl.program_id(0).to(tl.int64) *"
    project.write("suites.py", ROWS)
    assert project.irguard("bless", "--write").code == 0
    for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Bless"]):
        project.git(*command)
    project.edit("suites.py", wide, narrow)
    checked, diff = project.irguard("check"), project.irguard("diff", "--expect", "identical")
    assert (checked.code, diff.code) == (1, 1)
    assert "the code for tensors of 2 GiB or more changed" in checked.out
    assert f"suites.py:{project.line_of('suites.py', narrow)}: the reach of `out`, `x` narrowed" in diff.out
    ((path, golden),) = project.goldens().items()
    project.write(path, re.sub(" +(large_tensors|machine_code): .*\n", "", golden.decode().replace("t: 3", "t: 2")))
    assert "the code for large tensors (the reach of `out`, `x` narrowed) changed" in project.irguard("check").out
    project.write(path, golden.decode())
    assert "1 changed" in project.irguard("bless", "--write").out
    assert project.irguard("check").code == 0
    project.edit("suites.py", narrow, wide)
    assert project.irguard("check").code == 1

"""Triton suites through the command line, on the real compiler."""

import pytest

from tests.triton_gate.support import project_with_suites

ON_GFX942 = ("--arch", "gfx942", "--json")


@pytest.fixture(scope="module", params=["triton39", pytest.param("triton36", marks=pytest.mark.slow)])
def ran(request, tmp_path_factory):
    return project_with_suites(tmp_path_factory.mktemp("ran"), request.param).irguard("run", "--json")


@pytest.mark.parametrize("suite", ["tuned", "arguments", "descriptor", "in_gluon"])
def test_a_sound_kernel_is_validated(ran, suite):
    assert ran.entry(f"{suite}/default/gfx942")["validated"], ran.out


def test_a_fault_in_the_last_autotune_config_is_found_and_named(ran):
    (finding,) = ran.entry("wrong_in_one_config/default/gfx942")["findings"]
    assert finding["kind"] == "wrong-output"
    assert "with autotune config 4 of 4 of `_scale` (block=256, num_warps=1" in finding["message"]


def test_a_config_that_the_autotuner_would_pass_over_is_noted(ran):
    (note,) = ran.entry("tuned/default/gfx942")["notes"]
    assert note.startswith("autotune config 3 of 4") and note.endswith("is never chosen: no power of two")


def test_the_emulator_does_not_run_nvidias_code(ran):
    assert {status for name, status in ran.statuses.items() if "/sm_90/" in name} == {"not-run"}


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

"""The benchmarks use irguard's internal names, so a rename can break them. No speed is judged here."""

import subprocess

import pytest

from benchmarks import measure
from benchmarks.emulator import RELEASE

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("way", [measure.on_one_core, measure.against_the_budget])
def test_the_emulator_can_be_timed(way):
    assert way("skinny_gemm", 256).seconds > 0


def test_the_first_release_can_be_timed():
    if subprocess.run(["git", "cat-file", "-e", RELEASE], cwd=measure.ROOT, capture_output=True).returncode:
        pytest.skip("this checkout lacks the first release's commit")
    with measure.checked_out(RELEASE) as package:
        assert measure.on_one_core("skinny_gemm", 256, package=package).seconds > 0

"""The benchmarks use irguard's internal names, so a rename can break them. No speed is judged here."""

import pytest

from benchmarks import measure

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("way", [measure.on_one_core, measure.against_the_budget])
def test_the_emulator_can_be_timed(way):
    assert way("skinny_gemm", 256).seconds > 0


def test_numpy_can_be_timed():
    assert measure.in_numpy("copy", 10**6).seconds > 0

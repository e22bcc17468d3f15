"""Each faulty twin gets its finding through the real command line and compiler, and no fixed twin gets any."""

import pytest

from tests.silicon.support import project_with

FAULTS = {
    "forgotten_clamp": ("wrong-output", "3 of 4"),
    "tall_grid": ("illegal-launch", "65,535 workgroups along y"),
    "block_past_its_bound": ("illegal-launch", "at most 256 threads"),
    "assumes_64_lanes": ("error", "gfx1201, with waves of 32, cannot run"),
    "register_index": ("out-of-bounds", "lane 2: reads 4 bytes at offset 8; the array has 8 bytes"),
    "grid_barrier": ("deadlock", "104 more workgroups cannot start"),
    "descriptor_flags": ("wrong-output", "is 0, expected"),
}


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    project = project_with(tmp_path_factory.mktemp("twins"), "tests.instructions.twins")
    return project.irguard("run", "--device", "emulator", "--json")


@pytest.mark.parametrize("name", FAULTS)
def test_only_the_faulty_twin_fails(report, name):
    kind, words = FAULTS[name]
    assert report.kinds(f"{name}/faulty") == {kind}, report.entry(f"{name}/faulty")
    assert words in report.messages(f"{name}/faulty")
    assert all(finding["line"] for finding in report.entry(f"{name}/faulty")["findings"])
    assert (report.entry(f"{name}/fixed")["status"], report.entry(f"{name}/fixed")["findings"]) == ("ok", [])

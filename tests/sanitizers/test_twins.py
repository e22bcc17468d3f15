"""Each faulty twin gets its finding, at its line, through the real command line. No fixed twin gets any."""

import shutil
from pathlib import Path

import pytest

from tests.support import Project

FAULTS = {
    "row_offset": ("offset-overflow", "store to `out` (349536 x 6144, bf16)", "wrapped in i32"),
    "row_offset_back_in_bounds": ("offset-overflow", "store to `out` (768000 x 6144, bf16)", " * 6144 wrapped in i32"),
    "one_descriptor": ("offset-overflow", "load from `x`", "its value reaches a stored result"),
    "descriptor_size": ("offset-overflow", "load from `x`", "the descriptor's size, 4294968320, wrapped"),
    "high_slot": ("offset-overflow", "`out`", "wrapped in i32"),
    "packed_atomic": ("misaligned", "atomic on `out`", "2 past a multiple of 4"),
    "claimed_alignment": ("misaligned", "load from `x`", "8 past a multiple of 16"),
    "max_size_descriptor": (
        "out-of-bounds",
        "load from `y`",
        "lane 1: reads 4 bytes at offset 132; the tensor has 132 bytes",
    ),
    "two_lds_arrays": (
        "out-of-bounds",
        "store to LDS array",
        "lane 32: writes 4 bytes at offset 128; the array has 128 bytes",
    ),
    "unmatched_slot": ("uninitialized", "reaches an address", "load from LDS array"),
    "k_padding": ("uninitialized", "reaches a stored result", "load from `y`"),
    "reused_tile": ("race", "store to LDS array", "after the read at"),
    "shared_page": ("race", "store to `out`", "workgroup (2, 0, 0)"),
    "short_wait": ("missing-wait", "load from LDS array", "has not been waited for"),
    "lds_tail": (
        "out-of-bounds",
        "load from LDS array `row`",
        "lane 56: reads 4 bytes at offset 256; the array has 256 bytes",
    ),
    "outgrown_sentinel": ("out-of-bounds", "store to `out`", "lane 50: a select gave this lane a constant offset"),
    "masked_score": ("undefined-value", "meets -inf", "lane 40: the fast-math flag `fast`"),
    "bare_barrier": ("race", "load from LDS array `tile`", "no fence or wait for the write"),
    "idle_slot": ("race", "store to LDS array `slots`", "byte 0: nothing orders it after the read"),
    "idle_read": ("race", "store to `out`", "byte 0: nothing orders it after the read"),
    "narrow_poll": ("race", "load from `y`", "this access has a narrower one"),
    "narrow_store": ("race", "load from `y`", "that write has a narrower one"),
    "unfinished_write_back": ("race", "load from `out`", "nothing orders it after the write"),
    "unawaited_counter": ("race", "load from `out`", "nothing orders it after the write"),
    "counter_reset": ("race", "store to `y`", "nothing orders it after the"),
    "unreturned_atomic": ("race", "store to `y`", "nothing orders it after the atomic"),
    "laundered_copy": ("missing-wait", "load from LDS array `second`", "has not been waited for"),
    "divergent_barrier": ("barrier-divergence", "only part of a wave", "wave 1: 32 of its lanes"),
    "lonely_spin": ("deadlock", "nothing will end the wait", "workgroup (1, 0, 0)"),
}
MARKERS = {"row_offset_back_in_bounds": "row_offset", "narrow_poll": "narrow_flag", "narrow_store": "narrow_flag"}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("twins"), suites=["twins"])
    shutil.copytree(Path(__file__).parent / "twins", project.root / "twins")
    return project


@pytest.fixture(scope="module")
def report(project):
    return project.irguard("run", "--device", "emulator", "--json")


@pytest.mark.parametrize("name", FAULTS)
def test_the_faulty_twin_gets_its_finding(report, name):
    kind, subject, detail = FAULTS[name]
    entry = report.entry(f"{name}/faulty")
    assert entry["status"] == "failed"
    findings = [finding for finding in entry["findings"] if finding["kind"] == kind]
    assert findings, entry
    first, _, rest = findings[0]["message"].partition("\n")
    assert subject in first
    assert detail in rest
    lines = [frame["source"] for frame in findings[0]["stack"] if not frame["file"].endswith("common.py")]
    line = lines[0]
    assert line.endswith(f"# {MARKERS.get(name, name)}")


@pytest.mark.parametrize("name", [*FAULTS, "frozen_token"])
def test_the_fixed_twin_gets_none(report, name):
    entry = report.entry(f"{name}/fixed")
    assert (entry["status"], entry["findings"]) == ("ok", [])


@pytest.mark.parametrize("name", ["short_wait", "laundered_copy"])
def test_the_results_can_be_checked_in_spite_of_a_missing_wait(report, name):
    assert report.kinds(f"{name}/faulty") == {"missing-wait"}


def test_a_token_from_the_host_fails_only_on_replay(report):
    assert report.kinds("frozen_token/faulty") == {"replay"}

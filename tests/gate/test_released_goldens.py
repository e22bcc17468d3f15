"""Goldens that a release wrote open whole in every later one, with the same hashes and the same evidence."""

import re
import shutil
from pathlib import Path

import pytest

from tests.pinned.conftest import pinning
from tests.support import FLAVORS

RELEASED = Path(__file__).with_name("released")
HASH = re.compile(r"\b[0-9a-f]{16}(?:[0-9a-f]{48})?\b")


@pytest.mark.parametrize("format", ["format1", "format2"])
def test_they_still_pass(project, format):
    shutil.copytree(RELEASED / format, project.root, dirs_exist_ok=True)
    project.configure(suites=["irguard_suites"], flavors={"llvm24": FLAVORS["llvm24"]})
    entries = project.irguard("check", "--json").entries.values()
    assert [(entry["status"], entry["validated"]) for entry in entries] == [("ok", True)] * 4


def tuned(root, goldens, tests=""):
    """A suite and a pinned test, which launch an autotuned kernel of each compiler."""
    shutil.copytree(RELEASED / "tuned", root, dirs_exist_ok=True)
    shutil.copytree(root / goldens, root / "goldens")
    project = pinning(root, "both", 'suites = ["suites"]', tests)
    project.edit("pyproject.toml", '["tests"]', '["pinned"]')
    return project


def test_format_3_still_passes(tmp_path):
    report = tuned(tmp_path, "format3").irguard("check")
    assert (report.code, "2 ok" in report.out, "format" in report.out) == (0, True, False), report


@pytest.mark.slow
@pytest.mark.parametrize(("goldens", "tests"), [("format2", ""), ("format2-all", 'autotune = "all"')])
def test_format_2_passes_with_a_note_and_keeps_its_hashes_and_evidence_through_a_bless(tmp_path, goldens, tests):
    project = tuned(tmp_path, goldens, tests)
    selection = ("--suite", "pinned*") if tests else ()
    for path in project.goldens():
        project.edit(path, "evidence: [", "evidence: [rocm, ")  # only a golden can give this, as no test has the GPU
    report, before = project.irguard("check", *selection), project.goldens()
    assert report.code == 0 and re.search("of format 2, and do not yet pin .*the order of launches", report.out), report
    blessed = project.irguard("bless", "--write", "--json", "--device", "emulator", *selection).entries.values()
    assert {(entry["change"], "rocm" in entry["evidence"], len(entry["evidence"])) for entry in blessed} == {
        ("upgraded", True, 2)
    }
    for path, text in project.goldens().items():
        assert {*HASH.findall(before[path].decode())} < {*HASH.findall(text.decode())}
        if not tests:
            frozen = (tmp_path / path.replace("goldens", "format3")).read_text()
            assert re.sub(r"rocm, |, rocm", "", text.decode()) == frozen


@pytest.mark.slow
def test_format_2_is_compared_on_what_it_recorded_and_format_3_on_the_rest(tmp_path):
    project = tuned(tmp_path, "format2")
    project.edit("ops.py", "[Config(block=64), ", "[Config(block=32), ")
    assert project.irguard("check").code == 0
    diff = project.irguard("diff", "--expect", "identical")
    assert diff.code == 0 and "do not yet pin" in diff.err
    project.edit("pyproject.toml", "suites =", 'goldens = "format3"\nsuites =')
    report = project.irguard("check", "--json")
    assert all("an autotune config other than the first" in report.messages(name) for name in report.entries)
    project.edit("pyproject.toml", '"format3"', '"format2"')
    project.edit("ops.py", "* 2.0", "* 2.0 + 0.0")
    assert set(project.irguard("check", "--json").statuses.values()) == {"drift"}


OVERRIDE = """
import torch
import triton
import triton.language as tl


@triton.jit
def scale_kernel(x, out, factor, n):
    at = tl.arange(0, 128)
    tl.store(out + at, tl.load(x + at, mask=at < n) * factor, mask=at < n)


def scale(x, factor):
    out = torch.empty_like(x)
    if isinstance(factor, torch.Tensor):  # as in `assert_close`
        return torch.mul(x, factor, out=out)
    scale_kernel[(1,)](x, out, float(factor), x.numel())
    return out


LIBRARY = torch.library.Library("aten", "IMPL")
LIBRARY.impl("mul.Tensor", scale, "CUDA")
"""


@pytest.mark.slow
def test_an_override_of_an_aten_operator_moves_no_hash_of_format_2_until_it_is_blessed(tmp_path):
    project = tuned(tmp_path, "format2")
    project.write("override.py", OVERRIDE)
    project.edit("ops.py", "import torch\n", "import override\nimport torch\n")
    report = project.irguard("check")
    assert report.code == 0 and "what overrides of ATen operators do" in report.out, report
    blessed = project.irguard("bless", "--write", "--device", "emulator")
    assert blessed.code == 0 and all(b"scale_kernel" in text for text in project.goldens().values()), blessed
    project.edit("override.py", "* factor", "+ factor")
    assert set(project.irguard("check", "--json").statuses.values()) == {"drift"}


@pytest.mark.slow
def test_code_that_looks_for_hip_finds_none_until_a_golden_of_format_2_is_blessed(tmp_path):
    project = tuned(tmp_path, "format2")
    looks = "import os\n    assert not os.path.exists(os.environ['ROCM_PATH'] + '/lib'), 'found HIP'"
    project.edit("pinned/test_ops.py", "def test_both():\n", f"def test_both():\n    {looks}\n")
    assert (report := project.irguard("check", "--suite", "pinned*")).code == 0, report
    assert "found HIP" in str(project.irguard("bless", "--suite", "pinned*"))

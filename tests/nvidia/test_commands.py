"""sm_80 and sm_90 through each way in, with a pinned test and a suite of one Triton kernel."""

import pytest

from tests.support import Project
from tests.triton_gate.support import as_if_installed

pytestmark = pytest.mark.slow
KERNEL = """
    import torch, triton, triton.language as tl

    @triton.jit
    def kernel(x, out, width):
        start, columns = tl.program_id(0).to(tl.int64) * width, tl.arange(0, 128)
        row = tl.load(x + start + columns, columns < width)
        if width > 128:
            tl.store(out, -1.0)
        tl.store(out + start + columns, 2 * row, columns < width)

    def double(x):
        assert x.shape[1] <= 128 and x.is_contiguous()
        out = torch.empty_like(x)
        kernel[(len(x),)](x, out, x.shape[1])
        return out
"""
TEST = """
    import torch
    from rows import double

    def test_double():
        x = torch.randn(8, 100, device="cuda")
        torch.testing.assert_close(double(x), 2 * x, rtol=1e-3, atol=0)
"""
SUITE = """
    import torch, irguard
    from rows import double

    @irguard.suite(archs=["sm_80"], sizes={"count": irguard.Size(1, 30_000_000)})
    def rows(count=8):
        return irguard.Case("c", {"x": irguard.Input((count, 100), torch.float32)}, double, lambda x: 2 * x)
"""
WIDE, NARROW = "tl.program_id(0).to(tl.int64) *", "tl.program_id(0) *"


@pytest.fixture
def rows(tmp_path, monkeypatch):
    for name, value in as_if_installed().items():
        monkeypatch.setenv(name, value)
    project = Project(tmp_path)
    for name, text in (("rows.py", KERNEL), ("test_rows.py", TEST), ("suites.py", SUITE)):
        project.write(name, text)
    return project


def test_a_pinned_test_is_blessed_with_no_gpu_and_diff_compares_its_results_and_reach(rows):
    rows.configure([], **{"tests.paths": ["test_rows.py"], "tests.archs": ["sm_80"]})
    assert rows.irguard("bless", "--write", "--json").entry("test_rows")["evidence"] == ["own-assertions"]
    for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Bless"]):
        rows.git(*command)
    rows.edit("rows.py", "2 * row", "2.001 * row")
    rows.edit("rows.py", WIDE, NARROW)
    diff = rows.irguard("diff").out
    assert "results differ in test_rows/test_double/sm_80" in diff and "800 of 800 elements differ" in diff, diff
    assert f"rows.py:{rows.line_of('rows.py', NARROW)}: the reach of" in diff, diff


def test_the_search_from_a_suite_finds_the_first_size_that_wraps(rows):
    rows.edit("rows.py", WIDE, NARROW)
    explored = rows.irguard("explore", "--json")
    assert "offset-overflow" in explored.kinds("rows") and "count = 21,474,838" in explored.messages("rows")


def test_the_search_from_a_test_finds_a_width_that_the_kernel_does_not_cover(rows):
    rows.edit("rows.py", "x.shape[1] <= 128 and ", "")
    ran = rows.python("-m", "pytest", "--irguard-emulate", "sm_90", "--irguard-explore", "test_rows.py")
    assert ran.code == 1 and "x.shape[1] = 129" in ran.out, ran.out


def test_coverage_has_the_line_that_never_ran(rows):
    ran = rows.python("-m", "pytest", "--irguard-emulate", "sm_90", "--irguard-coverage", "lines.info", "test_rows.py")
    lines = (rows.root / "lines.info").read_text().splitlines()
    assert ran.code == 0 and [line for line in lines if line.startswith("DA:") and line.endswith(",0")] == [
        f"DA:{rows.line_of('rows.py', '-1.0')},0"
    ]

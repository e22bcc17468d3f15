"""The drift report on a commit as libraries make them, which edits kernels and their tests together."""

import textwrap

import pytest

from tests.pinned.conftest import commit, pinning

pytestmark = pytest.mark.slow

OPS = """
    import torch, triton, triton.language as tl

    @triton.jit
    def scale_kernel(x, bias, out, factor, n, BLOCK: tl.constexpr):
        row = tl.program_id(0)
        columns = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
        values = tl.load(x + row * n + columns, mask=columns < n) * factor
        tl.store(out + row * n + columns, values + tl.load(bias + columns, mask=columns < n), mask=columns < n)

    class Scale(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x, bias, factor):
            ctx.factor = factor
            return scale(x, bias, factor)

        @staticmethod
        def backward(ctx, gradient):
            return scale(gradient.contiguous(), torch.zeros_like(gradient[0]), ctx.factor), None, None

    def scale(x, bias, factor):
        out = torch.empty_like(x)
        scale_kernel[(len(x), 1)](x, bias, out, factor, x.shape[1], 64)
        return out

    @triton.jit
    def scan_kernel(x, out, n, BLOCK: tl.constexpr):
        at = tl.arange(0, BLOCK)
        values = tl.load(x + at, mask=at < n, other=0)
        sums = tl.cumsum(values, 0, reverse=True) + tl.cumsum(values * 0, 0)
        tl.store(out + at, sums, mask=at < n)

    def scan(x):
        out = torch.empty_like(x)
        scan_kernel[(1,)](x, out, len(x), 256)
        return out

    @triton.jit
    def copy_kernel(x, out, last, n, BLOCK: tl.constexpr):
        at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(out + at, tl.load(x + at, mask=at < n), mask=at < n)
        tl.debug_barrier()
        tl.store(last, tl.program_id(0))

    def copy(x):
        out, last = torch.empty_like(x), torch.zeros(2, dtype=torch.int32, device=x.device)
        copy_kernel[(2,)](x, out, last, len(x), 256)
        return out

    @triton.jit
    def negate_kernel(x, out, n, BLOCK: tl.constexpr):
        at = tl.program_id(0).to(tl.int64) * n + tl.arange(0, BLOCK)
        tl.store(out + at, -tl.load(x + at))

    def negate(x):
        out = torch.empty_like(x)
        negate_kernel[(len(x),)](x, out, x.shape[1], x.shape[1], num_warps=4)
        return out

    @triton.jit
    def rows_kernel(x, out, WIDTH: tl.constexpr):
        part, line = tl.program_id(0), tl.program_id(1)
        columns = part * 64 + tl.arange(0, 64)
        inside = columns < WIDTH
        tl.store(out + line * WIDTH + columns, tl.load(x + line * WIDTH + columns, mask=inside), mask=inside)

    def rows(x):
        out = torch.empty_like(x)
        rows_kernel[(triton.cdiv(x.shape[1], 64), len(x))](x, out, x.shape[1])
        return out
"""
TESTS = """
    import pytest, torch
    from ops import Scale, copy, negate, rows, scale, scan

    def inputs():
        return torch.randn(3, 50, device="cuda"), torch.randn(50, device="cuda")

    def test_same():
        x, bias = inputs()
        assert torch.allclose(scale(x, bias, 2.0), 2 * x + bias)

    @pytest.mark.parametrize("tolerance", [0.1])
    def test_renamed(tolerance):
        x, bias = inputs()
        assert torch.allclose(scale(x, bias, 4.0), 4 * x + bias, atol=tolerance)

    def test_more():
        x, bias = inputs()
        for factor in [0.5]:
            assert torch.allclose(scale(x, bias, factor), factor * x + bias)

    def test_backward():
        (x, bias), factor = inputs(), 8.0
        Scale.apply(x.requires_grad_(), bias, factor).sum().backward()
        assert (x.grad == factor).all()

    def test_scan():
        assert scan(torch.ones(200, device="cuda"))[0] == 200

    def test_copy():
        assert copy(torch.ones(512, device="cuda")).sum() == 512

    def test_negate():
        assert negate(torch.ones(2, 256, device="cuda")).sum() == -512

    @pytest.mark.parametrize("width", [128, 100])
    def test_rows(width):
        assert rows(torch.ones(2, width, device="cuda")).sum() == 2 * width
"""
WAIVER = '[[tool.irguard.waivers]]\nkind = "race"\nat = "ops.py::copy_kernel"\nreason = "known"\n'
EDITS = [
    ("ops.py", "row = tl.program_id(0)", "row = tl.program_id(0).to(tl.int64)"),
    ("ops.py", "def scale(x, bias, factor):", "def scale(x, bias, factor, unused=False):"),
    ("ops.py", " + tl.cumsum(values * 0, 0)", ""),
    ("ops.py", "mask=at < n), mask=at < n)\n    tl.debug_barrier()", "mask=at < n))"),
    ("ops.py", "tl.store(last, ", "tl.store(last + tl.program_id(0), "),
    ("ops.py", "at = tl.program_id(0).to(tl.int64) * n", "at = tl.program_id(0) * n"),
    ("ops.py", "num_warps=4", "num_warps=1"),
    # With a flat grid, the compiler can tell that a width of 128 needs no mask. That of 100 has lost its own.
    ("ops.py", "tl.program_id(0), tl.program_id(1)", "tl.program_id(0) % 2, tl.program_id(0) // 2"),
    ("ops.py", "64), len(x))]", "64) * len(x),)]"),
    ("ops.py", "columns < WIDTH", "columns < 128"),
    ("pyproject.toml", WAIVER, ""),
    ("tests/test_ops.py", "[0.1]", "[0.01]"),
    ("tests/test_ops.py", "[0.5]", "[16.0, 0.5]"),
    ("tests/test_ops.py", "inputs(), 8.0", "inputs(), 32.0"),
]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = pinning(tmp_path_factory.mktemp("commit"), tests=WAIVER)
    project.write("ops.py", textwrap.dedent(OPS))
    project.write("tests/test_ops.py", textwrap.dedent(TESTS))
    blessed = project.irguard("bless", "--write", "--device", "emulator")
    assert blessed.code == 0, blessed
    commit(project)
    for edit in EDITS:
        project.edit(*edit)
    return project


@pytest.fixture(scope="module")
def entries(project):
    report = project.irguard("diff", "--json", "-o", "report.txt")
    return {name.split("/")[1]: entry for name, entry in report.entries.items()}


def test_results_are_compared_although_the_test_file_has_changed(entries):
    assert entries["test_scan"]["same_results"]


def test_code_that_only_large_tensors_get_is_run_on_the_small_ones_which_is_no_proof(entries):
    results = entries["test_same"]["results"]
    assert results["sameness"] == "results bit-identical where compared" and "only on small ones" in results["detail"]
    assert not entries["test_same"]["same_results"]


def test_the_same_bits_from_small_tensors_are_no_proof_if_large_ones_now_wrap(entries):
    entry = entries["test_negate"]
    assert entry["results"]["sameness"] == "results bit-identical" and not entry["same_results"]


def test_a_test_with_another_tolerance_in_its_id_is_compared_with_its_old_self(entries):
    entry = entries["test_renamed[0.01]"]
    assert entry["results"] == entries["test_same"]["results"] and "its name was test_renamed[0.1]" in entry["notes"][0]
    assert "test_renamed[0.1]" not in entries


def test_an_added_call_leaves_the_others_compared_and_is_no_proof(entries):
    entry = entries["test_more"]
    assert entry["results"]["sameness"] == "results bit-identical where compared" and not entry["same_results"]
    assert entry["results"]["detail"] == "the test makes call 1 only now"


def test_a_backward_is_not_compared_if_its_forward_had_another_scalar(entries):
    results = entries["test_backward"]["results"]
    assert results["sameness"] == "results not compared"
    assert results["detail"].endswith("in call 1: `factor` was 8.0, and is 32.0")


def test_a_wider_reach_and_a_finding_that_is_gone_are_named(project, entries):
    (wider,), (gone,) = (entries[name]["improvements"] for name in ("test_same", "test_copy"))
    assert wider["words"] == "the reach of `scale_kernel.x`, `scale_kernel.out` widened from 8 GiB to no limit"
    assert gone["words"] == "a finding is gone: race at ops.py::copy_kernel, which was waived"
    assert "Improvements (2)" in (project.root / "report.txt").read_text()
    assert wider["words"] in project.irguard("diff", "--no-run", "--format", "markdown", "--config", "test_same").out


def test_the_only_risks_are_what_was_really_removed(project, entries):
    risks = {(name, risk["kind"]): risk["source"] for name, entry in entries.items() for risk in entry["risks"]}
    assert risks.keys() == {
        ("test_copy", "barrier"),
        ("test_copy", "bounds check"),
        ("test_negate", "reach"),
        ("test_rows[100]", "bounds check"),
    }
    assert risks["test_copy", "bounds check"] == f"ops.py:{project.line_of('ops.py', 'tl.store(out + at, tl.load')}"


def test_check_runs_nothing_and_so_names_no_risk_that_only_a_run_can_settle(project):
    assert "risk:" not in project.irguard("check", "--config", "test_rows[128]").out
    assert "risk:" in project.irguard("check", "--config", "test_copy").out


def test_show_leaves_the_bias_out_of_the_reach(project):
    shown = project.irguard("show", "--config", "test_same").out
    assert "`scale_kernel.x`" in shown and "scale_kernel.bias" not in shown, shown

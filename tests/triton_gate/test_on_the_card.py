"""Views and assumptions in Triton kernels: in detail in `on_the_card.py`, and once by each way in."""

import pytest

from tests.triton_gate.support import as_if_installed, project_with_suites, pytest_with_triton

DOUBLING = """
    import irguard, torch, triton, triton.language as tl

    @triton.jit
    def double(x, out, n, stored):
        tl.assume(n % 3 == 0)
        at = tl.arange(0, 128)
        tl.store(out + at, 2 * tl.load(x + at, at < n, 0), at < stored)

    @irguard.suite(archs=["gfx942"])
    def doubling():
        arguments = {"x": irguard.Input(99, torch.float32), "out": irguard.Output(99, torch.float32)}
        return irguard.Case("c", arguments, lambda x, out: double[(1,)](x, out, 99, 99), lambda x, out: 2 * x)

    def doubled(n, stored):
        out, x = torch.ones(200, device="cuda").chunk(2)
        double[(1,)](x.clone(), out, n, stored)
"""
TESTS = """
    import torch
    from suites import doubled

    def test_sound():
        doubled(99, 100)

    def test_false_assumption():
        doubled(100, 100)

    def test_past_a_view():
        doubled(99, 101)

    def test_host_operand():
        torch.ones(2, device="cuda") + torch.ones(2)
"""


@pytest.mark.parametrize("flavor", ["triton39", pytest.param("triton36", marks=pytest.mark.slow)])
def test_views_and_assumptions(project, flavor):
    done = pytest_with_triton(project, "on_the_card.py", flavor)
    assert done.code == 0, done.out


def test_a_false_assumption_fails_a_suite_and_moves_no_hash(tmp_path):
    project = project_with_suites(tmp_path)
    project.write("suites.py", DOUBLING)
    assert project.irguard("bless", "--write").code == 0
    project.edit("suites.py", "n % 3 == 0", "n % 3 == 1")
    assert project.irguard("check").code == 0
    (finding,) = project.irguard("run", "--json").entry("doubling")["findings"]
    assert (finding["kind"], finding["line"]) == ("undefined-value", project.line_of("suites.py", "tl.assume"))


def test_what_a_card_would_not_forgive_fails_an_existing_test(project):
    project.write("suites.py", DOUBLING)
    project.write("test_doubling.py", TESTS)
    done = project.python("-m", "pytest", "--irguard-emulate", "gfx942", "test_doubling.py", env=as_if_installed())
    assert "3 failed, 1 passed" in done.out, done.out
    for text in ("`tl.assume` is false", "store to `out` (a view of float32)", "found at least two devices"):
        assert text in done.out

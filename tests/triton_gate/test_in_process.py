"""Runs `in_emulate.py` in a Python that has Triton."""

import pytest

from tests.triton_gate.support import SUITES, as_if_installed, pytest_with_triton


@pytest.mark.parametrize("flavor", ["triton39", pytest.param("triton36", marks=pytest.mark.slow)])
def test_triton_under_emulate(project, flavor):
    done = pytest_with_triton(project, "in_emulate.py", flavor)
    assert done.code == 0, done.out
    assert "nanobind" not in done.err


@pytest.mark.slow
def test_an_existing_test_takes_the_first_autotune_config_or_all(project):
    project.write("kernels_in_triton.py", SUITES)
    project.write(
        "test_scale.py",
        """
        import torch
        from kernels_in_triton import scale_case

        def test_scale():
            x, out = torch.randn(2, 320, device="cuda")
            scale_case(320, wrong_at=256).launch(x, out)
            assert torch.equal(out, 2 * x)
        """,
    )
    first, every = (
        project.python("-m", "pytest", "--irguard-emulate", "gfx942", *option, "test_scale.py", env=as_if_installed())
        for option in ((), ("--irguard-autotune", "all"))
    )
    assert (first.code, every.code) == (0, 1), first.out + every.out
    assert "autotune config 4 of 4 of `_scale`" in every.out

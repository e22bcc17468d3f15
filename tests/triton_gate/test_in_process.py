"""Runs `in_emulate.py` in a Python that has Triton."""

import pytest

from tests.support import REPOSITORY
from tests.triton_gate.support import as_if_installed


@pytest.mark.parametrize("flavor", ["triton39", pytest.param("triton36", marks=pytest.mark.slow)])
def test_triton_under_emulate(project, flavor):
    tests = REPOSITORY / "tests/triton_gate/in_emulate.py"
    done = project.python("-m", "pytest", "-q", "-p", "no:cacheprovider", tests, env=as_if_installed(flavor))
    assert done.code == 0, done.out
    assert "nanobind" not in done.err

"""A pinned test is evidence only if it judged what its kernels wrote, and only of the device that ran it."""

import pytest

from irguard.subjects.tests.assertions import lines_in
from tests.existing.conftest import repository_in

TESTS = """
import unittest

import numpy as np
import pytest
import torch

from gpu_ops import axpy
from helpers import check_axpy, guarded, largest, log_error


@pytest.fixture
def x():
    return torch.randn(64, device="cuda")


def verify(error):
    assert error < 1e-5


def test_yes_assert_close(x):
    torch.testing.assert_close(axpy(x, x), 3 * x)


def test_yes_numpy(x):
    np.testing.assert_allclose(axpy(x, x).cpu().numpy(), 3 * x.cpu().numpy(), rtol=1e-5)


def test_yes_later_and_elsewhere(x):
    error = max((axpy(x, x) - 3 * x).abs().tolist())
    verify(error)


def test_yes_fail(x):
    if not torch.allclose(axpy(x, x), 3 * x):
        pytest.fail("wrong")


def test_yes_in_a_helper(x):
    check_axpy(x)


def test_yes_a_number_from_the_wrapper(x):
    assert largest(x) == pytest.approx(3 * x.max().item())


class TestYes(unittest.TestCase):
    def test_yes_unittest(self):
        is_right = axpy(*torch.ones(2, 64, device="cuda")).eq(3).all().item()
        self.assertTrue(is_right)


def test_yes_a_count(x):
    wrong = (axpy(x, x) != 2 * x + x).nonzero()
    assert len(wrong) == 0


def test_yes_an_early_return(x):
    if torch.allclose(axpy(x, x), 3 * x):
        return
    raise AssertionError


def test_no_a_forgotten_assert(x):
    torch.allclose(axpy(x, x), 4 * x)
    assert x.is_cuda


def test_no_a_failure_that_is_caught(x):
    try:
        torch.testing.assert_close(axpy(x, x), 4 * x)
    except AssertionError as error:
        print(error)


def test_no_assertion(x):
    axpy(x, x)


def test_no_only_the_shape_and_the_input(x):
    assert x.isfinite().all() and x.tolist()
    assert axpy(x, x).shape == x.shape


def test_no_only_a_log(x):
    assert x.is_cuda
    log_error(axpy(x, x), 4 * x)


def test_no_only_the_wrappers_own(x):
    assert guarded(x).dtype == x.dtype
"""
HELPERS = """
import torch

from gpu_ops import axpy


def check_axpy(x):
    assert torch.allclose(axpy(x, x), 3 * x)


def guarded(x):
    out = axpy(x, x)
    assert not out.isnan().any()
    return out


def largest(x):
    return axpy(x, x).max().item()


def log_error(found, expected):
    if not torch.allclose(found, expected):
        print("they differ by", (found - expected).abs().max().item())
"""


@pytest.fixture
def project(tmp_path):
    project = repository_in(tmp_path)
    project.write("helpers.py", HELPERS)
    project.write("tests/test_a.py", TESTS)
    project.write("pyproject.toml", '[tool.irguard]\n[tool.irguard.tests]\npaths = ["tests"]\narchs = ["gfx950"]\n')
    return project


def test_which_lines_are_assertions():
    source = (
        "assert (a,\n b)\nf(x)\nnp.testing.assert_equal(\n a)\nif a:\n raise E\nif b:\n print(b)\nif c:\n sys.exit(1)\n"
    )
    assert lines_in(source).asserting == {1, 2, 4, 5, 6, 10}


def test_only_an_assertion_on_results_is_evidence(project):
    entries = project.irguard("run", "--json", "--device", "emulator").entries
    found = {name: (entry["status"], entry["validated"], "notes" in entry) for name, entry in entries.items()}
    assert len(found) == 15 and found == {name: ("ok", "test_yes" in name, "test_no" in name) for name in found}


@pytest.mark.slow
def test_the_emulator_meets_only_require_run(project):
    two = ("--config", "test_yes_fail", "--config", "test_no_assertion")
    report = project.irguard("bless", "--write", "--json", "--device", "emulator", *two)
    assert [(entry["status"], entry.get("evidence", [])) for entry in report.entries.values()] == [
        ("ok", []),
        ("ok", ["own-assertions"]),
    ]
    project.edit("pyproject.toml", "[tool.irguard]\n", '[tool.irguard]\nrequire = "gpu"\n')
    for command in (["check"], ["bless", "--device", "emulator"]):
        report = project.irguard(*command, "--json", *two)
        assert "it asserts nothing about" in report.messages("tests.test_a/test_no_assertion")
        assert "it has passed only on: own-assertions" in report.messages("tests.test_a/test_yes_fail")


@pytest.mark.slow
def test_assertions_hold_under_pythonoptimize(project):
    project.edit("helpers.py", "3 * x)", "4 * x)")
    report = project.irguard("bless", "--json", "--config", "test_yes_in_a_helper", env={"PYTHONOPTIMIZE": "1"})
    assert (report.code, report.kinds("tests.test_a")) == (1, {"wrong-output"})

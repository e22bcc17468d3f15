"""A test that was too large or needed HIP fails the run unless it is waived, and no failure passes for such a test."""

import re
import shlex

import pytest

from irguard.settings import load_or_default
from tests.existing.conftest import repository_in
from tests.existing.test_pytest import emulated, outcomes, summary

HEADER = """
import ctypes, unittest
import pytest, torch
from gpu_ops import axpy

def work(size=64):
    x = torch.ones(size, device="cuda")
    assert axpy(x, x).eq(3).all()

def too_large():
    work(1 << 40)

def hip():
    ctypes.CDLL("libhipblaslt.so.999")
"""
UNCHECKED = """
@pytest.mark.parametrize("size", [64, 1 << 40], ids=["small", 'a::b/"[c]'])
def test_some(size):
    work(size)

@pytest.mark.parametrize("size", [1 << 40, 1 << 41])
def test_all(size):
    work(size)

class TestClass:
    def test_small(self):
        work()

    def test_hip(self):
        hip()

@pytest.fixture(scope="module")
def large():
    too_large()

def test_fixture(large):
    pass

@pytest.mark.xfail
def test_xfail():
    hip()

def test_skips_by_itself():
    try:
        hip()
    except OSError:
        pytest.skip("no hipBLASLt")

def test_import_or_skip():
    pytest.importorskip("amdsmi")

def test_passed_on():
    try:
        hip()
    except OSError as error:
        raise RuntimeError("the extension is missing") from error

def test_built_on_first_use():
    try:
        {}["extension"]
    except KeyError:
        hip()

def test_own_skip():
    pytest.skip("not for this card")
"""
WRITTEN = {
    'tests/test_a.py::test_some[a::b/"[c]]',
    "tests/test_a.py::test_all",
    "tests/test_a.py::TestClass::test_hip",
    *(f"tests/test_a.py::test_{name}" for name in ("fixture", "xfail", "skips_by_itself", "import_or_skip")),
    *(f"tests/test_a.py::test_{name}" for name in ("passed_on", "built_on_first_use")),
    "tests/test_on_import.py",
}
FAILURES = """
def test_wrong_fallback():
    try:
        hip()
    except OSError:
        assert False

def test_fallback_raises():
    try:
        hip()
    except OSError:
        raise ValueError("wrong")

def test_assertion_from_the_hip_error():
    try:
        hip()
    except OSError as error:
        raise AssertionError from error

def test_stop_is_caught():
    try:
        too_large()
    except BaseException:
        pass
    assert False

@pytest.mark.parametrize("clean_up", [too_large, hip])
def test_finally(clean_up):
    try:
        raise ValueError("the first failure")
    finally:
        clean_up()

def test_explaining_is_too_large():
    try:
        assert False
    except AssertionError:
        too_large()
        raise

def test_another_library():
    ctypes.CDLL("librocksdb.so.999")

def test_unanswered_and_skipped():
    try:
        torch.cuda.memory_snapshot()
    except RuntimeError:
        pytest.skip("no snapshot")

class TestSubtests(unittest.TestCase):
    def test_one_needs_hip(self):
        with self.subTest("first"):
            hip()
        self.assertEqual(1, 2)
"""


@pytest.fixture
def project(repository):
    """pytest's root directory is not the project's."""
    repository.write("pyproject.toml", "[tool.irguard]\nwaivers = []\n")
    repository.write("tests/pytest.ini", "[pytest]\n")
    repository.write("tests/test_a.py", HEADER + UNCHECKED)
    repository.write("tests/test_on_import.py", f"{HEADER}\ntoo_large()\ndef test_it():\n    work()")
    return repository


def waived(project):
    return {waiver.at for waiver in load_or_default(project.root).waivers}


@pytest.mark.parametrize("workers", ["-n0", pytest.param("-n2 --dist=loadgroup", marks=pytest.mark.slow)])
def test_the_command_that_the_run_prints_accepts_just_the_unchecked_tests(project, workers):
    report = emulated(project, *workers.split(), "tests")
    assert (report.code, "FAILED" in report.out) == (1, False)
    assert "11 tests were not checked" in summary(report)
    command = shlex.split(re.search(r"(?m)^  (.*--irguard-waive.*)", report.out)[1])
    project.python(*command[1:])
    assert waived(project) == WRITTEN
    report = emulated(project, *workers.split(), "tests")
    assert report.code == 0
    assert "waived: unchecked at tests/test_a.py::test_all: " in summary(report)


def test_a_parameter_set_that_was_left_out_is_not_accepted(project):
    emulated(project, "--irguard-waive", f"tests/test_a.py::test_all[{1 << 40}]")
    assert waived(project) == {f"tests/test_a.py::test_all[{1 << 40}]"}


def test_no_failure_is_taken_for_an_unchecked_test(repository):
    repository.write("pyproject.toml", 'tool.irguard.waivers = [{kind="unchecked", at="test_a.py", reason="all"}]')
    repository.write("test_a.py", HEADER + FAILURES)
    report = emulated(repository)
    assert set(outcomes(report).values()) == {"FAILED"}
    assert "1 failed on something that irguard does not support, 9 failed otherwise\n" in summary(report)
    assert report.out.count("ValueError: the first failure") >= 2


STALE = """
@pytest.fixture(scope="module")
def took_much_memory():
    torch.empty(1 << 22, device="cuda")

def test_small():
    work()

def test_much_memory():
    torch.empty(1 << 22, device="cuda")
    work()

@pytest.mark.parametrize("turn", [1, 2])
def test_fixture(took_much_memory, turn):
    work()

def test_small_again():
    work()

def test_skipped():
    pytest.skip()

def test_left_out_by_a_plugin():
    work()
"""
STALE_CONFTEST = """
import irguard.card.hip, irguard.devices.run_log

irguard.devices.run_log._FITS_ANY_MACHINE = 1 << 20
irguard.card.hip.is_installed = lambda: False

def pytest_collection_modifyitems(items):
    items.pop()
"""


@pytest.fixture(scope="module")
def with_old_waivers(tmp_path_factory):
    project = repository_in(tmp_path_factory.mktemp("repository"))
    names = ("small", "much_memory", "fixture[2]", "small_again", "skipped", "left_out_by_a_plugin", "renamed")
    tables = (
        f'{{kind="unchecked", at="{at}", reason="r"}}' for at in ("gone.py", *(f"test_a.py::test_{n}" for n in names))
    )
    project.write("pyproject.toml", f"tool.irguard.waivers = [{', '.join(tables)}]")
    project.write("test_a.py", HEADER + STALE)
    project.write("conftest.py", STALE_CONFTEST)
    return project


@pytest.mark.parametrize(
    ("budget", "passing"), [(1, {"small", "small_again"}), pytest.param(600, set(), marks=pytest.mark.slow)]
)
def test_a_waiver_is_stale_only_if_no_machine_needs_it(with_old_waivers, budget, passing):
    report = emulated(with_old_waivers, f"--irguard-budget={budget}")
    stale = set(re.findall(r"the waiver of unchecked at (?:test_a.py::test_)?(\S+) waives nothing", report.out))
    assert (report.code, stale) == (1, {"gone.py", "renamed", *passing})

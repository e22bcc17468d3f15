"""A pinned test that could not be checked fails, and nothing that happens around a test is lost."""

import pytest

from tests.existing.conftest import repository_in

pytestmark = pytest.mark.slow

HEAD = "import ctypes, os, pytest, torch\nfrom gpu_ops import axpy, racy_fill\n"
RIGHT = "\ndef test_ok():\n    assert axpy(*torch.ones(2, 64, device='cuda')).eq(3).all()\n"
UNCHECKED = """
@pytest.mark.parametrize("size", [1 << 40], ids=["a/b"])
def test_large(size):
    torch.ones(size, device="cuda")

def test_hip():
    ctypes.CDLL("libhipblaslt.so")
"""
AROUND = """
import flydsl.compiler as flyc

@flyc.jit
def broken():
    no_such_name

def test_fallback():
    test_ok()
    try:
        IS_BROKEN and broken()
    except Exception:
        pass

def test_fork():
    test_ok()
    if IS_BROKEN and os.fork() == 0:
        test_ok()
        os._exit(0)
    IS_BROKEN and os.wait()

IS_BROKEN = False
"""


@pytest.fixture
def project(tmp_path):
    project = repository_in(tmp_path)
    project.write("pyproject.toml", '[tool.irguard.tests]\npaths = ["tests"]\narchs = ["gfx950"]\n')
    return project


def test_every_command_fails_until_waive_has_accepted_them(project):
    project.write("tests/test_a.py", HEAD + RIGHT + UNCHECKED)
    project.write("tests/test_b.py", HEAD + "torch.ones(1 << 40, device='cuda')" + RIGHT)
    project.write("tests/test_c.py", HEAD + "ctypes.CDLL('librocblas.so')" + RIGHT)
    for command in (["check"], ["run", "--device", "emulator"], ["bless", "--write", "--device", "emulator"]):
        report = project.irguard(*command, "--json")
        others = [entry for name, entry in report.entries.items() if "test_ok" not in name]
        found = [(entry["status"], entry["findings"][0]["kind"], entry["next"]) for entry in others]
        assert (report.code, found) == (1, [("unvalidated", "unchecked", "irguard waive")] * 4)
    assert project.irguard("diff", "--expect", "identical", "--config", "test_hip").code == 1
    waived = project.irguard("waive")
    assert waived.code == 0 and "unchecked at tests/test_a.py::test_large[a/b]" in waived.out, waived
    assert project.irguard("bless", "--write", "--device", "emulator").code == 0
    report = project.irguard("check", "--json")
    assert (report.code, sorted(report.statuses.values())) == (0, ["not-run"] * 4 + ["ok"])
    assert project.python("-m", "pytest", "--irguard-emulate", "gfx950", "tests").code == 0


def test_a_swallowed_error_and_a_launch_in_a_fork_fail_check_though_no_hash_moves(project):
    project.write("tests/test_a.py", HEAD + RIGHT + AROUND)
    assert project.irguard("bless", "--write", "--device", "emulator").code == 0
    project.edit("tests/test_a.py", "IS_BROKEN = False", "IS_BROKEN = True")
    report = project.irguard("check", "--json")
    assert report.kinds("tests.test_a/test_fallback") == {"swallowed-error"}
    assert report.kinds("tests.test_a/test_fork") == {"unsupported"}
    project.irguard("waive", "--config", "test_fallback")
    assert project.irguard("check", "--config", "test_fallback").code == 0


def test_a_finding_on_import_counts_for_the_files_tests(project):
    project.write("tests/test_a.py", HEAD + "racy_fill(torch.ones(1, device='cuda'))" + RIGHT)
    assert project.irguard("bless", "--json", "--device", "emulator").kinds("tests.test_a") == {"race"}
    assert project.irguard("waive").code == 0

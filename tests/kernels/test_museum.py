"""irguard names each historical bug with no GPU, and docs/kernels.md lists it."""

import re

import pytest

from tests.kernels import museum
from tests.kernels.mutants import install
from tests.support import REPOSITORY, Project
from tests.triton_gate.support import as_if_installed

# The other bugs' cases are like shipped ones, or are refused by the shipped wrappers.
CONTROLS = tuple(
    bug.control()
    for bug in (museum.GEMM_I32_OFFSETS, museum.SWIZZLE_WAVE32_SUM, museum.SWIZZLE_EMPTY_EXPERT, museum.NORM_I32_ROW)
)
BY_NAME = pytest.mark.parametrize("bug", museum.MUSEUM, ids=lambda bug: bug.name)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    root = tmp_path_factory.mktemp("museum")
    project = Project(root, suites=install(root, (*museum.MUSEUM, *CONTROLS)))
    return project.irguard("run", "--device", "emulator", "--json", env=as_if_installed())


@BY_NAME
def test_irguard_names_the_bug(report, bug):
    entry = report.entry(bug.name)
    assert entry["status"] in ("failed", "error")
    kinds = [finding["kind"] for finding in entry["findings"]]
    # The row that wraps is outside the tensor too, which is seen first.
    assert bug.finding in (kinds if bug is museum.NORM_I32_ROW else kinds[:1]), entry


@pytest.mark.parametrize("control", CONTROLS, ids=lambda control: control.name)
def test_the_shipped_kernel_passes_the_same_case(report, control):
    assert report.entry(control.name)["status"] == "ok"


@BY_NAME
def test_the_page_lists_the_bug(bug):
    page = (REPOSITORY / "docs" / "kernels.md").read_text()
    assert re.search(rf"^\| `{bug.name}` .* `{bug.finding}` \|$", page, re.MULTILINE)

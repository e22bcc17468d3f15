"""Projects that have both FlyDSL and Triton."""

import pytest

from tests.gate.kit import COMMON
from tests.support import Project
from tests.triton_gate.support import SUITES, as_if_installed

pytestmark = pytest.mark.slow

FLAVORS = {"fly": "flydsl==0.5.0", "tri": "triton==3.9.0"}
IN_FLYDSL = """
from common import *

@suite
def in_flydsl():
    return Case("c", args(), op(), twice)
"""
IN_TRITON = """
import irguard
from triton_kernels import scale_case

@irguard.suite(archs=["gfx942"])
def in_triton():
    return scale_case(64)
"""
IN_BOTH = """
from common import *
from triton_kernels import tuned_scale

@suite
def in_both():
    def launch(x, out):
        half_way = torch.empty_like(x)
        op(3.0)(x, half_way)
        tuned_scale[(2,)](half_way, out, 100, 2.0, wrong_at=0)

    return Case("c", args(), launch, lambda x, out: out.copy_(6 * x))
"""


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path, flavors=FLAVORS)
    project.write("common.py", COMMON)
    project.write("triton_kernels.py", SUITES.partition("@irguard.suite")[0])
    project.write("suites/a.py", IN_FLYDSL)
    project.write("suites/b.py", IN_TRITON)
    return project


def test_a_module_is_for_the_flavors_that_have_its_compilers(project):
    project.write("suites/c.py", IN_BOTH)
    refused = project.irguard("list")
    assert refused.code == 2 and "suites.c imports on no flavor" in refused.err and "does not pin" in refused.err

    project.write("pyproject.toml", (project.root / "pyproject.toml").read_text() + f"both = {[*FLAVORS.values()]}\n")
    project.edit("suites/b.py", '"gfx942"]', '"gfx942"], flavors=["t*"]')
    blessed = project.irguard("bless", "--write", "--json")
    assert {name.replace("/default/gfx942", ""): entry["evidence"] for name, entry in blessed.entries.items()} == {
        name: ["emulator"] for name in ("in_both/both", "in_flydsl/both", "in_flydsl/fly", "in_triton/tri")
    }
    compilers = {path: (b"FlyDSL:" in data, b"Triton:" in data) for path, data in project.goldens().items()}
    assert compilers["goldens/in_both/both.yaml"] == (True, True)
    assert compilers["goldens/in_flydsl/both.yaml"] == (True, False)

    project.edit("suites/b.py", '["t*"]', '["t*", "tritn"]')
    assert "'tritn' in flavors=, which matches none" in project.irguard("list", "--flavor", "tri").err


def test_a_partial_bless_keeps_the_goldens_of_a_module_that_no_longer_imports(project):
    assert project.irguard("bless", "--write", "--flavor", "fly").code == 0
    before = project.goldens()
    project.edit("suites/a.py", "from common", "import triton\nfrom common")
    assert project.irguard("bless", "--write", "--flavor", "fly").code == 2
    assert project.goldens() == before


def test_an_installed_triton_is_gated_where_it_is_used_and_left_alone_elsewhere(project):
    project.configure(["suites.a"])
    project.edit("suites/a.py", "    return", "    assert 'triton' not in __import__('sys').modules\n    return")
    assert project.irguard("bless", "--write").code == 0

    project.configure()
    checked = project.irguard("check", "--json", env=as_if_installed())
    assert list(checked.statuses.values()) == ["ok", "missing"], checked
    assert project.irguard("run", "--json", env=as_if_installed()).entry("in_triton")["validated"]

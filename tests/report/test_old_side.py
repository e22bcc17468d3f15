"""Where the old side comes from when the cache does not have it."""

import shutil

import pytest

from tests.report import drifting
from tests.support import Project

pytestmark = pytest.mark.slow

SUITES = """
    import irguard
    from helpers import case, scaled


    @irguard.suite(archs=["gfx942"], configs={"kept": {}, "dropped": {}})
    def scale():
        def body(x, y, i):
            y[i] = scaled(x[i])
        return case(body)
"""


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The project lies below the top. One commit blesses, and the next drifts without blessing."""
    top = tmp_path_factory.mktemp("repository")
    project = Project(top / "gpu kernels", require="none")
    project.write("helpers.py", drifting.HELPERS)
    project.write("suites.py", SUITES)
    project.write(".gitignore", "__pycache__\n")
    project.write(".gitattributes", "helpers.py export-ignore\n")
    assert project.irguard("bless", "--write").code == 0
    project.git("init", "-q", str(top))
    project.git("add", "-A")
    project.git("commit", "-qm", "Bless")
    project.edit("helpers.py", "factor=2.0", "factor=4.0")
    project.edit("suites.py", ', "dropped": {}', "")
    project.git("commit", "-qam", "Drift")
    return project


def copy_of(repository, tmp_path, *options):
    repository.git("clone", "-q", *options, repository.root.parent.as_uri(), str(tmp_path / "clone"))
    return Project(tmp_path / "clone" / repository.root.name, require="none")


def cold(tmp_path):
    return {"IRGUARD_CACHE_DIR": str(tmp_path / "cache")}


def every_file(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts}


def test_it_is_rebuilt_from_the_commit_that_has_the_golden_hash_and_nothing_is_touched(repository, tmp_path):
    before = every_file(repository.root.parent)
    report = repository.irguard("diff", env=cold(tmp_path))
    assert "-  %10 = fmul float %9, 2.000000e+00\n+  %10 = fmul float %9, 4.000000e+00" in report.out
    assert every_file(repository.root.parent) == before


def test_a_shallow_clone_says_so_and_compares_the_recorded_figures(repository, tmp_path):
    clone = copy_of(repository, tmp_path, "--depth=1")
    report = clone.irguard("diff", "--json", "--expect", "identical", env=cold(tmp_path))
    entry = report.entry("scale/kept")
    assert (report.code, entry["verdict"]) == (1, "machine code not compared")
    assert "this clone is shallow" in entry["notes"][0] and "recorded figures" in entry["notes"][0]
    assert entry["change"] is None


def test_base_shows_drift_that_has_been_blessed(repository, tmp_path):
    clone = copy_of(repository, tmp_path)
    assert clone.irguard("bless", "--write").code == 0
    report = clone.irguard("diff", "--json", "--base", "HEAD~1")
    assert report.entry("scale/kept")["verdict"] == "machine code changed"
    assert report.entry("scale/dropped")["verdict"] == "removed"


def test_goldens_of_another_toolchain_and_damaged_ones(repository, tmp_path):
    clone = copy_of(repository, tmp_path)
    shutil.rmtree(clone.root.parent / ".git")
    clone.edit("helpers.py", "factor=4.0", "factor=2.0")
    clone.edit("goldens/scale/installed.yaml", "release: 0.", "release: 9.")
    clone.edit("goldens/scale/installed.yaml", "spills: 0", "spills: 7")
    report = clone.irguard("diff", "--json", "--expect", "identical")
    entry = report.entry("scale/kept")
    assert (report.code, entry["verdict"]) == (1, "toolchain changed")
    assert [(shift["figure"], shift["before"]) for shift in entry["helped"]] == [("spills", 7)]
    clone.edit("goldens/scale/installed.yaml", "end: true", "")
    assert "truncated" in clone.irguard("diff", "--json").messages("scale/kept")

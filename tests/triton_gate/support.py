"""Triton comes as a flavor, so the tests need none in their own environment."""

from pathlib import Path

from irguard.frontends.flavors import Flavor, provide
from irguard.model import Progress
from irguard.store import cache_folder
from tests.support import REPOSITORY, Project

TRITONS = {"triton36": "triton==3.6.0", "triton39": "triton==3.9.0"}
SUITES = Path(__file__).with_name("suites.py").read_text()


def project_with_suites(root, flavor="triton39", **settings):
    project = Project(root, flavors={flavor: TRITONS[flavor]}, **settings)
    project.write("suites.py", SUITES)
    return project


def as_if_installed(flavor="triton39"):
    """The variables under which Python finds that release of Triton, and this repository's kernels."""
    release = tuple(TRITONS[flavor].split("=="))
    paths = provide(Flavor(flavor, (release,)), cache_folder(), Progress()).paths
    return {"PYTHONPATH": ":".join([*paths, str(REPOSITORY)]), "TRITON_CACHE_DIR": str(cache_folder() / "tests")}


def pytest_with_triton(project, file, flavor):
    """Runs a file of this folder in a Python that has that release."""
    tests = Path(__file__).with_name(file)
    return project.python("-m", "pytest", "-q", "-p", "no:cacheprovider", tests, env=as_if_installed(flavor))

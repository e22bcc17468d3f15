"""Installed outside the checkout, irguard gates a project."""

import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.gate.sources import STORE, add_scale
from tests.support import REPOSITORY, Project


def pip(*args):
    subprocess.run(
        [sys.executable, "-m", "pip", *map(str, args), "-q", "--no-deps", "--no-build-isolation"], check=True
    )


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A repository of the working tree, so that what is tested is not the last commit."""
    copy = Project(tmp_path_factory.mktemp("checkout"))
    for folder in ("irguard", "kernels", "tools", "tests"):
        shutil.copytree(REPOSITORY / folder, copy.root / folder)
    for file in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(REPOSITORY / file, copy.root)
    for command in (("init", "-q"), ("add", "."), ("commit", "-qm", "The working tree")):
        copy.git(*command)
    return copy.root


@pytest.fixture(scope="module")
def wheel(checkout, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    pip("wheel", checkout, "--wheel-dir", folder)
    (built,) = folder.glob("*.whl")
    return built


def test_the_wheel_holds_all_of_irguard_and_nothing_else(checkout, wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if ".dist-info/" not in name}
        (metadata,) = (archive.read(name).decode() for name in archive.namelist() if name.endswith("/METADATA"))
    assert names == set(subprocess.check_output(["git", "ls-files", "irguard"], cwd=checkout, text=True).split())
    required = [line for line in metadata.splitlines() if line.startswith("Requires-Dist") and "extra" not in line]
    assert len([line for line in required if ("torch" in line or "flydsl" in line) and "==" not in line]) == 2


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_irguard_gates_a_project(project, checkout, wheel, tmp_path_factory, source):
    site = tmp_path_factory.mktemp("site")
    pip("install", "--target", site, wheel if source == "wheel" else f"git+{checkout.as_uri()}")

    def irguard(*args):
        return project.python(site / "bin" / "irguard", *args, env={"PYTHONPATH": str(site)})

    path = add_scale(
        project, "scale", ("import irguard\n", f"import irguard\n\nassert irguard.__file__.startswith('{site}')\n")
    )
    assert irguard("bless", "--write", "--device", "emulator").code == 0
    project.edit(path, STORE, STORE + " + 1")
    assert list(irguard("check", "--json").statuses.values()) == ["drift"]

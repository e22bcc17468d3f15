"""Goldens that a release wrote open whole in every later one, with the same hashes and the same evidence."""

import shutil
from pathlib import Path

import pytest

from tests.support import FLAVORS


@pytest.mark.parametrize("folder", sorted(Path(__file__).with_name("released").iterdir()), ids=lambda path: path.name)
def test_they_still_pass(project, folder):
    shutil.copytree(folder, project.root, dirs_exist_ok=True)
    project.configure(suites=["irguard_suites"], flavors={"llvm24": FLAVORS["llvm24"]})
    entries = project.irguard("check", "--json").entries.values()
    assert [(entry["status"], entry["validated"]) for entry in entries] == [("ok", True)] * 4

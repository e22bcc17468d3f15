import json

import pytest

from tests.existing.conftest import repository_in
from tests.support import FLAVORS, Project
from tests.triton_gate.support import TRITONS

PINS = {**TRITONS, "both": [FLAVORS["llvm24"], TRITONS["triton36"]]}


def pinning(root, flavor="triton39", settings="", tests=""):
    """A project that pins all of its folder `tests`."""
    project = Project(root)
    project.write(
        "pyproject.toml",
        f"[tool.irguard]\n{settings}\n[tool.irguard.flavors]\n{flavor} = {json.dumps(PINS[flavor])}\n"
        f'[tool.irguard.tests]\npaths = ["tests"]\narchs = ["gfx950"]\n{tests}\n',
    )
    return project


def commit(project):
    for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Bless"]):
        project.git(*command)


@pytest.fixture
def repository(tmp_path):
    return repository_in(tmp_path)


@pytest.fixture
def pinned(tmp_path):
    return pinning(tmp_path)

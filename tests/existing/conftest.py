from pathlib import Path

import pytest

from tests.support import Project

GPU_OPS = Path(__file__).with_name("gpu_ops.py").read_text()


def repository_in(folder):
    """It has kernels and no settings."""
    project = Project(folder)
    (folder / "pyproject.toml").unlink()
    project.write("gpu_ops.py", GPU_OPS)
    return project


@pytest.fixture
def repository(tmp_path):
    return repository_in(tmp_path)
